package relax

import "math"

// SiLU is z·σ(z), also called Swish.
type SiLU struct{}

// Name implements [Func].
func (SiLU) Name() string { return "silu" }

// Eval implements [Func].
func (SiLU) Eval(z float64) (value, slope float64) {
	p, _ := sigmoidAt(z)
	return z * p.f, p.f + z*p.slope
}

func (SiLU) curvature(z float64) float64 {
	p, _ := sigmoidAt(z)
	return p.slope * (2 - z*math.Tanh(z/2))
}

func (SiLU) joint(z float64) float64 { return after(z, -2.399357280515467, 2.399357280515467) }

// Range implements [Func].
func (f SiLU) Range(l, u float64) (lo, hi float64) { return rangeOfArcs(f, l, u, -0.28, max(u, 0)) }

// Relax implements [Func].
func (f SiLU) Relax(l, u float64) Relaxation { return relaxArcs(f, l, u) }
