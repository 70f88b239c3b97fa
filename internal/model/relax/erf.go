package relax

import "math"

// Erf is the error function.
type Erf struct{}

// Name implements [Func].
func (Erf) Name() string { return "erf" }

// Eval implements [Func].
func (Erf) Eval(z float64) (value, slope float64) {
	return math.Erf(z), 2 / math.SqrtPi * math.Exp(-z*z)
}

func (Erf) curvature(z float64) float64 { return -4 / math.SqrtPi * z * math.Exp(-z*z) }

func (Erf) joint(z float64) float64 { return after(z, 0) }

// Range implements [Func].
func (f Erf) Range(l, u float64) (lo, hi float64) { return rangeOfArcs(f, l, u, -1, 1) }

// Relax implements [Func].
func (f Erf) Relax(l, u float64) Relaxation { return relaxArcs(f, l, u) }
