package relax

import "math"

// Tan is the tangent.
type Tan struct{}

// Name implements [Func].
func (Tan) Name() string { return "tan" }

// Eval implements [Func].
func (Tan) Eval(z float64) (value, slope float64) {
	t := math.Tan(z)
	return t, 1 + t*t
}

func (Tan) curvature(z float64) float64 {
	t := math.Tan(z)
	return 2 * t * (1 + t*t)
}

func (Tan) joint(z float64) float64 { return Wave{}.joint(z) }

// Beyond these limits the rounding of an argument could hide a pole, or matter beside it.
const (
	farthestTan = 1e3
	poleMargin  = 1e-3
)

// Defined implements [Partial].
func (Tan) Defined(l, u float64) bool {
	centre := math.Round(l/math.Pi) * math.Pi
	return reachOf(l, u) < farthestTan && reachOf(l-centre, u-centre) < math.Pi/2-poleMargin
}

// Range implements [Func].
func (f Tan) Range(l, u float64) (lo, hi float64) {
	if !f.Defined(l, u) {
		return math.Inf(-1), math.Inf(1)
	}
	return increasing(f, l, u)
}

// Relax implements [Func].
func (f Tan) Relax(l, u float64) Relaxation {
	if !f.Defined(l, u) {
		return level(f.Range(l, u))
	}
	return relaxArcs(f, l, u)
}
