package relax

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Square is z². A product of two neurons is a difference of two squares.
type Square struct{}

// squarable is a magnitude below which no line round a square can overflow.
const squarable = 1e100

// Name implements [Func].
func (Square) Name() string { return "square" }

// Eval implements [Func].
func (Square) Eval(z float64) (value, slope float64) { return z * z, 2 * z }

// Range implements [Func].
func (Square) Range(l, u float64) (lo, hi float64) {
	const small = 0x1p-500
	if -small < l && u < small { // as after a mask of zero; arithmetic that underflows is slow
		return 0, small * small
	}
	near, far := max(l, -u, 0), max(-l, u)
	least := min(near*near, math.MaxFloat64) // an overflow is no lower bound
	return max(least*(1-roundoff.Ops2)-roundoff.Tiny, 0), far*far*(1+roundoff.Ops2) + roundoff.Tiny
}

// Relax implements [Func]. The lower lines are the tangents from l to u; the upper one is the chord.
func (f Square) Relax(l, u float64) Relaxation {
	w, room := u-l, max(l*l, u*u)*pad+roundoff.Tiny
	r := Relaxation{
		Lower: Pencil{Slope: 2 * l, DSlope: 2 * w, Intercept: -l*l - room, DIntercept: -2 * l * w, Bend: -w * w, Start: 0.5},
		Upper: Pencil{Slope: l + u, Intercept: -l*u + room},
	}
	if reachOf(l, u) < squarable { // attention has thousands
		return r
	}
	return r.orLevel(f, l, u)
}
