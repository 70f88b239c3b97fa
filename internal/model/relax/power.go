package relax

import (
	"fmt"
	"math"
)

// MaxExponent limits the magnitude of a [Power]'s exponent, so that its rounding stays small.
const MaxExponent = 64

// A Power is z^Exponent. A fractional power is undefined below zero, and a negative one at zero.
type Power struct{ Exponent float64 }

// Name implements [Func].
func (f Power) Name() string { return fmt.Sprintf("power(%v)", f.Exponent) }

// pow is math.Pow, which on some processors mishandles subnormal numbers.
func pow(z, p float64) float64 {
	if z > 0 && z < tiny {
		const lift = 0x1p100
		return math.Pow(z*lift, p) * math.Pow(1/lift, p)
	}
	return math.Pow(z, p)
}

// Eval implements [Func].
func (f Power) Eval(z float64) (value, slope float64) {
	return pow(z, f.Exponent), f.Exponent * pow(z, f.Exponent-1)
}

func (f Power) curvature(z float64) float64 {
	return f.Exponent * (f.Exponent - 1) * pow(z, f.Exponent-2)
}

func (Power) joint(z float64) float64 { return after(z, 0) }

// Defined implements [Partial].
func (f Power) Defined(l, u float64) bool {
	whole := f.Exponent == math.Trunc(f.Exponent)
	if f.Exponent < 0 {
		return l > tiny || whole && u < -tiny
	}
	return whole || l >= 0
}

// Range implements [Func]. A power is monotone on each side of zero.
func (f Power) Range(l, u float64) (lo, hi float64) {
	if !f.Defined(l, u) {
		return math.Inf(-1), math.Inf(1)
	}
	a := pow(l, f.Exponent)
	b := pow(u, f.Exponent)
	c := pow(min(max(l, 0), u), f.Exponent)
	lo, hi = min(a, b, c, math.MaxFloat64), max(a, b, c, -math.MaxFloat64)
	lo, hi = lo-math.Abs(lo)*loose-tiny, hi+math.Abs(hi)*loose+tiny
	if l >= 0 || math.Mod(f.Exponent, 2) == 0 {
		lo = max(lo, 0)
	}
	return lo, hi
}

// Relax implements [Func].
func (f Power) Relax(l, u float64) Relaxation {
	if lo, hi := f.Range(l, u); !(hi-lo <= math.MaxFloat64) {
		return level(lo, hi)
	}
	return relaxArcs(f, l, u)
}
