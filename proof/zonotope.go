package proof

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// A zonotope writes each neuron as a centre, plus a weight on each of some symbols, plus an error. For every
// counterexample in the scope there is one choice of the symbols, from −1 to 1, that fits all neurons at once.
// It goes forward through a net of sums and ReLUs, so a layer costs the same however deep it lies.
type zonotope struct {
	net    *net
	shapes []shape // by neuron: of its z, and once its layer is lifted, of its h
	wanted []bool  // by neuron: a margin depends on its z
	stages []stage // by layer
	unread []int   // by layer: the terms that are still to read it
	tiles  []tile
	cells  *atomic.Int64 // held by all zonotopes
}

// A stage tells how far a zonotope has come with a layer.
type stage uint8

const (
	summed stage = iota + 1
	lifted
)

// A shape says that a number is within err of centre + Σ weights·symbols, and that Σ |weights| ≤ spread.
type shape struct{ centre, spread, err float64 }

// unknown is the shape of any number.
var unknown = shape{err: math.Inf(1)}

// size is the most that the number's magnitude can be, short of two roundings.
func (f shape) size() float64 { return math.Abs(f.centre) + f.spread + f.err }

func (f shape) bounds() interval {
	reach := up(f.spread + f.err)
	return interval{down(f.centre - reach), up(f.centre + reach)}
}

// shapeOf returns a shape without symbols for the numbers in b.
func shapeOf(b interval) shape {
	if b.lo == b.hi {
		return shape{centre: b.lo}
	}
	centre := b.lo/2 + b.hi/2
	return shape{centre: centre, err: up(max(b.hi-centre, centre-b.lo))}
}

var errOrder = errors.New("it takes a zonotope through the nodes out of order")

// newZonotope starts on the box of s, with no symbols yet.
func newZonotope(s *sheet, cells *atomic.Int64) *zonotope {
	n := s.net
	z := &zonotope{net: n, shapes: make([]shape, n.size), wanted: make([]bool, n.size),
		stages: make([]stage, len(n.layers)), unread: make([]int, len(n.layers)), cells: cells}
	for j := range s.Lo {
		z.shapes[j] = shapeOf(s.bounds[j])
	}
	z.stages[0] = summed
	for j := n.layers[len(n.layers)-1].start; j < n.size; j++ {
		z.wanted[j] = true
	}
	for k := len(n.layers) - 1; k > 0; k-- {
		l := &n.layers[k]
		for j := l.start; j < l.start+l.size && l.relu; j++ {
			z.wanted[j] = z.wanted[j] && s.bounds[j].hi > 0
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
func (c *checker) lift(s *sheet, k int, marks []certificate.Mark) error {
	if k == 0 {
		s.dropZonotope()
		s.zonotope = newZonotope(s, &c.cells)
		s.allowed = s.allowed.renewed() // it may date from far wider bounds
	}
	z := s.zonotope
	if z == nil || z.stages[k] != summed {
		return errOrder
	}
	z.lift(s, k)
	return z.addSymbols(k, marks)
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
	z.lift(s, 0)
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

func (s *sheet) dropZonotope() {
	if s != nil && s.zonotope != nil {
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
		}
	}
}

// sum finds the shape of each z of layer k, after doing so for the layers that it reads, and lifting them.
func (z *zonotope) sum(ctx context.Context, s *sheet, k int, carriers []carrier) error {
	l := &z.net.layers[k]
	for _, t := range l.terms {
		if z.stages[t.From] == 0 {
			if err := z.sum(ctx, s, t.From, carriers); err != nil {
				return err
			}
			if z.net.layers[t.From].relu {
				z.narrow(s, t.From)
			}
		}
		if z.stages[t.From] == summed {
			z.lift(s, t.From)
		}
	}
	own := z.shapes[l.start:][:l.size]
	l.sumShapes(own, z.wanted[l.start:][:l.size], func(from int) []shape { return z.shapes[z.net.layers[from].start:] })
	z.stages[k] = summed
	return z.multiply(ctx, k, carriers)
}

// lift turns the shape of each z of layer k into that of its h.
func (z *zonotope) lift(s *sheet, k int) {
	l := &z.net.layers[k]
	z.stages[k] = lifted
	if !l.relu {
		return
	}
	slopes := make([]float64, l.size)
	for i := range slopes {
		slopes[i], z.shapes[l.start+i] = throughReLU(z.shapes[l.start+i], s.bounds[l.start+i])
	}
	for _, t := range z.tiles {
		t[k].scale(slopes)
	}
}

// throughReLU returns the shape of max(z, 0) for a z in b, once its weights are multiplied by the slope. For any slope
// from 0 to 1, max(z, 0) − slope·z is at least zero, and largest at an end of b.
func throughReLU(z shape, b interval) (slope float64, h shape) {
	switch {
	case b.hi <= 0:
		return 0, shape{}
	case b.lo >= 0:
		return 1, z
	case !(b.hi-b.lo <= math.MaxFloat64):
		return 0, unknown
	}
	slope = b.hi / (b.hi - b.lo)
	half := max(-slope*b.lo, (1-slope)*b.hi)*(0.5+2*unit) + tiny
	h = shape{centre: slope*z.centre + half, spread: slope*z.spread*(1+2*unit) + tiny}
	h.err = (slope*z.err + half + 2*unit*(slope*z.size()+half) + tiny) * (1 + 4*unit)
	return slope, h
}

// halfUnit times n covers the relative error of a sum of n products, for n up to 2⁴⁰.
const halfUnit = 0x1.01p-53

// A sum is the shape of a z in the making, less its spread.
type sum struct {
	centre, err, size float64 // Σ w·centre, Σ |w|·err and Σ |w|·size
	products          int
}

// An operand is the shape of a column that is not zero.
type operand struct {
	place             int // in its block
	centre, err, size float64
}

// sumShapes sets the centre and the error of the wanted z of l, from the shapes of the h of earlier layers. The
// error covers the rounding of the symbols' weights too: each is a sum of no more products than the centre is.
func (l *layer) sumShapes(own []shape, wanted []bool, passed func(layer int) []shape) {
	sums := make([]sum, l.size)
	for t := range l.terms {
		l.terms[t].addShapes(sums, wanted, passed(l.terms[t].From))
	}
	for i, s := range sums {
		if !wanted[i] {
			own[i] = unknown
			continue
		}
		s.err += l.radius*s.size + tiny*(1+l.radius)
		if l.biasRadius != nil {
			s.err += l.biasRadius[i]
		}
		if l.bias != nil {
			s.centre, s.size = s.centre+l.bias[i], s.size+math.Abs(l.bias[i])
		}
		roundings := float64(s.products + 1)
		own[i] = shape{centre: s.centre, err: (s.err + roundings*halfUnit*s.size) * (1 + (roundings+12)*unit)}
	}
}

func (t *term) addShapes(sums []sum, wanted []bool, passed []shape) {
	if t.Matrix == nil {
		for i, w := range t.Scale[:len(sums)] {
			h, s := passed[i], &sums[i]
			*s = sum{s.centre + w*h.centre, s.err + math.Abs(w)*h.err, s.size + math.Abs(w)*h.size(), s.products + 1}
		}
		return
	}
	var operands []operand
	for b := range t.blocks.Len() {
		rows, cols, weights := t.blocks.Parts(b)
		operands = operands[:0]
		for place, col := range cols {
			if h := passed[col]; h.size() != 0 {
				operands = append(operands, operand{place, h.centre, h.err, h.size()})
			}
		}
		for r, row := range rows {
			if wanted[row] {
				sums[row].add(weights[r*len(cols):][:len(cols)], operands)
			}
		}
	}
}

func (s *sum) add(weights []float64, operands []operand) {
	centre, err := s.centre, s.err
	size := s.size
	for i := range operands {
		h := &operands[i]
		w := weights[h.place]
		centre += w * h.centre
		err += math.Abs(w) * h.err
		size += math.Abs(w) * h.size
	}
	*s = sum{centre, err, size, s.products + len(operands)}
}

// span is the step of that name: it sums shapes that have no symbols.
func (s *sheet) span(k int) error {
	if k == 0 {
		return errMisfit
	}
	l := &s.net.layers[k]
	wanted := make([]bool, l.size)
	for i := range wanted {
		wanted[i] = !l.relu || s.bounds[l.start+i].hi > 0
	}
	for i, f := range s.spanned(l, wanted, map[int][]shape{}) {
		s.meet(l.start+i, f.bounds())
	}
	return nil
}

// spanned returns the shapes of the wanted z of l. It looks through the sums that have no bounds of their own, and
// remembers each layer that it reads.
func (s *sheet) spanned(l *layer, wanted []bool, seen map[int][]shape) []shape {
	own := make([]shape, l.size)
	l.sumShapes(own, wanted, func(k int) []shape {
		if seen[k] == nil {
			seen[k] = s.ranges(&s.net.layers[k], seen)
		}
		return seen[k]
	})
	return own
}

// ranges returns the shapes of the h of l.
func (s *sheet) ranges(l *layer, seen map[int][]shape) []shape {
	bounds, unbounded := s.bounds[l.start:][:l.size], make([]bool, l.size)
	for i, b := range bounds {
		unbounded[i] = !l.relu && l.start > 0 && !(b.hi-b.lo <= math.MaxFloat64)
	}
	var own []shape
	if slices.Contains(unbounded, true) {
		own = s.spanned(l, unbounded, seen)
	} else {
		own = make([]shape, l.size)
	}
	for i, b := range bounds {
		if l.relu {
			b = interval{max(b.lo, 0), max(b.hi, 0)}
		}
		if !unbounded[i] {
			own[i] = shapeOf(b)
		}
	}
	return own
}
