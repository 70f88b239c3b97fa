package inputset

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// A Ball is the [Shape] in which Σ |(x − Centre) / Axes|ᵖ ≤ 1, for p = 1 or 2. An input whose axis is zero is not
// in that sum, and is free.
type Ball struct {
	Euclidean    bool // p is 2
	Centre, Axes []float64

	least []float64 // that each input adds to the sum, in the question's box; nil for zeros
	spent float64   // the sum of those
}

// Power returns |u|ᵖ.
func (b *Ball) Power(u float64) float64 {
	if b.Euclidean {
		return u * u
	}
	return math.Abs(u)
}

// Root is the inverse of Power.
func (b *Ball) Root(sum float64) float64 {
	if b.Euclidean {
		return math.Sqrt(sum)
	}
	return sum
}

// Box returns one that encloses the ball. A free input has infinite ends.
func (b *Ball) Box() (lo, hi []float64) {
	lo, hi = make([]float64, len(b.Axes)), make([]float64, len(b.Axes))
	for i, axis := range b.Axes {
		if axis == 0 {
			axis = math.Inf(1)
		}
		lo[i] = math.Nextafter(b.Centre[i]-axis, math.Inf(-1))
		hi[i] = math.Nextafter(b.Centre[i]+axis, math.Inf(1))
	}
	return lo, hi
}

// Within returns the ball of a question that has the given box over all inputs, and reports whether the two may meet.
func (b *Ball) Within(lo, hi []float64) (within *Ball, meets bool) {
	within = &Ball{Euclidean: b.Euclidean, Centre: b.Centre, Axes: b.Axes}
	for i, axis := range b.Axes {
		if _, offset := b.anchor(i, lo[i], hi[i]); axis > 0 && offset > 0 {
			if within.least == nil {
				within.least = make([]float64, len(b.Axes))
			}
			within.least[i] = b.Power(offset)
			within.spent += within.least[i]
		}
	}
	return within, !(within.spent > 1+b.sumError())
}

// sumError bounds the rounding of the sums that tell how much of the ball a box uses up.
func (b *Ball) sumError() float64 { return float64(len(b.Axes)+4) * roundoff.Ops4 }

// anchor returns the point of an interval of input i that is nearest to the centre, and at most its distance in axes.
func (b *Ball) anchor(i int, lo, hi float64) (anchor, offset float64) {
	switch anchor = b.Centre[i]; {
	case anchor < lo:
		anchor = lo
	case anchor > hi:
		anchor = hi
	default:
		return anchor, 0
	}
	return anchor, math.Abs(anchor-b.Centre[i]) / b.Axes[i] * (1 - roundoff.Ops4)
}

// Centre returns a point in the middle of s: that of its box, but as near to the centre of a ball as the box allows.
func (s Set) Centre() []float64 {
	b, isBall := s.Shape.(*Ball)
	x := make([]float64, len(s.Lo))
	for i, lo := range s.Lo {
		x[i] = lo/2 + s.Hi[i]/2
		if isBall && b.Axes[s.Origin[i].Index] > 0 {
			x[i], _ = b.anchor(int(s.Origin[i].Index), lo, s.Hi[i])
		}
	}
	return x
}

// IsRound reports whether the shape of s is a ball.
func (s Set) IsRound() bool {
	_, isBall := s.Shape.(*Ball)
	return isBall
}

// Least implements [Shape].
func (b *Ball) Least(s Set, a []float64) float64 {
	var r round[float64]
	r.load(b, s)
	r.solve(inFirstLane(a))
	sum, size := r.gain(0), 0.0
	if r.empty {
		return sum
	}
	for i, c := range a {
		sum += c*r.centre[i] - math.Abs(c)*r.radius[i]
		size += math.Abs(c) * max(-s.Lo[i], s.Hi[i])
	}
	return sum - float64(len(a)+4)*roundoff.Ops2*(size+math.Abs(sum)) - roundoff.Underflow
}

// Minimise implements [Shape].
func (b *Ball) Minimise(s Set, a []float64) {
	var r round[float64]
	r.load(b, s)
	cells, width := inFirstLane(a)
	r.minimise(cells, width)
	for i := range a {
		a[i] = cells[i*width]
	}
}

func inFirstLane(a []float64) (cells []float64, width int) {
	width = kernel.Width[float64](1)
	cells = kernel.Zeros(cells, len(a)*width)
	for i, v := range a {
		cells[i*width] = v
	}
	return cells, width
}

// Project implements [Shape]. It moves x straight towards [Set.Centre].
func (b *Ball) Project(s Set, x []float64) {
	var r round[float64]
	r.load(b, s)
	r.project(x, 1)
}

// Narrow implements [Shape]. It leaves the box as it is, since a certificate has no step for that: where the box
// misses the ball, every bound over the set is vast.
func (*Ball) Narrow(Set) bool { return true }

// FillsBox implements [Shape].
func (*Ball) FillsBox() bool { return false }

// Spacing implements [Shape].
func (*Ball) Spacing(graph.Neuron) float64 { return 0 }

// outside is the share of the box by which a point must be outside a ball, for a plane to be worth putting between.
const outside = 1e-7

// Separate returns a plane a·y ≥ least that holds in all of s and not at x, if s has a ball that x is outside of.
// Otherwise a is nil.
func (s Set) Separate(x []float64) (a []float64, least float64) {
	b, isBall := s.Shape.(*Ball)
	if !isBall {
		return nil, 0
	}
	a = append(a, x...)
	b.Project(s, a)
	var atX, span float64
	for i, input := range s.Origin {
		centre, axis := b.Centre[input.Index], b.Axes[input.Index]
		switch {
		case axis == 0 || a[i] == centre:
			a[i] = 0
		case b.Euclidean:
			a[i] = (centre - a[i]) / axis / axis
		default:
			a[i] = math.Copysign(1/axis, centre-a[i])
		}
		atX += a[i] * x[i]
		span += math.Abs(a[i]) * (s.Hi[i] - s.Lo[i])
	}
	least = b.Least(s, a)
	if !(least-atX > outside*span) {
		return nil, 0
	}
	return a, least
}
