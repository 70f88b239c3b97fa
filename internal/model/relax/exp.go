package relax

import "math"

// Exp is e^z.
type Exp struct{}

// Name implements [Func].
func (Exp) Name() string { return "exp" }

// Eval implements [Func].
func (Exp) Eval(z float64) (value, slope float64) {
	e := math.Exp(z)
	return e, e
}

// Range implements [Func].
func (Exp) Range(l, u float64) (lo, hi float64) {
	return max(below(math.Exp(min(l, 709))), 0), above(math.Exp(u))
}

// Relax implements [Func] with tangents below and the chord above.
func (f Exp) Relax(l, u float64) Relaxation {
	at := func(z float64) point { e := math.Exp(z); return point{z, e, e} }
	mid := at(middle(l, u))
	return convex(at(l), mid, at(u), below(mid.f)).orLevel(f, l, u)
}
