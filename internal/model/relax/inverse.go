package relax

import "math"

// This file has the inverses of the tangent and of the two sines. Each rises, and changes its bend only at zero.

// increasing implements Func.Range for a function that rises on [l, u].
func increasing(f Func, l, u float64) (lo, hi float64) {
	lo, _ = f.Eval(l)
	hi, _ = f.Eval(u)
	return lo - loose*(1+math.Abs(lo)), hi + loose*(1+math.Abs(hi))
}

// Atan is the inverse tangent.
type Atan struct{}

// Name implements [Func].
func (Atan) Name() string { return "atan" }

// Eval implements [Func].
func (Atan) Eval(z float64) (value, slope float64) { return math.Atan(z), 1 / (1 + z*z) }

func (Atan) curvature(z float64) float64 { return -2 * z / (1 + z*z) / (1 + z*z) }

func (Atan) joint(z float64) float64 { return after(z, 0) }

// Range implements [Func].
func (f Atan) Range(l, u float64) (lo, hi float64) { return increasing(f, l, u) }

// Relax implements [Func].
func (f Atan) Relax(l, u float64) Relaxation { return relaxArcs(f, l, u) }

// Asinh is the inverse hyperbolic sine.
type Asinh struct{}

// Name implements [Func].
func (Asinh) Name() string { return "asinh" }

// Eval implements [Func].
func (Asinh) Eval(z float64) (value, slope float64) { return math.Asinh(z), 1 / math.Hypot(1, z) }

func (Asinh) curvature(z float64) float64 { return -z / math.Hypot(1, z) / (1 + z*z) }

func (Asinh) joint(z float64) float64 { return after(z, 0) }

// Range implements [Func].
func (f Asinh) Range(l, u float64) (lo, hi float64) { return increasing(f, l, u) }

// Relax implements [Func].
func (f Asinh) Relax(l, u float64) Relaxation { return relaxArcs(f, l, u) }

// Asin is the inverse sine.
type Asin struct{}

// Name implements [Func].
func (Asin) Name() string { return "asin" }

// Eval implements [Func].
func (Asin) Eval(z float64) (value, slope float64) {
	cos := math.Sqrt((1 - z) * (1 + z))
	return math.Atan2(z, cos), 1 / cos
}

func (Asin) curvature(z float64) float64 { return z * math.Pow((1-z)*(1+z), -1.5) }

func (Asin) joint(z float64) float64 { return after(z, 0) }

// steepAsin is where the slope becomes too great for lines.
const steepAsin = 1 - 1e-9

// Defined implements [Partial].
func (Asin) Defined(l, u float64) bool { return -1 <= l && u <= 1 }

// Range implements [Func].
func (f Asin) Range(l, u float64) (lo, hi float64) {
	if !f.Defined(l, u) {
		return math.Inf(-1), math.Inf(1)
	}
	return increasing(f, l, u)
}

// Relax implements [Func].
func (f Asin) Relax(l, u float64) Relaxation {
	if !f.Defined(l, u) || reachOf(l, u) > steepAsin {
		return level(f.Range(l, u))
	}
	return relaxArcs(f, l, u)
}
