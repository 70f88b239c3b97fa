package lodestar

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A closer tightens the range of a network's outputs by asking the verifier about thresholds: a proof
// moves a bound, and a counterexample moves the values that are known to be reached.
type closer struct {
	inputs *inputCondition
	net    *network.Network
	*Range
	options Options
}

// closeGaps tightens the ranges, the last first, until each bound is within gap of a value that is reached.
func closeGaps(ctx context.Context, ranges []Range, net *network.Network, inputs *inputCondition, gap float64, o Options) error {
	o.Arithmetic = cmp.Or(o.Arithmetic, ArithmeticReal) // that of a Range
	var closers []closer
	for i := range slices.Backward(ranges) {
		c := closer{inputs, upTo(net, ranges[i].Layer), &ranges[i], o}
		reached := domain.NewHull(len(c.Lower))
		c.Least, c.Greatest = reached.Lo, reached.Hi
		switch verdict, err := c.ask(ctx, property.True); {
		case err != nil:
			return err
		case verdict == Unsat:
			return ErrEmptyRegion
		case verdict == Sat:
			closers = append(closers, c)
		}
	}
	for _, c := range closers {
		// A wide gap is cheap, so closing those first leaves every bound useful if the time runs out.
		for _, width := range [...]float64{gap * 0x1p16, gap * 0x1p8, gap} {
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
	relation, bound, reached := property.AtMost, &c.Lower[i], &c.Least[i]
	if sign < 0 {
		relation, bound, reached = property.AtLeast, &c.Upper[i], &c.Greatest[i]
	}
	least := 0.99 * gap
	for step, doubts := least, 0; ctx.Err() == nil && doubts < 8; {
		open := sign * (*reached - *bound)
		threshold := *reached - sign*min(step, max(open/2, least))
		if !(open > max(gap, least/0.99)) || threshold == *reached || math.IsInf(threshold, 0) {
			break
		}
		verdict, err := c.ask(ctx, c.inputs.Bound(property.Y(i), relation, property.Float(threshold)))
		switch {
		case err != nil:
			return err
		case verdict == Sat:
			step *= 4
		case verdict == Unsat:
			*bound, step = threshold, least
		case doubts == 0: // too close to call: a nearer threshold should have a counterexample
			step, doubts = min(step, least)/2, 1
		default: // the gap is finer than the model's arithmetic, so settle for a wider one
			least *= 4
			step, doubts = least, doubts+1
		}
	}
	return nil
}

// ask verifies that some input of the region meets a condition, and records the outputs of one that does.
func (c *closer) ask(ctx context.Context, condition property.Formula) (Verdict, error) {
	q, err := c.inputs.query(c.net, condition)
	if err != nil {
		return Unknown, err
	}
	result, err := Verify(ctx, c.net, q, c.options)
	if result.Verdict == Sat {
		domain.Hull{Lo: c.Least, Hi: c.Greatest}.Add(result.Counterexample.Outputs, result.Counterexample.Outputs)
	}
	return result.Verdict, err
}
