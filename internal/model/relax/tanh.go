package relax

import "math"

// Tanh is the hyperbolic tangent, 2σ(2z) − 1.
type Tanh struct{}

// Name implements [Func].
func (Tanh) Name() string { return "tanh" }

// Eval implements [Func].
func (Tanh) Eval(z float64) (value, slope float64) {
	p, _ := sigmoidAt(2 * z)
	return math.Tanh(z), 4 * p.slope
}

// Range implements [Func].
func (Tanh) Range(l, u float64) (lo, hi float64) {
	return max(below(math.Tanh(l)), -1), min(above(math.Tanh(u)), 1)
}

// Relax implements [Func] with the lines of [Sigmoid].
func (Tanh) Relax(l, u float64) Relaxation {
	r := Sigmoid{}.Relax(2*l, 2*u)
	r.Lower, r.Upper = r.Lower.scaled(2, 2), r.Upper.scaled(2, 2)
	r.Lower.Intercept, r.Upper.Intercept = below(r.Lower.Intercept-1), above(r.Upper.Intercept-1)
	return r
}
