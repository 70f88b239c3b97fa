package relax

import "math"

// GeluTanh is the usual approximation of [Gelu]: z·(1 + tanh(√(2/π)·(z + 0.044715·z³)))/2.
type GeluTanh struct{}

// Name implements [Func].
func (GeluTanh) Name() string { return "gelu-tanh" }

// Eval implements [Func].
func (GeluTanh) Eval(z float64) (value, slope float64) {
	p, rate := geluGate(z)
	return z * p.f, p.f + z*p.slope*rate
}

func (GeluTanh) curvature(z float64) float64 {
	p, rate := geluGate(z)
	return p.slope * (2*rate + z*((1-2*p.f)*rate*rate+6*geluScale*geluCubic*z))
}

func (GeluTanh) joint(z float64) float64 { return after(z, -1.4185040087908283, 1.4185040087908283) }

// Range implements [Func].
func (f GeluTanh) Range(l, u float64) (lo, hi float64) {
	return rangeOfArcs(f, l, u, -0.171, max(u, 0))
}

// Relax implements [Func].
func (f GeluTanh) Relax(l, u float64) Relaxation { return relaxArcs(f, l, u) }

const geluScale, geluCubic = 2 * math.Sqrt2 / math.SqrtPi, 0.044715

// geluGate returns the factor of z, which is a sigmoid, and the derivative of its argument.
func geluGate(z float64) (p point, rate float64) {
	z = max(-100, min(z, 100)) // beyond which the sigmoid is flat to the last bit
	p, _ = sigmoidAt(geluScale * (z + geluCubic*z*z*z))
	return p, geluScale * (1 + 3*geluCubic*z*z)
}
