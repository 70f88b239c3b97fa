package lodestar

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/proof"
	"github.com/lodestar-verifier/lodestar/property"
)

// ErrNoCertificate is in the error that comes with an [Unsat] whose certificate could not be written.
var ErrNoCertificate = errors.New("the verdict is unsat, but there is no certificate")

// Check returns no error only if the certificate, which [Verify] wrote to Options.Proof, proves that no
// input meets q. It shares no bounding code with Verify. Of the options it reads the Sources and the
// Arithmetic, which the certificate must cover.
func Check(
	ctx context.Context, net *network.Network, q *property.Query, certificate io.Reader, o Options,
) (proof.Summary, error) {
	return CheckAll(ctx, []*network.Network{net}, q, certificate, o)
}

// Check is the function [Check]. It lowers the networks afresh, and trusts nothing that m has compiled.
func (m *Model) Check(ctx context.Context, q *property.Query, certificate io.Reader, o Options) (proof.Summary, error) {
	return CheckAll(ctx, m.networks, q, certificate, o)
}

// CheckAll is [Check] for a query over several networks, given in the order of their declarations.
func CheckAll(
	ctx context.Context, nets []*network.Network, q *property.Query, certificate io.Reader, o Options,
) (proof.Summary, error) {
	if _, err := o.config(); err != nil {
		return proof.Summary{}, err
	}
	return proof.Check(ctx, nets, q, proof.Header{Arithmetic: string(o.Arithmetic), Sources: o.Sources}, certificate)
}

func verifyWithProof(ctx context.Context, set *problem.Set, o Options, c solve.Config) (_ Result, err error) {
	header := certificate.Header{
		Arithmetic: string(set.Arithmetic), Models: o.Sources.Models, Property: o.Sources.Property,
	}
	if set.Tentative() { // the header is written before it is known how far the search gets
		header.Arithmetic = string(problem.Real)
	}
	if c.Recorder, err = record.New(o.Proof, header, set); err != nil {
		return Result{}, err
	}
	result := resultOf(ctx, solve.All(ctx, set, c))
	if result.Verdict == Unsat {
		if err := c.Recorder.Close(); err != nil {
			return result, fmt.Errorf("%w: %w", ErrNoCertificate, err)
		}
	}
	return result, nil
}
