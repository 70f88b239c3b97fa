package proof

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A stepped function is constant on each of its plateaus: a jump at zero, or stairs that round to whole numbers.
type stepped struct {
	jump     *[3]float64 // the values below zero, at it and above it; nil for stairs
	rounding relax.Rounding
	values   interval // to which stairs keep
	grain    float64  // of every argument, or 0
}

// highestStair is as far as the ends of plateaus are certainly exact.
const highestStair = 0x1p50

func (*stepped) defined(interval) bool { return true }

func (f *stepped) slopes(z interval) interval {
	if h := f.span(stretch{interval: z}); h.lo == h.hi {
		return interval{}
	}
	return everything
}

func (f *stepped) span(z stretch) interval {
	values := interval{math.Inf(1), math.Inf(-1)}
	f.plateaus(z, func(_, value interval) {
		values = interval{min(values.lo, value.lo), max(values.hi, value.hi)}
	})
	return values
}

func (f *stepped) least(a, lambda float64, z stretch) float64 {
	bound := math.MaxFloat64
	f.plateaus(z, func(on, value interval) {
		bound = min(bound, sumFloor(least(a, value), least(-lambda, on)))
	})
	return bound
}

// plateaus visits rectangles whose convex hull holds the graph of f on a stretch.
func (f *stepped) plateaus(z stretch, visit func(on, value interval)) {
	z.grain = max(z.grain, f.grain)
	if multiples := z.onGrain(); !multiples.empty() {
		z = multiples
	} else {
		z.grain = 0
	}
	if f.jump != nil {
		for i, side := range [...]stretch{
			{interval: interval{math.Inf(-1), -z.grain}, openHi: z.grain == 0},
			{},
			{interval: interval{z.grain, math.Inf(1)}, openLo: z.grain == 0},
		} {
			if part := z.within(side); !part.empty() {
				visit(part.interval, interval{f.jump[i], f.jump[i]})
			}
		}
		return
	}
	first, last := f.stairAt(z.lo), f.stairAt(z.hi)
	if math.Abs(first) < highestStair && first < last && z.within(f.stair(first)).empty() {
		first++
	}
	if math.Abs(last) < highestStair && first < last && z.within(f.stair(last)).empty() {
		last--
	}
	if !(max(-first, last) < highestStair) {
		visit(z.interval, interval{first, last})
		return
	}
	// The corners of all other stairs lie in line with those of these. The one at zero may be longer.
	for _, k := range [...]float64{first, first + 1, -1, 0, 1, last - 1, last} {
		if part := z.within(f.stair(k)); first <= k && k <= last && !part.empty() {
			visit(part.interval, interval{k, k})
		}
	}
}

// onGrain moves the ends of z inward, to multiples of its grain.
func (z stretch) onGrain() stretch {
	inward := func(end float64, open bool) (float64, bool) {
		if !(math.Abs(end) < highestStair*z.grain) {
			return end, open
		}
		multiple := math.Ceil(end/z.grain) * z.grain
		if multiple < end || multiple == end && open { // the first if the quotient has underflowed
			multiple += z.grain
		}
		return multiple, false
	}
	z.lo, z.openLo = inward(z.lo, z.openLo)
	z.hi, z.openHi = inward(-z.hi, z.openHi)
	z.hi = -z.hi
	return z
}

// stairAt returns the value of stairs.
func (f *stepped) stairAt(z float64) float64 {
	switch f.rounding {
	case relax.Nearest:
		return f.values.nearest(math.RoundToEven(z))
	case relax.Down:
		return f.values.nearest(math.Floor(z))
	case relax.Up:
		return f.values.nearest(math.Ceil(z))
	}
	return f.values.nearest(math.Trunc(z))
}

// stair returns where stairs have the value k.
func (f *stepped) stair(k float64) stretch {
	on := interval{k - 1, k + 1}
	switch {
	case f.rounding == relax.Nearest:
		on = interval{k - 0.5, k + 0.5}
	case f.rounding == relax.Down || f.rounding == relax.TowardZero && k > 0:
		on.lo = k
	case f.rounding == relax.Up || k < 0:
		on.hi = k
	}
	if k == f.values.lo {
		on.lo = math.Inf(-1)
	}
	if k == f.values.hi {
		on.hi = math.Inf(1)
	}
	return stretch{interval: on, openLo: f.stairAt(on.lo) != k, openHi: f.stairAt(on.hi) != k}
}
