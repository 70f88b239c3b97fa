package relax

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Slopes bounds (f(a) − f(b))/(a − b) for all distinct a and b in [l, u]. The ends are infinite where f may jump,
// is undefined or has no such bound. The lower end is not negative for a function that never falls.
func Slopes(f Func, l, u float64) (lo, hi float64) {
	switch f.(type) {
	case ReLU:
		return reluSlopes(l, u)
	case Wave:
		if wholeWave(l, u) {
			return -1, 1
		}
	}
	if Constant(f, l, u) {
		return 0, 0
	}
	joint, known := inflections(f)
	if p, partial := f.(Partial); !known || partial && !p.Defined(l, u) || !(reachOf(l, u) < 1e100) {
		return math.Inf(-1), math.Inf(1)
	}
	// f′ is monotone from each joint to the next. It is taken just inside too, because a joint may be a corner.
	lo, hi = math.Inf(1), math.Inf(-1)
	for a := l; ; {
		b := min(joint(a), u)
		for _, z := range [...]float64{a, math.Nextafter(a, b), math.Nextafter(b, a), b} {
			_, slope := f.Eval(z)
			lo, hi = min(lo, slope), max(hi, slope)
		}
		if !(b < u) {
			break
		}
		a = b
	}
	if !roundoff.Finite(lo, hi) {
		return math.Inf(-1), math.Inf(1)
	}
	lo, hi = lo-loose*(1+math.Abs(lo)), hi+loose*(1+math.Abs(hi))
	if neverFalls(f, l) {
		lo = max(lo, 0)
	}
	return lo, hi
}

func reluSlopes(l, u float64) (lo, hi float64) {
	switch {
	case u <= 0:
		return 0, 0
	case l >= 0:
		return 1, 1
	}
	return 0, 1
}

// inflections returns the function that gives the next point at which a continuous f turns from convex to concave.
func inflections(f Func) (joint func(z float64) float64, known bool) {
	switch f := f.(type) {
	case arcs:
		return f.joint, true
	case Sigmoid, Tanh:
		return func(z float64) float64 { return after(z, 0) }, true
	case Exp, Square, Reciprocal:
		return func(float64) float64 { return math.Inf(1) }, true
	}
	return nil, false
}

// neverFalls reports whether f is known not to fall from l on.
func neverFalls(f Func, l float64) bool {
	switch f := f.(type) {
	case Sigmoid, Tanh, Erf, Exp, Log, Softplus, Elu:
		return true
	case Square, Gelu, GeluTanh, SiLU, HardSwish:
		return l >= 0
	case Power:
		return l >= 0 && f.Exponent > 0
	}
	return false
}

// Sector returns lines below and above s·z, for every s in [least, most] and z in [l, u]. They bound its convex
// hull. The caller allows for the few roundings in them, each of at most a unit of max|s|·max|z|.
func Sector(least, most, l, u float64) (below, above Line) {
	switch {
	case least == most || l >= 0:
		return Line{Slope: least}, Line{Slope: most}
	case u <= 0:
		return Line{Slope: most}, Line{Slope: least}
	}
	width, share := most-least, u/(u-l)
	reach := -l * share * width
	return Line{most - share*width, -reach}, Line{least + share*width, reach}
}
