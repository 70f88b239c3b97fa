package run

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/proof"
	"github.com/lodestar-verifier/lodestar/property"
)

// loadWithSources is Load, and hashes the files meanwhile. The models' sums are sorted, so that the
// order in which they were named does not matter.
func (j *Job) loadWithSources() (q *property.Query, nets []*network.Network, s proof.Sources, err error) {
	files := j.Files()
	sums := make([]string, len(files))
	var group errgroup.Group
	for i, path := range files {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return nil, nil, s, fmt.Errorf("%s can be read only once, so no certificate can be bound to it; save it as a file", path)
		}
		group.Go(func() (err error) {
			sums[i], err = sum(path)
			return err
		})
	}
	q, nets, err = j.Load()
	if unread := group.Wait(); err == nil {
		err = unread
	}
	slices.Sort(sums[1:])
	return q, nets, proof.Sources{Property: sums[0], Models: slices.Compact(sums[1:])}, err
}

func sum(path string) (string, error) {
	f, err := fileio.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return hex.EncodeToString(h.Sum(nil)), err
}

// runWithProof is Run for a job with a Proof file, which only an unsat replaces.
func (j *Job) runWithProof(ctx context.Context) *Outcome {
	out, unproved := new(Outcome), errors.New("no proof")
	err := fileio.Stream(j.Proof, func(w io.Writer) error {
		streaming := *j
		streaming.Options.Proof = w
		if out = streaming.run(ctx); out.Err != nil || out.Verdict != lodestar.Unsat {
			return unproved
		}
		return nil
	})
	if err != unproved {
		out.Err = err
	}
	return out
}

// ErrRejected is in the error for a certificate that was read, and does not prove the property.
var ErrRejected = errors.New("is not accepted")

// Check loads the job's files and checks the certificate in its Proof file against them.
func (j *Job) Check(ctx context.Context) (proof.Summary, error) {
	f, err := os.Open(j.Proof)
	if err != nil {
		return proof.Summary{}, err
	}
	defer f.Close()
	q, nets, sources, err := j.loadWithSources()
	if err != nil {
		return proof.Summary{}, err
	}
	summary, err := lodestar.CheckAll(ctx, nets, q, f, lodestar.Options{Sources: sources, Arithmetic: j.Options.Arithmetic})
	if _, unread := errors.AsType[*os.PathError](err); err == nil || unread || ctx.Err() != nil {
		return summary, err
	}
	return summary, fmt.Errorf("%s %w: %w", j.Proof, ErrRejected, err)
}
