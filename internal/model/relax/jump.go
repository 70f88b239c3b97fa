package relax

import "math"

// A Jump has one value for each sign of its argument. Sign and the comparisons are jumps. Its values are −1, 0 or 1.
type Jump struct {
	Below, At, Above float64
	Grain            Grain
}

// Name implements [Func].
func (Jump) Name() string { return "jump" }

// Value returns f(z).
func (f Jump) Value(z float64) float64 {
	switch {
	case z < 0:
		return f.Below
	case z > 0:
		return f.Above
	}
	return f.At
}

// Eval implements [Func].
func (f Jump) Eval(z float64) (value, slope float64) { return f.Value(f.Grain.nearest(z)), 0 }

// Rise returns by how much f changes as its argument moves to the right, from z past zero or from zero to z.
// Spread over a width round zero, that is the gradient that an attack follows.
func (f Jump) Rise(z float64) float64 {
	switch {
	case f.Below != f.Above:
		return f.Above - f.Below
	case z < 0:
		return f.At - f.Below
	}
	return f.Above - f.At
}

// Range implements [Func]. It is exact.
func (f Jump) Range(l, u float64) (lo, hi float64) { return rangeOf(f, Interval{Lo: l, Hi: u}) }

// Relax implements [Func].
func (f Jump) Relax(l, u float64) Relaxation { return hullOf(f, Interval{Lo: l, Hi: u}) }

// Breakpoint implements [Piecewise].
func (f Jump) Breakpoint(in Interval) (Break, bool) { return breakpointOf(f, in) }

// Within implements [Piecewise].
func (f Jump) Within(in Interval) Func { return confined{f, in} }

// Plateau implements [Stepped].
func (f Jump) Plateau(z float64) (in Interval, value float64) {
	value = f.Value(z)
	joined := f.At == value
	in = Interval{OpenLo: !joined, OpenHi: !joined}
	if z < 0 || joined && f.Below == value {
		in.Lo, in.OpenLo = math.Inf(-1), false
	}
	if z > 0 || joined && f.Above == value {
		in.Hi, in.OpenHi = math.Inf(1), false
	}
	return in, value
}

// OnGrain implements [Stepped].
func (f Jump) OnGrain(g Grain) Stepped {
	f.Grain = max(f.Grain, g)
	return f
}

func (f Jump) grain() Grain { return f.Grain }

func (f Jump) extremes(first, last float64) (lo, hi float64) {
	a, b := f.Value(first), f.Value(last)
	if first < 0 && last > 0 {
		return min(a, b, f.At), max(a, b, f.At)
	}
	return min(a, b), max(a, b)
}

func (f Jump) corners(s stretch) (o outline) {
	if s.first < 0 {
		o.addPlateau(s.l, max(s.l, min(s.u, -float64(f.Grain))), f.Below)
	}
	if s.first <= 0 && s.last >= 0 {
		o.addPlateau(0, 0, f.At)
	}
	if s.last > 0 {
		o.addPlateau(min(s.u, max(s.l, float64(f.Grain))), s.u, f.Above)
	}
	return o
}

func (f Jump) divide(first, _ float64) (Break, bool) {
	plateau, _ := f.Plateau(first)
	return endOf(plateau), true
}
