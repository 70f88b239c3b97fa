package relax

import "math"

// Elu is z for positive z, and e^z − 1 otherwise.
type Elu struct{}

// Name implements [Func].
func (Elu) Name() string { return "elu" }

// Eval implements [Func].
func (Elu) Eval(z float64) (value, slope float64) {
	if z > 0 {
		return z, 1
	}
	return math.Expm1(z), math.Exp(z)
}

func (Elu) curvature(z float64) float64 {
	if z > 0 {
		return 0
	}
	return math.Exp(z)
}

func (Elu) joint(float64) float64 { return math.Inf(1) }

// Range implements [Func].
func (f Elu) Range(l, u float64) (lo, hi float64) { return rangeOfArcs(f, l, u, -1, max(u, 0)) }

// Relax implements [Func].
func (f Elu) Relax(l, u float64) Relaxation { return relaxArcs(f, l, u) }
