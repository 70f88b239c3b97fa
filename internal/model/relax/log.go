package relax

import "math"

// Log is the natural logarithm.
type Log struct{}

// Name implements [Func].
func (Log) Name() string { return "log" }

// Eval implements [Func].
func (Log) Eval(z float64) (value, slope float64) { return math.Log(z), 1 / z }

func (Log) curvature(z float64) float64 { return -1 / (z * z) }

func (Log) joint(float64) float64 { return math.Inf(1) }

// Defined implements [Partial].
func (Log) Defined(l, _ float64) bool { return l > tiny }

// Range implements [Func].
func (f Log) Range(l, u float64) (lo, hi float64) {
	if !f.Defined(l, u) {
		return math.Inf(-1), math.Inf(1)
	}
	return below(math.Log(l)), above(math.Log(u))
}

// Relax implements [Func].
func (f Log) Relax(l, u float64) Relaxation {
	if !f.Defined(l, u) {
		return level(f.Range(l, u))
	}
	return relaxArcs(f, l, u)
}
