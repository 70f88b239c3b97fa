package ranges

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/question/region"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/objective"
	"github.com/lodestar-verifier/lodestar/property"
)

// The steps of a closer.
const (
	gapShare  = 0.99 // of the gap that a threshold lies past the best value, so that rounding cannot leave it open
	growth    = 4    // of the step after a counterexample, and of the gap after repeated doubts
	maxDoubts = 8    // undecided thresholds, after which a bound stays as it is
)

// widths returns the gaps to close in turn. A wide one is cheap, so closing those first leaves every bound useful
// if the time runs out.
func (q *Question) widths() []float64 { return []float64{q.Gap * 0x1p16, q.Gap * 0x1p8, q.Gap} }

// A closer tightens bounds on a network by asking the verifier about thresholds: a proof moves a bound, and a
// counterexample moves the values that are known to be reached.
type closer struct {
	question *Question
	inputs   *region.Condition
	net      *network.Network
	record   func(*witness.Witness)
}

// An end is the least (sign 1) or the greatest (sign -1) value of a quantity, as far as it is known.
type end struct {
	of             objective.Expr
	sign           float64
	bound, reached *float64
}

// closeGaps tightens the ranges, the last first, until each bound is within gap of a value that is reached.
func (q *Question) closeGaps(ctx context.Context, ranges []Range, inputs *region.Condition) error {
	closers := make([]*closer, len(ranges))
	for i := range slices.Backward(ranges) {
		r := &ranges[i]
		reached := domain.NewHull(len(r.Lower))
		r.Least, r.Greatest = reached.Lo, reached.Hi
		c := &closer{question: q, inputs: inputs, net: upTo(q.Network, r.Layer)}
		c.record = func(w *witness.Witness) { reached.Add(w.Outputs, w.Outputs) }
		started, err := c.start(ctx)
		if err != nil {
			return err
		}
		if started {
			closers[i] = c
		}
	}
	for k, c := range slices.Backward(closers) {
		if c == nil {
			continue
		}
		r := &ranges[k]
		for _, width := range q.widths() {
			for i := range r.Lower {
				low := c.closeGap(ctx, end{objective.Y(i), 1, &r.Lower[i], &r.Least[i]}, width)
				high := c.closeGap(ctx, end{objective.Y(i), -1, &r.Upper[i], &r.Greatest[i]}, width)
				if err := cmp.Or(low, high); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// start looks for a first point of the region, and reports whether it found one.
func (c *closer) start(ctx context.Context) (bool, error) {
	verdict, err := c.ask(ctx, property.True)
	if verdict == solve.Unsat {
		return false, region.ErrEmpty
	}
	return verdict == solve.Sat, err
}

// closeGap moves the bound of an end towards the value that is reached. A threshold just past that value ends the
// work if it is proved, and proofs cost more than counterexamples; so the step grows only while those keep coming.
func (c *closer) closeGap(ctx context.Context, e end, gap float64) error {
	relation := property.AtMost
	if e.sign < 0 {
		relation = property.AtLeast
	}
	least := gapShare * gap
	for step, doubts := least, 0; ctx.Err() == nil && doubts < maxDoubts; {
		open := e.sign * (*e.reached - *e.bound)
		threshold := *e.reached - e.sign*min(step, max(open/2, least))
		if !(open > max(gap, least/gapShare)) || threshold == *e.reached || math.IsInf(threshold, 0) {
			break
		}
		beyond, err := e.of.Compare(&c.inputs.Builder, relation, property.Float(threshold))
		if err != nil {
			return err
		}
		verdict, err := c.ask(ctx, beyond)
		switch {
		case err != nil:
			return err
		case verdict == solve.Sat:
			step *= growth
		case verdict == solve.Unsat:
			*e.bound, step = threshold, least
		case doubts == 0: // too close to call: a nearer threshold should have a counterexample
			step, doubts = min(step, least)/2, 1
		default: // the gap is finer than the model's arithmetic, so settle for a wider one
			least *= growth
			step, doubts = least, doubts+1
		}
	}
	return nil
}

// ask verifies that some input of the region meets a condition, and records one that does.
func (c *closer) ask(ctx context.Context, condition property.Formula) (solve.Verdict, error) {
	query, err := c.inputs.Query(c.net, condition)
	if err != nil {
		return solve.Unknown, err
	}
	config := c.question.Solver
	set, err := c.question.Compiler.NewIn(ctx, []*network.Network{c.net}, query, problem.Real, config.Threads)
	if err != nil && ctx.Err() != nil {
		return solve.TimedOut, nil
	} else if err != nil {
		return solve.Unknown, err
	}
	result := solve.All(ctx, set.Grouped(), config)
	verdict, _ := result.Verdict(ctx)
	if verdict == solve.Sat {
		c.record(result.Witness)
	}
	return verdict, nil
}
