package relax

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// An Expansion encloses a function on an interval by its tangent at one point, At. For each z of the interval, with
// d = z − At, there are a k and an s with
//
//	f(z) = Value + Slope·d + k·d² ± Err,  Bend[0] ≤ k ≤ Bend[1]
//	f(z) = Value + s·d ± Err,             Secant[0] ≤ s ≤ Secant[1]
//
// Unlike two lines, it is exact at that point however wide the interval is.
type Expansion struct {
	At, Value, Slope float64
	Bend, Secant     [2]float64
	Reach            float64 // at least |d|, and positive
	Err              float64
}

// Expands reports whether [Expand] knows f.
func Expands(f Func) bool {
	_, _, known := derivativeLimits(f, 0)
	return known
}

// derivativeLimits bounds |f‴| and |f⁗| up to u, for the functions that are smooth everywhere.
func derivativeLimits(f Func, u float64) (third, fourth float64, known bool) {
	switch f.(type) {
	case Square:
		return 0, 0, true
	case Sigmoid:
		return 0.126, 0.128, true
	case Tanh:
		return 2.01, 4.1, true
	case Softplus:
		return 0.097, 0.126, true
	case Gelu, GeluTanh:
		return 0.8, 1.62, true
	case SiLU:
		return 0.31, 0.51, true
	case Erf:
		return 2.26, 4.41, true
	case Wave:
		return 1, 1, true
	case Exp:
		return above(math.Exp(u)), above(math.Exp(u)), true
	}
	return 0, 0, false
}

// The points at which Expand runs the function.
const (
	widestCell    = 0.35    // between two of them
	fewestCells   = 3       // on the longer side
	mostCells     = 16      // likewise
	shortestSide  = 0x1p-10 // nearer to the tangent's point, rounding would hide the bend
	farthestPoint = 1e6     // likewise
)

// Expand returns the expansion of f on [l, u] at the point of that interval that is nearest to a given one. It reports
// false if there is none.
//
// The bend and the secant are the divided differences f[at, at, z] and f[at, z]. Their second derivatives in z are
// those of f⁗/12 and f‴/3 at some point, so between two points they stay close to the line that joins their values.
func Expand(f Func, l, u, near float64) (Expansion, bool) {
	at := min(max(near, l), u)
	e := Expansion{At: at, Reach: max(above(max(at-l, u-at)), shortestSide)}
	third, fourth, known := derivativeLimits(f, u+e.Reach)
	if !known || !(l <= at && at <= u && reachOf(l, u) < farthestPoint) {
		return e, false
	}
	e.Value, e.Slope = f.Eval(at)
	valueErr, slopeErr := loose*(1+math.Abs(e.Value)), loose*(1+math.Abs(e.Slope))
	e.Err = valueErr + slopeErr*e.Reach
	e.Bend = [2]float64{math.Inf(1), math.Inf(-1)}
	e.Secant = e.Bend
	cell := max(min(widestCell, e.Reach/fewestCells), e.Reach/mostCells)
	for _, side := range [...]struct{ sign, length float64 }{{-1, at - l}, {1, u - at}} {
		length := max(above(side.length)+pad*math.Abs(at), cell/2)
		count := math.Ceil(length/cell + 0.5)
		step := side.sign * length / (count - 0.5)
		for i := 0.5; i < count; i++ {
			z := at + i*step
			value, _ := f.Eval(z)
			d := z - at
			secant := (value - e.Value) / d
			err := (valueErr + loose*(1+math.Abs(value))) / math.Abs(d)
			widen(&e.Secant, secant, err)
			widen(&e.Bend, (secant-e.Slope)/d, (err+slopeErr)/math.Abs(d))
		}
	}
	sag := cell * cell / 8 * 1.001
	e.Secant[0], e.Secant[1] = below(e.Secant[0]-sag*third/3), above(e.Secant[1]+sag*third/3)
	e.Bend[0], e.Bend[1] = below(e.Bend[0]-sag*fourth/12), above(e.Bend[1]+sag*fourth/12)
	return e, roundoff.Finite(e.Err, e.Secant[0], e.Secant[1], e.Bend[0], e.Bend[1])
}

// widen makes an interval hold a ball.
func widen(in *[2]float64, centre, radius float64) {
	in[0], in[1] = min(in[0], centre-radius), max(in[1], centre+radius)
}
