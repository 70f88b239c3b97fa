package ranges

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/question/region"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// The steps of a closer.
const (
	gapShare  = 0.99 // of the gap that a threshold lies past the best value, so that rounding cannot leave it open
	growth    = 4    // of the step after a counterexample, and of the gap after repeated doubts
	maxDoubts = 8    // undecided thresholds, after which a bound stays as it is
)

// A closer tightens the range of a network's outputs by asking the verifier about thresholds: a proof
// moves a bound, and a counterexample moves the values that are known to be reached.
type closer struct {
	question *Question
	inputs   *region.Condition
	net      *network.Network
	*Range
}

// closeGaps tightens the ranges, the last first, until each bound is within gap of a value that is reached.
func (q *Question) closeGaps(ctx context.Context, ranges []Range, inputs *region.Condition) error {
	var closers []closer
	for i := range slices.Backward(ranges) {
		c := closer{question: q, inputs: inputs, net: upTo(q.Network, ranges[i].Layer), Range: &ranges[i]}
		reached := domain.NewHull(len(c.Lower))
		c.Least, c.Greatest = reached.Lo, reached.Hi
		switch verdict, err := c.ask(ctx, property.True); {
		case err != nil:
			return err
		case verdict == solve.Unsat:
			return region.ErrEmpty
		case verdict == solve.Sat:
			closers = append(closers, c)
		}
	}
	for _, c := range closers {
		// A wide gap is cheap, so closing those first leaves every bound useful if the time runs out.
		for _, width := range [...]float64{q.Gap * 0x1p16, q.Gap * 0x1p8, q.Gap} {
			for i := range c.Lower {
				if err := cmp.Or(c.closeGap(ctx, i, 1, width), c.closeGap(ctx, i, -1, width)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// closeGap raises the bound on sign·y_i. A threshold just past the best value so far ends the work if
// it is proved, and proofs cost more than counterexamples; so the step grows only while those keep coming.
func (c *closer) closeGap(ctx context.Context, i int, sign, gap float64) error {
	relation := property.AtMost
	bound, reached := &c.Lower[i], &c.Least[i]
	if sign < 0 {
		relation = property.AtLeast
		bound, reached = &c.Upper[i], &c.Greatest[i]
	}
	least := gapShare * gap
	for step, doubts := least, 0; ctx.Err() == nil && doubts < maxDoubts; {
		open := sign * (*reached - *bound)
		threshold := *reached - sign*min(step, max(open/2, least))
		if !(open > max(gap, least/gapShare)) || threshold == *reached || math.IsInf(threshold, 0) {
			break
		}
		verdict, err := c.ask(ctx, c.inputs.Bound(property.Y(i), relation, property.Float(threshold)))
		switch {
		case err != nil:
			return err
		case verdict == solve.Sat:
			step *= growth
		case verdict == solve.Unsat:
			*bound, step = threshold, least
		case doubts == 0: // too close to call: a nearer threshold should have a counterexample
			step, doubts = min(step, least)/2, 1
		default: // the gap is finer than the model's arithmetic, so settle for a wider one
			least *= growth
			step, doubts = least, doubts+1
		}
	}
	return nil
}

// ask verifies that some input of the region meets a condition, and records the outputs of one that does.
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
		domain.Hull{Lo: c.Least, Hi: c.Greatest}.Add(result.Witness.Outputs, result.Witness.Outputs)
	}
	return verdict, nil
}
