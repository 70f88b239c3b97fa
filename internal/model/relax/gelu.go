package relax

import "math"

// Gelu is z·Φ(z), where Φ is the normal distribution function.
type Gelu struct{}

// Name implements [Func].
func (Gelu) Name() string { return "gelu" }

// Eval implements [Func].
func (Gelu) Eval(z float64) (value, slope float64) {
	p := math.Erfc(-z/math.Sqrt2) / 2
	return z * p, p + z*density(z)
}

func (Gelu) curvature(z float64) float64 { return (2 - z*z) * density(z) }

func (Gelu) joint(z float64) float64 { return after(z, -math.Sqrt2, math.Sqrt2) }

// Range implements [Func].
func (f Gelu) Range(l, u float64) (lo, hi float64) { return rangeOfArcs(f, l, u, -0.17, max(u, 0)) }

// Relax implements [Func].
func (f Gelu) Relax(l, u float64) Relaxation { return relaxArcs(f, l, u) }

func density(z float64) float64 { return math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi) }
