package proof

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// A zonotope writes each neuron as a centre, plus a weight on each of some symbols, plus an error. For every
// counterexample in the scope there is one choice of the symbols, from −1 to 1, that fits all neurons at once.
// It goes forward, so a layer costs the same however deep it lies.
type zonotope struct {
	net    *net
	shapes []shape // by neuron: of its z, and once its layer is lifted, of its h
	wanted []bool  // by neuron: a margin depends on its z
	stages []stage // by layer
	unread []int   // by layer: the terms that are still to read it
	tiles  []tile
	used   []int         // by tile: the lanes that have a symbol
	cells  *atomic.Int64 // held by all zonotopes
}

// A stage tells how far a zonotope has come with a layer.
type stage uint8

const (
	summed stage = iota + 1
	lifted
)

var errOrder = errors.New("it takes a zonotope through the nodes out of order")

// newZonotope starts on the box of s, with no symbols yet.
func newZonotope(s *sheet, cells *atomic.Int64) *zonotope {
	n := s.net
	z := &zonotope{net: n, shapes: make([]shape, n.size), wanted: make([]bool, n.size),
		stages: make([]stage, len(n.layers)), unread: make([]int, len(n.layers)), cells: cells}
	cells.Add(int64(len(z.shapes) / 2)) // which take about as much
	for j := range s.Lo {
		z.shapes[j] = shapeOf(s.bounds[j])
	}
	z.stages[0] = summed
	for j := n.layers[len(n.layers)-1].start; j < n.size; j++ {
		z.wanted[j] = true
	}
	for k := len(n.layers) - 1; k > 0; k-- {
		l := &n.layers[k]
		for j := l.start; j < l.start+l.size && l.function != nil; j++ {
			z.wanted[j] = !l.relu || z.wanted[j] && s.bounds[j].hi > 0 // any other may have to be shown to be defined
		}
		for t := range l.terms {
			from := l.terms[t].From
			z.unread[from]++
			l.terms[t].markRead(z.wanted[n.layers[from].start:], z.wanted[l.start:][:l.size])
		}
	}
	return z
}

// markRead marks the columns that some rows read.
func (t *term) markRead(read, rows []bool) {
	if t.Matrix == nil {
		for i, wanted := range rows {
			read[i] = read[i] || wanted
		}
		return
	}
	for b := range t.blocks.Len() {
		if own, cols, _ := t.blocks.Parts(b); slices.ContainsFunc(own, func(i int32) bool { return rows[i] }) {
			for _, col := range cols {
				read[col] = true
			}
		}
	}
}

// lift is the step of that name.
func (c *checker) lift(s *sheet, step *certificate.Step) error {
	k := step.Other
	l := &s.net.layers[k]
	if slices.ContainsFunc(step.Terms, func(t certificate.Term) bool { return !within(t.Index-l.start, l.size) }) {
		return errMisfit
	}
	if k == 0 {
		s.dropZonotope()
		s.zonotope = newZonotope(s, &c.cells)
		s.allowed = s.allowed.renewed() // it may date from far wider bounds
	}
	z := s.zonotope
	if z == nil || z.stages[k] != summed {
		return errOrder
	}
	z.lift(s, k, step.Terms)
	return z.addSymbols(k, step.Marks)
}

// carry is the step of that name.
func (c *checker) carry(ctx context.Context, s *sheet, k int) error {
	z := s.zonotope
	if z == nil || z.stages[k] != 0 {
		return errOrder
	}
	err := z.carry(ctx, s, k, c.carriers)
	if k == len(z.stages)-1 {
		s.dropZonotope()
	}
	return err
}

// sieve fails unless a zonotope, with symbols only for the inputs, refutes all that is open in s.
func (s *sheet) sieve(ctx context.Context, carriers []carrier, cells *atomic.Int64) error {
	var moving []certificate.Mark
	for j := range s.Lo {
		if s.Hi[j] > up(s.Lo[j]) {
			moving = append(moving, certificate.Mark{Index: j})
		}
	}
	z := newZonotope(s, cells)
	defer z.release()
	z.lift(s, 0, nil)
	if err := z.addSymbols(0, moving); err != nil {
		return err
	}
	if err := z.carry(ctx, s, len(z.stages)-1, carriers); err != nil {
		return err
	}
	if !s.crossed && slices.ContainsFunc(s.open, func(index int) bool { return !s.excludes(index) }) {
		return errSieve
	}
	return nil
}

// dropForms releases the zonotope and the affine forms of s, which may be nil.
func (s *sheet) dropForms() {
	if s != nil {
		s.dropZonotope()
		s.dropAffines()
	}
}

func (s *sheet) dropZonotope() {
	if s.zonotope != nil {
		s.zonotope.release()
		s.zonotope = nil
	}
}

// carry narrows layer k of s.
func (z *zonotope) carry(ctx context.Context, s *sheet, k int, carriers []carrier) error {
	if err := z.sum(ctx, s, k, carriers); err != nil {
		return err
	}
	z.narrow(s, k)
	return nil
}

func (z *zonotope) narrow(s *sheet, k int) {
	l := &z.net.layers[k]
	for j := l.start; j < l.start+l.size; j++ {
		if z.wanted[j] {
			s.meet(j, z.shapes[j].bounds())
			s.follow(l, j)
		}
	}
}

// sum finds the shape of each z of layer k, after doing so for the layers that it reads, and lifting them.
func (z *zonotope) sum(ctx context.Context, s *sheet, k int, carriers []carrier) error {
	l := &z.net.layers[k]
	own, wanted := z.shapes[l.start:][:l.size], z.wanted[l.start:][:l.size]
	for i, b := range s.bounds[l.start:][:l.size] {
		wanted[i] = wanted[i] && !(l.relu && b.hi <= 0)
	}
	for _, t := range l.terms {
		if z.stages[t.From] == 0 {
			from := &z.net.layers[t.From]
			if t.Matrix == nil && z.unread[t.From] == 1 && from.function == nil {
				copy(z.wanted[from.start:], wanted)
			}
			if err := z.sum(ctx, s, t.From, carriers); err != nil {
				return err
			}
			if from.function != nil {
				z.narrow(s, t.From)
			}
		}
		if z.stages[t.From] == summed {
			z.lift(s, t.From, nil)
		}
	}
	z.stages[k] = summed
	if l.function != nil && z.unread[l.terms[0].From] == 1 { // its z is an h that nothing else will read
		from := l.terms[0].From
		copy(own, z.shapes[z.net.layers[from].start:])
		for _, t := range z.tiles {
			t[k], t[from] = t[from], patch{}
		}
		return nil
	}
	l.sumShapes(own, wanted, func(from int) []shape { return z.shapes[z.net.layers[from].start:] })
	return z.multiply(ctx, k, carriers)
}

// lift turns the shape of each z of layer k into that of its h. A function other than ReLU is put between lines of
// the slope that is given for its neuron, or else of none.
func (z *zonotope) lift(s *sheet, k int, given []certificate.Term) {
	l := &z.net.layers[k]
	z.stages[k] = lifted
	if l.function == nil {
		return
	}
	slopes, shapes := make([]float64, l.size), z.shapes[l.start:]
	for _, t := range given {
		slopes[t.Index-l.start] = t.Value
	}
	for i, b := range s.bounds[l.start:][:l.size] {
		var offset interval // of h − slope·z
		switch {
		case !l.relu:
			argument := s.argument(l, l.start+i)
			offset = interval{l.function.least(1, slopes[i], argument), -l.function.least(-1, -slopes[i], argument)}
		case b.hi <= 0:
			slopes[i] = 0
		case b.lo >= 0:
			slopes[i] = 1
			continue
		default: // for a slope from 0 to 1 the offset is at least zero, and largest at an end
			slopes[i] = b.hi / (b.hi - b.lo)
			offset.hi = max(-slopes[i]*b.lo, (1-slopes[i])*b.hi)*(1+4*unit) + tiny
		}
		shapes[i] = shapes[i].mapped(slopes[i], shapeOf(offset))
	}
	for _, t := range z.tiles {
		t[k].scale(slopes)
	}
}
