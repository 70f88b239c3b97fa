package relax

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// This file has the lines from which the smooth functions are relaxed: chords and tangents.

const (
	// pad bounds, with much to spare, the relative error of a library function and a few operations on it.
	pad = 0x1p-46
	// tiny bounds what those can lose to underflow.
	tiny = roundoff.Underflow
)

// A point holds z, f(z) and f'(z), each with a relative error far below pad.
type point struct{ z, f, slope float64 }

func (p point) negated() point { return point{p.z, -p.f, -p.slope} }

// below and above move the value of a library function past its error.
func below(x float64) float64 { return x - (math.Abs(x)*pad + tiny) }
func above(x float64) float64 { return x + (math.Abs(x)*pad + tiny) }

// slack bounds the error of a line's value where |z| ≤ reach, given the magnitudes it was made from.
func slack(value, slope, reach float64) float64 {
	return pad*(math.Abs(value)+math.Abs(slope)*reach) + tiny*(1+reach)
}

func reachOf(l, u float64) float64 { return max(-l, u) }

// chordBelow returns a line through or just under both points. It is below a concave function between them.
func chordBelow(l, u point) Pencil {
	slope := l.slope
	if width := u.z - l.z; width > 1e-9*reachOf(l.z, u.z)+1e-12 { // else the quotient is noise
		slope = (u.f - l.f) / width
	}
	at := min(l.f-slope*l.z, u.f-slope*u.z)
	return Pencil{Slope: slope, Intercept: at - slack(math.Abs(l.f)+math.Abs(u.f), slope, reachOf(l.z, u.z))}
}

// tangentsBelow returns lines that start from the tangent at p and roll towards those at a and b. Where
// |z| ≤ reach, each is below the tangent of equal slope. On [a.z, b.z], which holds p.z, the function must
// be convex, and so must 1/f″ as a function of f′. curvature is at most f″(p.z).
//
// The tangent of slope f′(p) + δ passes D(δ) below the curve at p. D(δ)/δ² is a mean of 1/(2f″) over the
// slopes in between, so it is convex in δ, and greatest at an end of any range.
func tangentsBelow(a, p, b point, curvature, reach float64) Pencil {
	left, leftBend := roll(p, a)
	right, rightBend := roll(p, b)
	bend := max(leftBend, rightBend, 0.5/curvature*(1+pad))
	if !(curvature > 0 && bend < 1/tiny) {
		left = 0
		right = 0
		bend = 0
	} else { // a line that has rolled past a or b is of no use
		left, right = max(left, (a.z-p.z)/(2*bend)), min(right, (b.z-p.z)/(2*bend))
	}
	span := right - left
	lines := Pencil{
		Slope: p.slope + left, DSlope: span,
		Intercept:  p.f - p.slope*p.z - left*(p.z+bend*left),
		DIntercept: -span * (p.z + 2*bend*left), Bend: -bend * span * span,
	}
	lines.Intercept -= slack(math.Abs(p.f)-2*lines.Bend, math.Abs(p.slope)+span, reach)
	if span > 0 {
		lines.Start = -left / span
	}
	return lines
}

// roll returns a change of slope δ from p that goes no further than end's, and a bound on D/δ² at end.
// Both are zero if the points are too close to tell.
func roll(p, end point) (delta, bend float64) {
	run := p.z - end.z
	depth, depthError := p.f-end.f-end.slope*run, slack(math.Abs(p.f)+math.Abs(end.f), end.slope, math.Abs(run))
	delta = end.slope - p.slope
	least := math.Abs(delta) - slack(math.Abs(p.slope)+math.Abs(end.slope), 0, 0)
	if !(depth > 16*depthError && least > 0) {
		return 0, 0
	}
	return math.Copysign(least, delta), above((depth + depthError) / least / least)
}

// convex relaxes a function that suits tangentsBelow on all of [l.z, u.z]. mid lies in between.
func convex(l, mid, u point, curvature float64) Relaxation {
	return Relaxation{
		Lower: tangentsBelow(l, mid, u, curvature, reachOf(l.z, u.z)),
		Upper: chordBelow(l.negated(), u.negated()).scaled(-1, 1),
	}
}

// scaled returns the lines z ↦ outer·p(inner·z). It is exact for powers of two.
func (p Pencil) scaled(outer, inner float64) Pencil {
	return Pencil{p.Slope * outer * inner, p.DSlope * outer * inner,
		p.Intercept * outer, p.DIntercept * outer, p.Bend * outer, p.Start}
}

// mirrored turns a relaxation of f on [l, u] into one of −f(−z) on [−u, −l].
func (r Relaxation) mirrored() Relaxation {
	return Relaxation{r.Upper.scaled(-1, -1), r.Lower.scaled(-1, -1)}
}

// orLevel returns r, or the level lines of f's range if r has overflowed.
func (r Relaxation) orLevel(f Func, l, u float64) Relaxation {
	sum := func(p Pencil) float64 { return p.Slope + p.DSlope + p.Intercept + p.DIntercept + p.Bend }
	if roundoff.Finite(sum(r.Lower) + sum(r.Upper)) {
		return r
	}
	return level(f.Range(l, u))
}

func level(lo, hi float64) Relaxation {
	return Relaxation{Pencil{Intercept: lo}, Pencil{Intercept: hi}}
}

func middle(l, u float64) float64 { return min(max(l/2+u/2, l), u) }
