package relax

import "math"

// HardSwish is z·min(max(z/6 + 1/2, 0), 1).
type HardSwish struct{}

// Name implements [Func].
func (HardSwish) Name() string { return "hardswish" }

// Eval implements [Func].
func (HardSwish) Eval(z float64) (value, slope float64) {
	switch {
	case z <= -3:
		return 0, 0
	case z >= 3:
		return z, 1
	}
	return z * (z + 3) / 6, z/3 + 0.5
}

func (HardSwish) curvature(z float64) float64 {
	if math.Abs(z) >= 3 {
		return 0
	}
	return 1.0 / 3
}

func (HardSwish) joint(z float64) float64 { return after(z, -3, 3) }

// Range implements [Func].
func (f HardSwish) Range(l, u float64) (lo, hi float64) {
	return rangeOfArcs(f, l, u, -0.375, max(u, 0))
}

// Relax implements [Func].
func (f HardSwish) Relax(l, u float64) Relaxation { return relaxArcs(f, l, u) }
