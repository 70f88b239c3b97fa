package relax

import "github.com/lodestar-verifier/lodestar/internal/compute/roundoff"

// ReLU is max(z, 0).
type ReLU struct{}

// Name implements [Func].
func (ReLU) Name() string { return "relu" }

// Eval implements [Func].
func (ReLU) Eval(z float64) (value, slope float64) {
	if z <= 0 {
		return 0, 0
	}
	return z, 1
}

// Range implements [Func]. It is exact.
func (ReLU) Range(l, u float64) (lo, hi float64) { return max(l, 0), max(u, 0) }

// Relax implements [Func]. Across zero the lower lines are α·z, starting from the one that leaves
// the least area, and the upper line is the chord.
func (ReLU) Relax(l, u float64) Relaxation {
	switch {
	case u <= 0:
		return Relaxation{}
	case l >= 0:
		return Relaxation{Pencil{Slope: 1}, Pencil{Slope: 1}}
	}
	chord := Chord(l, u)
	return Relaxation{Pencil{DSlope: 1, Start: LeastArea(l, u)}, Pencil{Slope: chord.Slope, Intercept: chord.Intercept}}
}

// Chord returns the line above ReLU on l < 0 < u.
func Chord(l, u float64) Line {
	s := u / (u - l)
	// Whatever s rounded to, a line above both ends of a convex function is above all of it.
	return Line{s, max(-s*l, (1-s)*u)*(1+roundoff.Ops4) + roundoff.Tiny}
}

// LeastArea returns the lower slope, 0 or 1, that leaves the least area under ReLU on l < 0 < u.
func LeastArea(l, u float64) float64 {
	if u >= -l {
		return 1
	}
	return 0
}

// Breakpoint implements [Piecewise].
func (ReLU) Breakpoint(in Interval) (Break, bool) { return Break{}, in.Lo < 0 && in.Hi > 0 }

// Within implements [Piecewise].
func (f ReLU) Within(Interval) Func { return f }
