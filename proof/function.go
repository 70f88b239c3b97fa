package proof

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A function is the checker's own account of an elementwise function f. Of package relax it takes only which
// function a node has. Where f is undefined, it is taken to have some value of its usual range.
type function interface {
	// least returns at most the least of a·f(z) − λ·z on a stretch. It is never NaN or +Inf.
	least(a, lambda float64, z stretch) float64
	// span encloses f on a stretch.
	span(z stretch) interval
	// slopes encloses (f(x) − f(y))/(x − y) for all distinct x and y in z.
	slopes(z interval) interval
	// defined reports whether f is certainly defined on all of z.
	defined(z interval) bool
}

// A stretch is an interval that may leave out its ends.
type stretch struct {
	interval
	openLo, openHi bool
	grain          float64 // a power of two of which z is a multiple, or 0
}

var everything = interval{math.Inf(-1), math.Inf(1)}

// within returns the part that two stretches have in common.
func (z stretch) within(other stretch) stretch {
	if other.lo > z.lo || other.lo == z.lo && other.openLo {
		z.lo, z.openLo = other.lo, other.openLo
	}
	if other.hi < z.hi || other.hi == z.hi && other.openHi {
		z.hi, z.openHi = other.hi, other.openHi
	}
	return z
}

func (z stretch) empty() bool { return z.lo > z.hi || z.lo == z.hi && (z.openLo || z.openHi) }

// reach returns the greatest magnitude in b.
func (b interval) reach() float64 { return max(-b.lo, b.hi) }

// common returns the part of b that is in other too.
func (b interval) common(other interval) interval {
	return interval{max(b.lo, other.lo), min(b.hi, other.hi)}
}

// sumFloor returns at most x + y, for terms that were computed with at most two roundings each.
func sumFloor(x, y float64) float64 {
	t := tally{terms: 4}
	t.add(x)
	t.add(y)
	return t.floor(tiny)
}

// hinge is ReLU. Passes have a faster way of their own for it.
type hinge struct{}

func (hinge) least(a, lambda float64, z stretch) float64 {
	t := tally{terms: 4}
	t.addNeuron(true, a, lambda, z.interval)
	return t.floor(tiny)
}

func (hinge) span(z stretch) interval { return interval{max(z.lo, 0), max(z.hi, 0)} }

func (hinge) slopes(z interval) interval {
	switch {
	case z.hi <= 0:
		return interval{0, 0}
	case z.lo >= 0:
		return interval{1, 1}
	}
	return interval{0, 1}
}

func (hinge) defined(interval) bool { return true }

// A position passes on an index into an axis of so many entries, which may count from the end.
type position float64

func (position) least(a, lambda float64, z stretch) float64 {
	return sumFloor(least(a-lambda, z.interval), 0)
}

func (position) span(z stretch) interval { return z.interval }

func (position) slopes(interval) interval { return interval{1, 1} }

func (size position) defined(z interval) bool { return z.lo > -float64(size)-1 && z.hi < float64(size) }

// functionOf takes a function that package certificate supports. No other may pass for the identity.
func functionOf(f relax.Func) function {
	switch f := f.(type) {
	case relax.ReLU:
		return hinge{}
	case relax.Position:
		return position(f.Size)
	case relax.Jump:
		return &stepped{jump: &[3]float64{f.Below, f.At, f.Above}, grain: float64(f.Grain)}
	case relax.Stairs:
		return &stepped{rounding: f.Rounding, values: interval{f.Min, f.Max}, grain: float64(f.Grain)}
	case relax.Power:
		return power(f.Exponent)
	}
	if known := curves[f.Name()]; known != nil {
		return known
	}
	panic("proof: no account of the function " + f.Name())
}
