package robust

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
)

const (
	defaultSteps = 1000 // into which the limit is cut
	maxSteps     = 1 << 40
	maxUndecided = 6 // queries without a verdict, after which a bracket stays as it is
)

// A Side tells where a radius lies.
type Side uint8

// The sides.
const (
	Undecided Side = iota
	Safe
	Unsafe
)

// Bisect asks about radii from 0 to limit, until a safe and an unsafe one are within precision of each other,
// too many are undecided, or ctx ends. Each lies between the last safe one and the last unsafe one.
// A precision of 0 stands for a thousandth of the limit.
func Bisect(ctx context.Context, limit, precision float64, ask func(radius float64) (Side, error)) error {
	const noise = 1e-12 // of the quotient, which must not add a step
	steps := math.Ceil(limit / cmp.Or(precision, limit/defaultSteps) * (1 - noise))
	if !(limit > 0 && steps >= 1 && steps <= maxSteps) {
		return fmt.Errorf("cannot search up to %v with a precision of %v; both must be above 0, and at most 10¹² apart",
			limit, precision)
	}
	s := bisection{safe: -1, unsafe: int64(steps) + 1}
	for step, ok := s.next(); ok && ctx.Err() == nil; step, ok = s.next() {
		radius := limit
		if step < int64(steps) {
			radius = shorten(limit * float64(step) / steps)
		}
		side, err := ask(radius)
		if err != nil {
			return err
		}
		switch side {
		case Safe:
			s.safe = step
		case Unsafe:
			s.unsafe = step
		default:
			s.undecided = append(s.undecided, step)
		}
	}
	return nil
}

// shorten drops the noise from the last digits of x, so that it prints as people would type it.
func shorten(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 14, 64), 64)
	return x
}

// A bisection searches whole numbers, of which some give no answer.
type bisection struct {
	safe, unsafe int64
	undecided    []int64
}

// next returns the middle of the wider of the gaps beside the two ends, if either has room.
func (s *bisection) next() (step int64, ok bool) {
	marks := slices.DeleteFunc(slices.Clone(s.undecided), func(k int64) bool { return k < s.safe || k > s.unsafe })
	marks = append(marks, s.safe, s.unsafe)
	slices.Sort(marks)
	gap := marks[:2]
	if last := marks[len(marks)-2:]; last[1]-last[0] > gap[1]-gap[0] {
		gap = last
	}
	return (gap[0] + gap[1]) / 2, gap[1]-gap[0] > 1 && len(s.undecided) < maxUndecided
}
