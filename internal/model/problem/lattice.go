package problem

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/property"
)

// Shape returns what narrows the box of p, or nil for nothing.
func (p *Problem) Shape() inputset.Shape {
	switch {
	case p.Lattice != nil:
		return p.Lattice
	case p.Ball != nil:
		return p.Ball
	}
	return nil
}

// InputSet returns the inputs that p is about. Its box must not be changed.
func (p *Problem) InputSet() inputset.Set { return inputset.Whole(p.Lo, p.Hi, p.Shape()) }

// fitLattice narrows the box of p, which it owns, to a lattice. It keeps what is still to be chosen there as
// p.Lattice, and reports false if no point is left.
func (p *Problem) fitLattice(l *inputset.Lattice) bool {
	p.Lattice = nil
	set := p.InputSet()
	if !l.Narrow(set) {
		return false
	}
	l = l.Within(set)
	open := false
	var pins []property.Formula
	for _, c := range l.Choices() {
		if len(c.Options) == 1 && c.Options[0].ID > 0 {
			pins = append(pins, p.discrete.pins[c.Options[0].ID]...)
		}
		open = open || len(c.Options) > 1
	}
	for i, input := range set.Origin {
		open = open || p.Lo[i] < p.Hi[i] && l.Spacing(input) > 0
	}
	if open {
		p.Lattice = l
	}
	return p.pin(pins)
}

// pin adds exact bounds to the box of p, and reports whether that leaves it inhabited.
func (p *Problem) pin(bounds []property.Formula) bool {
	tighter := slices.DeleteFunc(bounds, func(f property.Formula) bool {
		old := p.box[slotOf(p.Flat.Bound(f))]
		return old != property.True && p.Flat.Bound(old).Implies(p.Flat.Bound(f))
	})
	p.box = p.box.with(p.Flat, tighter)
	return !slices.ContainsFunc(tighter, func(f property.Formula) bool {
		return p.box.isEmpty(p.Flat, int(p.Flat.Bound(f).Var.Index))
	})
}

// within returns the part of p on a lattice, within a box that it takes over. That has no cases if it is empty.
func (p *Problem) within(l *inputset.Lattice, lo, hi []float64) *Problem {
	part := *p
	part.Lo, part.Hi = lo, hi
	part.Divided = true
	if !part.fitLattice(l) {
		part.Cases, part.Pending = nil, nil
	}
	part.roundInward()
	return &part
}

// Near returns the part of the region in which each choice takes the option nearest to an input x of p, and what
// x is there.
func (p *Problem) Near(x []float64) (*Problem, []float64) {
	if p.celling != nil {
		return p.celling.of.Near(p.celling.members(x))
	}
	if p.Lattice == nil || len(p.Lattice.Choices()) == 0 {
		return p, x
	}
	return p.within(p.Lattice.Nearest(p.InputSet(), x), slices.Clone(p.Lo), slices.Clone(p.Hi)), x
}

// Divide cuts the lattice of p in two, where x is farthest from it. The parts cover p, and the one that is
// nearer to x comes first. Dividing again and again ends, in parts that have no lattice.
func (p *Problem) Divide(x []float64) (parts []*Problem) {
	set, near := p.InputSet(), slices.Clone(x)
	p.Lattice.Round(set, near)
	side := -1
	var farthest, widest float64
	for i := range set.Origin {
		if !p.Lattice.Divides(set, i) {
			continue
		}
		distance, width := math.Abs(x[i]-near[i]), p.Hi[i]-p.Lo[i]
		if side < 0 || distance > farthest || distance == farthest && width > widest {
			side = i
			farthest, widest = distance, width
		}
	}
	if side < 0 {
		return p.divideOptions()
	}
	at, _ := set.Middle(side)
	lowerHi, upperLo := slices.Clone(p.Hi), slices.Clone(p.Lo)
	lowerHi[side], upperLo[side] = set.Split(side, at)
	parts = append(parts, p.within(p.Lattice, slices.Clone(p.Lo), lowerHi))
	parts = append(parts, p.within(p.Lattice, upperLo, slices.Clone(p.Hi)))
	if near[side] > at {
		slices.Reverse(parts)
	}
	return parts
}

// divideOptions is Divide where the values of the lattice are too close together for the box to part them.
// It returns nil if they are integers too large for a float64.
func (p *Problem) divideOptions() (parts []*Problem) {
	for k, c := range p.Lattice.Choices() {
		if len(c.Options) > 1 {
			for half := range slices.Chunk(c.Options, (len(c.Options)+1)/2) {
				parts = append(parts, p.within(p.Lattice.With(k, half), slices.Clone(p.Lo), slices.Clone(p.Hi)))
			}
			break
		}
	}
	return parts
}

// Listed returns s, which is not grouped, with its finite choices as alternatives like any other. Its lattice has only
// the inputs that are declared whole, and there is none if the query pins all of those. A certificate numbers the
// problems of that set.
func (s *Set) Listed(ctx context.Context) (*Set, error) {
	if s.discrete == nil {
		return s, nil
	}
	m := *s.Model
	m.discrete, m.listed = nil, true
	listed, err := m.newSet(ctx)
	if err != nil || listed.pinsIntegers() {
		return listed, err
	}
	whole := *s.Model
	whole.discrete, whole.listed = s.integers(), true
	return whole.newSet(ctx)
}

// pinsIntegers reports whether each whole input has one whole value in every box.
func (s *Set) pinsIntegers() bool {
	for i := 0; i < s.Len() && len(s.Flat.Integers()) > 0; i++ {
		p := s.At(i)
		for _, v := range s.Flat.Integers() {
			lo, hi := p.Lo[v.Index], p.Hi[v.Index]
			if len(p.Cases) > 0 && (lo < hi || lo != math.Floor(lo)) {
				return false
			}
		}
	}
	return true
}

// Points returns how many values the discrete inputs of p can take together, and how many real inputs move.
func (p *Problem) Points() (count float64, moving int) {
	var points inputset.Points
	points.Load(p.InputSet())
	return points.Count, points.Real
}

// Each yields the parts of p, with cases, in which every discrete input has one value.
func (p *Problem) Each(yield func(*Problem) bool) {
	for stack := []*Problem{p}; len(stack) > 0; {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if len(top.Cases) == 0 {
			continue
		}
		var parts []*Problem
		if top.Lattice != nil {
			parts = top.Divide(top.Hi)
		}
		if parts == nil && !yield(top) {
			return
		}
		stack = append(stack, parts...)
	}
}
