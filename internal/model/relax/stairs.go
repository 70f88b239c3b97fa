package relax

import "math"

// A Rounding is a way to turn a number into a whole one.
type Rounding uint8

// The roundings.
const (
	Nearest Rounding = iota // a tie goes to the even number
	Down
	Up
	TowardZero
)

// Stairs rounds its argument to a whole number, and keeps that from Min to Max, which are whole or infinite.
type Stairs struct {
	Rounding Rounding
	Min, Max float64
	Grain    Grain
	// Apart tells that each neuron's argument moves on its own, as the inputs of a box do. The level lines are then
	// exact, so a relaxation starts from them.
	Apart bool
}

// highestStair is the value beyond which stairs are neither split nor given slanted lines. Up to it, the ends of
// each plateau are exact.
const highestStair = 0x1p40

// Name implements [Func].
func (Stairs) Name() string { return "stairs" }

// Value returns f(z).
func (f Stairs) Value(z float64) float64 {
	switch f.Rounding {
	case Nearest:
		z = math.RoundToEven(z)
	case Down:
		z = math.Floor(z)
	case Up:
		z = math.Ceil(z)
	default:
		z = math.Trunc(z)
	}
	if z < f.Min {
		return f.Min
	}
	if z > f.Max {
		return f.Max
	}
	return z
}

// Eval implements [Func]. The slope is that of the ramp under the stairs: the straight-through estimator of
// Bengio et al. (2013).
func (f Stairs) Eval(z float64) (value, slope float64) {
	if f.Min < z && z < f.Max {
		slope = 1
	}
	return f.Value(f.Grain.nearest(z)), slope
}

// Range implements [Func]. It is exact.
func (f Stairs) Range(l, u float64) (lo, hi float64) { return rangeOf(f, Interval{Lo: l, Hi: u}) }

// Relax implements [Func].
func (f Stairs) Relax(l, u float64) Relaxation { return hullOf(f, Interval{Lo: l, Hi: u}) }

// Breakpoint implements [Piecewise].
func (f Stairs) Breakpoint(in Interval) (Break, bool) { return breakpointOf(f, in) }

// Within implements [Piecewise].
func (f Stairs) Within(in Interval) Func { return confined{f, in} }

// Plateau implements [Stepped]. Beyond ±2⁴⁰ it returns z alone.
func (f Stairs) Plateau(z float64) (in Interval, value float64) {
	value = f.Value(z)
	if !(math.Abs(value) <= highestStair) {
		return Interval{Lo: z, Hi: z}, value
	}
	return f.stair(value), value
}

// stair returns the arguments at which the value is k.
func (f Stairs) stair(k float64) (in Interval) {
	switch {
	case f.Rounding == Nearest:
		odd := int64(k)&1 != 0
		in = Interval{k - 0.5, k + 0.5, odd, odd}
	case f.Rounding == Down || f.Rounding == TowardZero && k > 0:
		in = Interval{k, k + 1, false, true}
	case f.Rounding == Up || k < 0:
		in = Interval{k - 1, k, true, false}
	default:
		in = Interval{-1, 1, true, true}
	}
	if k == f.Min {
		in.Lo, in.OpenLo = math.Inf(-1), false
	}
	if k == f.Max {
		in.Hi, in.OpenHi = math.Inf(1), false
	}
	return in
}

// OnGrain implements [Stepped].
func (f Stairs) OnGrain(g Grain) Stepped {
	f.Grain = max(f.Grain, g)
	return f
}

func (f Stairs) grain() Grain { return f.Grain }

func (f Stairs) extremes(first, last float64) (lo, hi float64) { return f.Value(first), f.Value(last) }

// corners leaves out the stairs whose corners lie in line with those of others.
func (f Stairs) corners(s stretch) (o outline) {
	lo, hi := f.extremes(s.first, s.last)
	for k := lo; k <= hi; {
		in := f.stair(k)
		o.addPlateau(max(in.Lo, s.l), min(in.Hi, s.u), k)
		next := max(k+1, hi-1)
		if f.Rounding == TowardZero && k < 1 { // the stair at zero is twice as long
			next = min(next, max(k+1, -1))
		}
		if k == lo {
			next = k + 1
		}
		k = next
	}
	return o
}

// divide splits first where a long end meets the stairs, as a ReLU is split at zero, and otherwise in the middle.
func (f Stairs) divide(first, last float64) (Break, bool) {
	lo, hi := f.extremes(first, last)
	k := math.Floor(lo/2 + hi/2)
	under, over := lo-first, last-hi
	if max(under, over) > 1 {
		k = hi - 1
		if under > over {
			k = lo
		}
	}
	k = min(max(k, -highestStair), highestStair-1)
	return endOf(f.stair(k)), lo <= k && k < hi
}
