package inputset

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Lanes puts questions to a set for many vectors at once, laid out as [input][lane]. The box is answered by the
// kernels, a lattice for all lanes together, a ball from tables that they share, and any other shape lane by lane.
// The zero value is ready, for one goroutine.
type Lanes[T kernel.Float] struct {
	set            Set
	kernels        *kernel.Set[T]
	centre, radius []T
	overBox        []T       // the bounds of the last AddLeast, before the shape raised them
	lane           []float64 // one vector
	menu           menu[T]   // if the shape is a lattice
	listed         bool      // it is
	round          round[T]  // if the shape is a ball
}

// Load makes s the set to ask. Call it again after the box has changed.
func (l *Lanes[T]) Load(s Set) {
	l.set = s
	if s.FillsBox() {
		l.set.Shape = nil
	}
	l.kernels = kernel.Active[T]()
	l.centre = kernel.Resize(l.centre, len(s.Lo))
	l.radius = kernel.Resize(l.radius, len(s.Lo))
	for i, lo := range s.Lo {
		centre, radius := roundoff.Ball(lo, s.Hi[i])
		l.centre[i], l.radius[i] = T(centre), T(radius)
	}
	lattice, isLattice := l.set.Shape.(*Lattice)
	l.listed = isLattice
	if isLattice {
		l.menu.load(lattice, s, l.centre, l.radius)
	}
	if ball, isBall := l.set.Shape.(*Ball); isBall {
		l.round.load(ball, s)
		if l.round.covers {
			l.set.Shape = nil
		}
	}
}

// AddLeast adds to each lane's bound the least value of a·x over the set. The caller must allow for the rounding
// of one sum over the box, as a net's slack does; a shape needs no more.
func (l *Lanes[T]) AddLeast(bounds, a []T, width int) {
	if l.set.Shape == nil {
		l.kernels.Collect(a, bounds, l.centre, l.radius, width)
		return
	}
	l.overBox = append(l.overBox[:0], bounds...)
	l.kernels.Collect(a, l.overBox, l.centre, l.radius, width)
	if l.listed {
		l.menu.addLeast(l.kernels, bounds, a, width)
		return
	}
	if l.IsRound() {
		l.addLeastInBall(bounds, a, width)
		return
	}
	for lane, box := range l.overBox[:width] {
		bounds[lane] = raised(box, float64(bounds[lane]), l.set.Shape.Least(l.set, l.read(a, lane, width)))
	}
}

// raised returns the better of a bound over the box and the sum of two parts of one over the set.
func raised[T kernel.Float](box T, before, least float64) T {
	if bound := T(before + least - (math.Abs(before)+math.Abs(least))*roundoff.Ops4); bound > box {
		return bound
	}
	return box
}

// OverBox returns what the bounds of the last AddLeast would be over the whole box. The objective rises from
// there by |a_i| for each unit that input i moves from the box's lowest corner, which is what clipping needs.
func (l *Lanes[T]) OverBox(bounds []T) []T {
	if l.set.Shape == nil {
		return bounds
	}
	return l.overBox
}

// Minimise replaces each lane's coefficients by a point of the set at which a·x is about least.
func (l *Lanes[T]) Minimise(a []T, width int) {
	if l.set.Shape == nil {
		l.kernels.Corner(a, l.centre, l.radius, width)
		return
	}
	if l.listed {
		l.menu.minimise(l.kernels, a, width)
		return
	}
	if l.IsRound() {
		l.round.minimise(a, width)
		return
	}
	l.update(a, width, l.set.Shape.Minimise)
}

// Project moves each lane's point, which is in the box, into the set.
func (l *Lanes[T]) Project(x []T, width int) {
	if l.IsRound() {
		l.projectIntoBall(x, width)
	} else if l.set.Shape != nil {
		l.update(x, width, l.set.Shape.Project)
	}
}

func (l *Lanes[T]) update(cells []T, width int, change func(Set, []float64)) {
	for lane := range width {
		change(l.set, l.read(cells, lane, width))
		for i, v := range l.lane {
			cells[i*width+lane] = T(v)
		}
	}
}

func (l *Lanes[T]) read(cells []T, lane, width int) []float64 {
	l.lane = l.lane[:0]
	for i := range l.set.Lo {
		l.lane = append(l.lane, float64(cells[i*width+lane]))
	}
	return l.lane
}
