package relax

import "github.com/lodestar-verifier/lodestar/internal/compute/roundoff"

// A Piecewise function is linear from each of its breakpoints to the next, and may jump there.
type Piecewise interface {
	Func
	// Breakpoint returns the one that best divides an interval, or false if the function is linear on all of it.
	Breakpoint(in Interval) (Break, bool)
	// Within returns a function that equals this one on an interval, and does not jump at an open end of it.
	Within(in Interval) Func
}

// A Break divides the values of z in two at a point.
type Break struct {
	At     float64
	Strict Strictness
}

// A Strictness tells which side of a break leaves the point out.
type Strictness uint8

// Only a function that jumps needs a strict side.
const (
	Closed      Strictness = iota // z ≤ At, or z ≥ At
	StrictBelow                   // z < At, or z ≥ At
	StrictAbove                   // z ≤ At, or z > At
)

// An Interval is the values of z from Lo to Hi, without the ends that are open.
type Interval struct {
	Lo, Hi         float64
	OpenLo, OpenHi bool
}

// Empty reports whether the interval holds no number.
func (in Interval) Empty() bool { return in.Lo > in.Hi || in.Lo == in.Hi && (in.OpenLo || in.OpenHi) }

// Side returns the part of the interval above a break, or below it.
func (in Interval) Side(b Break, above bool) Interval {
	if above {
		if b.At > in.Lo || b.At == in.Lo && !in.OpenLo {
			in.Lo, in.OpenLo = b.At, b.Strict == StrictAbove
		}
	} else if b.At < in.Hi || b.At == in.Hi && !in.OpenHi {
		in.Hi, in.OpenHi = b.At, b.Strict == StrictBelow
	}
	return in
}

// Divide returns where to split the argument of f: at a breakpoint, or in the middle if f is smooth. It reports
// false if no split could tighten the lines.
func Divide(f Func, in Interval) (Break, bool) {
	if p, ok := f.(Piecewise); ok {
		return p.Breakpoint(in)
	}
	at := in.Lo/2 + in.Hi/2
	return Break{At: at}, in.Lo < at && at < in.Hi
}

// Within returns the function whose range and lines on [in.Lo, in.Hi] hold for f on the interval.
func Within(f Func, in Interval) Func {
	if p, ok := f.(Piecewise); ok {
		return p.Within(in)
	}
	return f
}

// Constant reports whether f is a piecewise function with one value on all of [l, u], which need not be finite.
func Constant(f Func, l, u float64) bool {
	if _, ok := f.(Piecewise); !ok || !roundoff.Finite(u-l) {
		return false
	}
	lo, hi := f.Range(l, u)
	return lo == hi
}
