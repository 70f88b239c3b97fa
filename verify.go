package lodestar

import (
	"context"
	"fmt"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// Verify is [Model.Verify] for a single question.
func Verify(ctx context.Context, net *network.Network, q *property.Query, o Options) (Result, error) {
	return Compile(net).Verify(ctx, q, o)
}

// VerifyAll is [Verify] for a query over several networks, given in the order of their declarations.
func VerifyAll(ctx context.Context, nets []*network.Network, q *property.Query, o Options) (Result, error) {
	return Compile(nets...).Verify(ctx, q, o)
}

// Verify decides whether any input meets q, which describes the unwanted case.
//
// [Unsat] holds in real arithmetic on the stored weights and the query's exact numbers, whatever
// rounding happened on the way. Where the margin allows, it holds for the network as it runs in its own element
// type too; Result.Arithmetic says which, and Options.Arithmetic can insist on either.
// [Sat] comes with a point that was replayed on the network in its own
// element type. When ctx ends the verdict is [TimedOut]. An error means that the query does not fit the
// network, that the options are invalid, or that their device is missing.
func (m *Model) Verify(ctx context.Context, q *property.Query, o Options) (result Result, err error) {
	config, err := o.config()
	if err != nil {
		return Result{}, err
	}
	config.Trunks = &m.trunks
	set, err := m.compiler.NewIn(ctx, m.networks, q, o.arithmetic(), config.Threads)
	if err != nil && ctx.Err() != nil {
		return Result{Verdict: TimedOut, Margin: math.Inf(-1)}, nil
	} else if err != nil {
		return Result{}, err
	}
	if o.Proof != nil {
		if set, err = set.Listed(ctx); err != nil {
			return Result{}, fmt.Errorf("no certificate can be written: %w; verify without one", err)
		}
	}
	clash := solve.EmptyRegion(ctx, set)
	defer func() {
		if result.Verdict == Unsat {
			result.Empty = clash
		}
	}()
	if o.Refinement != nil {
		if err := stars.CheckFit(*o.Refinement, set.Base); err != nil {
			return Result{}, err
		}
	}
	if o.Method.GrowsTree() {
		set = o.group(set)
	}
	finish, err := o.useDevice(&config)
	if err != nil {
		return Result{}, err
	}
	defer func() { result.GPU = finish() }()
	stop := o.observe(&config, set.Len())
	defer func() { result.Trace = stop() }()
	tree := o.useTrees(&config, set)
	defer func() { result.Tree = tree }()
	if o.Proof != nil {
		return verifyWithProof(ctx, set, o, config)
	}
	result = resultOf(ctx, solve.All(ctx, set, config))
	if o.Method == MethodStar {
		result.Stars = result.Nodes
	}
	return result, nil
}

func resultOf(ctx context.Context, r solve.Result) Result {
	verdict, reason := r.Verdict(ctx)
	result := Result{
		Verdict: Verdict(verdict), Arithmetic: Arithmetic(r.Arithmetic), Reason: reason,
		Margin: r.Margin, Nodes: r.Nodes, Counterexample: (*Counterexample)(r.Witness),
	}
	if verdict != solve.Sat && verdict != solve.Unsat {
		result.Proved, result.Nearest = r.Proved, (*Approach)(r.Nearest)
	}
	return result
}
