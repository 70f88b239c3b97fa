package relax

import "math"

// Softplus is log(1 + e^z).
type Softplus struct{}

// Name implements [Func].
func (Softplus) Name() string { return "softplus" }

// Eval implements [Func].
func (Softplus) Eval(z float64) (value, slope float64) {
	p, _ := sigmoidAt(z)
	return max(z, 0) + math.Log1p(math.Exp(-math.Abs(z))), p.f
}

func (Softplus) curvature(z float64) float64 {
	p, _ := sigmoidAt(z)
	return p.slope
}

func (Softplus) joint(float64) float64 { return math.Inf(1) }

// Range implements [Func].
func (f Softplus) Range(l, u float64) (lo, hi float64) {
	return rangeOfArcs(f, l, u, 0, above(max(u, 0)+1))
}

// Relax implements [Func].
func (f Softplus) Relax(l, u float64) Relaxation { return relaxArcs(f, l, u) }
