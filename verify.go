package lodestar

import (
	"context"
	"errors"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// Verify decides whether any input meets q, which describes the unwanted case.
//
// [Unsat] holds in real arithmetic on the stored weights and the query's exact numbers, whatever
// rounding happened on the way, and in [ArithmeticFloat32] if the options or the query ask for it.
// [Sat] comes with a point that was replayed on the network in its own
// element type. When ctx ends the verdict is [TimedOut]. An error means that the query does not fit the
// network, or that the options are invalid.
func Verify(ctx context.Context, net *network.Network, q *property.Query, o Options) (Result, error) {
	return VerifyAll(ctx, []*network.Network{net}, q, o)
}

// VerifyAll is [Verify] for a query over several networks, given in the order of their declarations.
func VerifyAll(ctx context.Context, nets []*network.Network, q *property.Query, o Options) (result Result, err error) {
	config, err := o.config()
	if err != nil {
		return Result{}, err
	}
	set, err := problem.NewIn(ctx, nets, q, problem.Arithmetic(o.Arithmetic), config.Threads)
	if err != nil && ctx.Err() != nil {
		return Result{Verdict: TimedOut, Margin: math.Inf(-1)}, nil
	} else if err != nil {
		return Result{}, err
	}
	stop := o.observe(&config, set.Len())
	defer func() { result.Trace = stop() }()
	tree := o.useTrees(&config)
	defer func() { result.Tree = tree }()
	if o.Proof != nil {
		return verifyWithProof(ctx, set, o, config)
	}
	if o.usesDomain() {
		return verifyByDomain(ctx, set, o, config)
	}
	return resultOf(ctx, set, solve.All(ctx, set, config)), nil
}

func resultOf(ctx context.Context, set *problem.Set, r solve.Result) Result {
	if r.Witness == nil && r.Doubt == nil {
		r.Doubt = set.CheckOverflow(ctx)
	}
	result := Result{Arithmetic: Arithmetic(set.Arithmetic), Margin: r.Margin, Nodes: r.Nodes}
	switch {
	case r.Witness != nil:
		result.Verdict, result.Counterexample = Sat, (*Counterexample)(r.Witness)
	case r.Doubt == nil:
		result.Verdict = Unsat
	case ctx.Err() != nil && errors.Is(r.Doubt, context.Cause(ctx)):
		result.Verdict = TimedOut
	default:
		result.Reason = r.Doubt.Error()
	}
	return result
}
