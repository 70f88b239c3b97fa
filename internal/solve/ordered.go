package solve

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/slopes"
	"github.com/lodestar-verifier/lodestar/internal/bound/difference"
	"github.com/lodestar-verifier/lodestar/internal/bound/jacobian"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// The pass for two runs of one network whose inputs are in order, as in a query for monotonicity.

const (
	tolerantSlopeNodes = 1 << 14 // for a case with a tolerance, which the differences can refute as well
	jumpingSlopeNodes  = 1 << 10 // for a network with steps, in case none of them jumps in the box
	slopeTurn          = 1 << 10 // nodes between looks at the failures
	slopeFailures      = 32      // points of the wrong slope that lead to no counterexample, after which it gives up
	pairSteps          = 24      // halvings of the distance between the two inputs of a pair
)

// boundSlopes refutes a problem by the signs of the network's slopes, if each of its cases is an ordering. Those
// say nothing of how executions round, so a tentative proof with no tolerance gives way at once.
func (s *search) boundSlopes(ctx context.Context) Outcome {
	p := s.problem
	orderings := difference.Orderings(p, s.lo, s.hi)
	isExact := func(o difference.Ordering) bool { return o.Tolerance == 0 }
	switch {
	case p.Tentative() && slices.ContainsFunc(orderings, isExact):
		return s.giveUp(errRounding)
	case orderings == nil || p.Arithmetic != problem.Real || s.log != nil: // a certificate has no step for slopes
		return Open
	}
	for _, o := range orderings {
		if !s.refuteOrdering(ctx, o) {
			return Open
		}
	}
	return Refuted
}

// refuteOrdering reports whether the slopes rule a case out. If it meets a counterexample, that ends the search.
func (s *search) refuteOrdering(ctx context.Context, o difference.Ordering) bool {
	g, err := graph.Lower(graph.Source{Network: o.Network, Threads: s.Threads, Stop: ctx.Err})
	if err != nil {
		return false
	}
	model, judge := slopes.Compile(g), &pairReferee{Ordering: o, search: s}
	tree, err := slopes.New(ctx, slopes.Goal{
		Model: model, Lo: o.Lo, Hi: o.Hi, Inputs: o.Moving, Sums: [][]float64{o.Weights},
		Measure: jacobian.Measure{Kind: jacobian.Rise, Signs: o.Signs}, Referee: judge,
		Threads: s.Threads, Memory: s.Memory / treeMemory, Seed: s.Seed,
	})
	if err != nil {
		return false
	}
	budget := s.Budget.Nodes
	if model.Jumps() {
		budget = min(budget, jumpingSlopeNodes)
	} else if o.Tolerance > 0 {
		budget = min(budget, tolerantSlopeNodes)
	}
	state := tree.Run(ctx, 0)
	for state == bab.Paused && float64(tree.Nodes()) < budget && judge.failures.Load() < slopeFailures {
		state = tree.Run(ctx, int64(min(slopeTurn, budget)))
	}
	s.nodes += tree.Nodes()
	return state == bab.Closed
}

// A pairReferee turns a point of the wrong slope into two inputs on either side of it, and replays them.
type pairReferee struct {
	difference.Ordering
	search   *search
	failures atomic.Int32
}

func (f *pairReferee) Enough() float64 { return f.Tolerance }

func (f *pairReferee) Notable() float64 {
	if f.failures.Load() >= slopeFailures {
		return math.Inf(1)
	}
	return f.Tolerance
}

func (f *pairReferee) Offer(probe *slopes.Probe, _ int, x, gradient []float64) {
	var points [][]float64
	for step := range pairSteps {
		first, second := slices.Clone(x), slices.Clone(x)
		for at, i := range f.Moving {
			if f.Signs[at]*gradient[at] > 0 {
				reach := f.Signs[at] * math.Ldexp(f.Hi[i]-f.Lo[i], -step)
				first[i], second[i] = min(max(x[i]-reach, f.Lo[i]), f.Hi[i]), min(max(x[i]+reach, f.Lo[i]), f.Hi[i])
			}
		}
		points = append(points, first, second)
	}
	values, best := probe.Values(0, points), 0
	for at := 0; at < len(values); at += 2 {
		if values[at]-values[at+1] < values[best]-values[best+1] {
			best = at
		}
	}
	p := f.search.problem
	candidate := centre(p.Lo, p.Hi)
	for run, columns := range f.Inputs {
		for i, column := range columns {
			candidate[column] = points[best+run][i]
		}
	}
	if met := witness.Replay(p, candidate); met.Status != witness.Fails {
		f.search.referee.accept(met)
	} else {
		f.failures.Add(1)
	}
}
