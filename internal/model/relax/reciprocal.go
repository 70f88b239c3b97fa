package relax

import "math"

// Reciprocal is 1/z.
type Reciprocal struct{}

// Name implements [Func].
func (Reciprocal) Name() string { return "reciprocal" }

// Eval implements [Func].
func (Reciprocal) Eval(z float64) (value, slope float64) {
	r := 1 / z
	return r, -r * r
}

// Defined implements [Partial].
func (Reciprocal) Defined(l, u float64) bool { return l > tiny || u < -tiny }

// Range implements [Func].
func (f Reciprocal) Range(l, u float64) (lo, hi float64) {
	if !f.Defined(l, u) {
		return math.Inf(-1), math.Inf(1)
	}
	// The quotient is correctly rounded, and one step keeps its sign.
	return math.Nextafter(1/u, math.Inf(-1)), math.Nextafter(1/l, math.Inf(1))
}

// Relax implements [Func] with tangents on the side of zero and the chord on the other.
func (f Reciprocal) Relax(l, u float64) Relaxation {
	switch {
	case u < 0:
		return f.Relax(-u, -l).mirrored()
	case l <= tiny:
		return level(f.Range(l, u))
	}
	at := func(z float64) point { r := 1 / z; return point{z, r, -r * r} }
	mid := at(middle(l, u))
	return convex(at(l), mid, at(u), below(-2*mid.f*mid.slope)).orLevel(f, l, u)
}
