// Package inputset describes the inputs that a question is about: a box, and a [Shape] that may narrow it.
//
// Splitting and clipping change only the box. Every set lies within its box, so a method that knows only of the
// box still proves true bounds; one that asks the set proves tighter ones, and proposes points that lie in it.
//
// A linear function is bounded over a ball and its box together by duality. For any λ ≥ 0, every point of the ball
// has a·x ≥ a·x + λ·(Σ cost − 1), where an input's cost is its share of the radius, or the square of that. The right
// side is least where each input is at its own best place in the box. So any λ gives a true bound, and each SIMD lane
// searches for its best.
package inputset

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// A Set is the points of a box that its shape allows. It is a view, which owns none of its slices.
type Set struct {
	Lo, Hi []float64      // the enclosing box
	Origin []graph.Neuron // which input of the faithful graph each side is
	Shape  Shape          // nil for the whole box
}

// A Shape is a condition on the inputs of the faithful graph, such as a ball or a lattice. It is immutable, and
// serves every part of its question: a set may have a smaller box than the question, and may lack some of the
// inputs, which then take any values that the question allows.
type Shape interface {
	// Least is the support function: a lower bound on a·x over s that holds in real arithmetic.
	Least(s Set, a []float64) float64
	// Minimise replaces a by a point of s at which a·x is about least.
	Minimise(s Set, a []float64)
	// Project moves x, which is in the box, to a point nearby of s, or of its convex hull.
	Project(s Set, x []float64)
	// Narrow shrinks the box of s without losing a point of s, and reports false if there is none.
	Narrow(s Set) bool
	// FillsBox reports whether the convex hull of a set is its narrowed box, so that the box can answer for it.
	FillsBox() bool
	// Spacing returns the power of two that an input is a multiple of, or 0 if it may be any real number.
	Spacing(input graph.Neuron) float64
}

// Spacing is that of [Shape], for side i.
func (s Set) Spacing(i int) float64 {
	if s.Shape == nil {
		return 0
	}
	return s.Shape.Spacing(s.Origin[i])
}

// Narrow is that of [Shape].
func (s Set) Narrow() bool { return s.Shape == nil || s.Shape.Narrow(s) }

// FillsBox is that of [Shape].
func (s Set) FillsBox() bool { return s.Shape == nil || s.Shape.FillsBox() }

// Fixed reports whether side i is no wider than the rounding of one number to a float32.
func (s Set) Fixed(i int) bool { return s.Hi[i]-s.Lo[i] <= float32Step*max(-s.Lo[i], s.Hi[i]) }

// float32Step is the most that neighbouring float32 differ by, as a share of their size.
const float32Step = 0x1p-23

// Snap narrows an interval of side i to the points of its lattice. If there is none, the ends cross.
func (s Set) Snap(i int, lo, hi float64) (first, last float64) {
	spacing := s.Spacing(i)
	if spacing == 0 {
		return lo, hi
	}
	return -floorTo(-lo, spacing), floorTo(hi, spacing)
}

// Split divides side i at a point. The values up to below and those from above together cover it.
func (s Set) Split(i int, at float64) (below, above float64) {
	spacing := s.Spacing(i)
	if spacing == 0 {
		return at, at
	}
	below = floorTo(at, spacing)
	if next := below + spacing; next-below == spacing {
		return below, next
	}
	return below, below // the next point is no float64
}

// Middle returns where to halve side i, and whether both halves would be smaller than the whole.
func (s Set) Middle(i int) (at float64, divides bool) {
	at = s.Lo[i]/2 + s.Hi[i]/2
	below, above := s.Split(i, at)
	return at, s.Lo[i] < above && below < s.Hi[i]
}

// floorTo returns the greatest multiple of spacing that is at most x. It is exact.
func floorTo(x, spacing float64) float64 {
	if math.IsInf(x, 0) {
		return x
	}
	rest := math.Mod(x, spacing)
	if rest < 0 {
		return x - rest - spacing
	}
	return x - rest
}
