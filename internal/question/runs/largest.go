package runs

import (
	"context"
	"errors"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/question/region"
	"github.com/lodestar-verifier/lodestar/internal/solve"
)

// A Largest brackets the largest difference between the outputs of two runs, by asking about thresholds: a proof
// lowers the upper end, and a counterexample raises the lower one.
type Largest struct {
	*Two
	Outputs  []int   // nil for all
	Gap      float64 // the share of the lower end by which the upper one may pass it
	Compiler *problem.Compiler
	Solver   solve.Config

	Lower, Upper float64
	Witness      *witness.Witness // of Lower; nil if that is 0
	Nodes        int64
}

// Negligible is the difference below which a bracket is closed whatever its lower end.
const Negligible = 1e-9

const (
	firstBudget  = 64 // nodes for each threshold, in the first round
	budgetGrowth = 8
	firstLeap    = 64   // the factor on the lower end at which an upper one is sought, which is squared until it is found
	gapShare     = 0.99 // of the gap that a threshold lies past the lower end, so that rounding cannot leave it open
)

// Closed reports whether the bracket is within its gap.
func (l *Largest) Closed() bool { return l.Upper <= max(l.Lower*(1+l.Gap), Negligible) }

// Narrow works until the bracket is closed, ctx ends, or the arithmetic is too coarse. It goes in rounds with ever
// more nodes for each threshold, so that both ends are of use whenever it stops.
func (l *Largest) Narrow(ctx context.Context) error {
	l.Upper = math.Inf(1)
	for budget := float64(firstBudget); !l.Closed() && ctx.Err() == nil; budget *= budgetGrowth {
		l.Solver.Budget.Nodes = budget
		if err := l.raise(ctx); err != nil {
			return err
		}
		spent, err := l.lower(ctx)
		if err != nil || !spent {
			return err
		}
	}
	return nil
}

// raise asks for a little more than the lower end, for as long as there are counterexamples.
func (l *Largest) raise(ctx context.Context) error {
	for step := gapShare * l.Gap; !l.Closed() && ctx.Err() == nil; step = min(2*step, 1) {
		result, err := l.ask(ctx, min(l.Lower*(1+step), math.Sqrt(l.Lower*min(l.Upper, math.MaxFloat32))))
		if err != nil || result.Witness == nil {
			return err
		}
	}
	return nil
}

// lower bisects between the upper end and the greatest threshold that could not be proved. It reports whether more
// nodes might prove another.
func (l *Largest) lower(ctx context.Context) (spent bool, err error) {
	unproved, leap := Negligible/2, float64(firstLeap)
	for !l.Closed() && ctx.Err() == nil {
		floor := max(unproved, l.Lower)
		threshold := math.Sqrt(floor * l.Upper)
		if math.IsInf(l.Upper, 1) {
			threshold, leap = floor*leap, leap*leap
		}
		if threshold > math.MaxFloat32 || unproved > l.Lower && l.Upper < unproved*(1+max(l.Gap, l.share(unproved))) {
			return spent, nil
		}
		result, err := l.ask(ctx, threshold)
		if err != nil {
			return false, err
		}
		if result.Witness == nil && result.Outcome != solve.Refuted {
			unproved = threshold
			spent = spent || errors.Is(result.Doubt, solve.ErrSpent)
		}
	}
	return spent, nil
}

// share returns how near the upper end need come to a threshold that was not proved: the further that is from the
// lower end, the less the last few per cent matter.
func (l *Largest) share(unproved float64) float64 { return (1 - l.Lower/unproved) / 4 }

// ask moves an end of the bracket to a threshold or past it, if it can.
func (l *Largest) ask(ctx context.Context, threshold float64) (solve.Result, error) {
	q, err := l.Apart(l.Outputs, threshold)
	if err != nil {
		return solve.Result{}, err
	}
	set, err := l.Compiler.NewIn(ctx, l.Networks[:], q, problem.Real, l.Solver.Threads)
	if ctx.Err() != nil {
		return solve.Result{}, nil
	} else if err != nil {
		return solve.Result{}, err
	}
	if l.Nodes == 0 && solve.EmptyRegion(ctx, set) != "" {
		return solve.Result{}, region.ErrEmpty
	}
	result := solve.All(ctx, set.Grouped(), l.Solver)
	l.Nodes += result.Nodes
	switch verdict, _ := result.Verdict(ctx); verdict {
	case solve.Unsat:
		l.Upper = threshold
		if threshold > 0 {
			l.Upper = math.Nextafter(threshold, math.Inf(1)) // the query has its shortest decimal
		}
	case solve.Sat:
		l.Witness, l.Lower = result.Witness, max(l.Lower, threshold)
		outputs, _ := l.outputs(l.Outputs)
		for _, j := range outputs {
			l.Lower = max(l.Lower, math.Abs(l.Witness.Outputs[j]-l.Witness.Outputs[len(l.y[0])+j]))
		}
	}
	return result, nil
}
