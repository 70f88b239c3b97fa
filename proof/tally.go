package proof

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// unit is twice the relative error of one rounding. A sum of n products, in any order and fused or
// not, is off by less than n·unit times the sum of their magnitudes, as computed, short of underflow.
const unit = 0x1p-52

// tiny is more than 2⁵⁰ operations can lose to underflow.
const tiny = 0x1p-1020

type interval struct{ lo, hi float64 }

// up and down step past the error of one rounding.
func up(x float64) float64   { return math.Nextafter(x, math.Inf(1)) }
func down(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }

// pinned reports whether b is a point, or the two numbers on either side of a decimal.
func (b interval) pinned() bool { return b.hi <= up(b.lo) }

// narrowed returns b with z ≥ value for the side Lower, and −z ≥ value for Upper.
func (b interval) narrowed(side certificate.Side, value float64) interval {
	if side == certificate.Lower {
		return interval{max(b.lo, value), b.hi}
	}
	return interval{b.lo, min(b.hi, -value)}
}

// least returns the least of c·z for z in b.
func least(c float64, b interval) float64 {
	switch {
	case c == 0:
		return 0
	case c > 0:
		return c * b.lo
	}
	return c * b.hi
}

// A tally adds up the terms of a lower bound, and what their errors can come to.
type tally struct {
	sum, magnitude, slack float64 // of the terms so far, of their sizes, and of |λ|·slack
	terms                 int
}

// add adds a term that was computed with at most two roundings.
func (t *tally) add(term float64) {
	if term != 0 {
		t.sum += term
		t.magnitude += math.Abs(term)
		t.terms++
	}
}

// addNeuron adds the least of a·h − λ·z for z in b. That is linear on each side of zero, and so least at
// an end or at zero.
func (t *tally) addNeuron(relu bool, a, lambda float64, b interval) {
	left, right := a-lambda, a-lambda
	if relu {
		left = -lambda
	}
	switch {
	case b.lo >= 0:
		t.add(least(right, b))
	case b.hi <= 0 || !relu:
		t.add(least(left, b))
	default:
		t.add(min(least(left, interval{b.lo, 0}), least(right, interval{0, b.hi})))
	}
}

// floor returns the sum less all of its errors, or −Inf after an overflow or a NaN.
func (t *tally) floor(underflow float64) float64 {
	rounding := float64(t.terms) * unit
	if b := t.sum - (rounding*t.magnitude+t.slack*(1+2*rounding)+underflow)*(1+4*unit); b-b == 0 {
		return math.Nextafter(b, math.Inf(-1))
	}
	return math.Inf(-1)
}

// A choice is what a step says about one neuron.
type choice struct {
	value    float64
	use      certificate.Use
	on, off  bool
	confined int32 // 1 + its place among the neurons that have phases, or 0
}

// pick returns λ by a rule. Soundness does not depend on it.
func pick(rule certificate.Rule, relu bool, a float64, b interval, c choice) (lambda float64) {
	switch {
	case c.use == certificate.Fixed:
		return c.value
	case relu && b.hi <= 0, rule == certificate.Intervals && b.hi-b.lo < math.Inf(1):
	case !relu || b.lo >= 0:
		lambda = a
	case !rule.TakesLines():
	case a < 0:
		lambda = a * (b.hi / (b.hi - b.lo))
	case c.use == certificate.Slope:
		lambda = a * c.value
	case rule.Rises(b.lo, b.hi):
		lambda = a
	}
	if c.use == certificate.Shift {
		lambda += c.value
	}
	return lambda
}
