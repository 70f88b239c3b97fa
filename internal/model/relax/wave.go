package relax

import "math"

// A Wave is the sine or the cosine.
type Wave struct{ Cosine bool }

// Name implements [Func].
func (f Wave) Name() string {
	if f.Cosine {
		return "cos"
	}
	return "sin"
}

// Eval implements [Func].
func (f Wave) Eval(z float64) (value, slope float64) {
	sin, cos := math.Sincos(z)
	if f.Cosine {
		return cos, -sin
	}
	return sin, cos
}

func (f Wave) curvature(z float64) float64 {
	value, _ := f.Eval(z)
	return -value
}

func (f Wave) joint(z float64) float64 {
	phase := 0.0
	if f.Cosine {
		phase = 0.5
	}
	k := math.Floor(z/math.Pi-phase) + phase
	return after(z, k*math.Pi, (k+1)*math.Pi, (k+2)*math.Pi)
}

// wholeWave reports whether [l, u] holds a whole period, or lies too far out to place the joints.
func wholeWave(l, u float64) bool { return !(u-l < 2*math.Pi && reachOf(l, u) < 1e7) }

// Range implements [Func].
func (f Wave) Range(l, u float64) (lo, hi float64) {
	if wholeWave(l, u) {
		return -1, 1
	}
	return rangeOfArcs(f, l, u, -1, 1)
}

// Relax implements [Func].
func (f Wave) Relax(l, u float64) Relaxation {
	if wholeWave(l, u) {
		return level(-1, 1)
	}
	return relaxArcs(f, l, u)
}
