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
	reach := f.spread + f.err + 2*unit*f.size() + tiny
	return interval{f.centre - reach, f.centre + reach}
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
	own, wanted := z.shapes[l.start:][:l.size], z.wanted[l.start:][:l.size]
	for i, b := range s.bounds[l.start:][:l.size] {
		wanted[i] = wanted[i] && !(l.relu && b.hi <= 0)
	}
	for _, t := range l.terms {
		if z.stages[t.From] == 0 {
			if t.Matrix == nil && z.unread[t.From] == 1 {
				copy(z.wanted[z.net.layers[t.From].start:], wanted)
			}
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
	z.stages[k] = summed
	if l.relu && z.unread[l.terms[0].From] == 1 { // its z is an h that nothing else will read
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

// An operand is a column that is not zero. Its leak is how far a sum errs for each unit of weight that it gives it.
type operand struct {
	place        int // in its block
	centre, leak float64
}

// sumShapes sets the centre and the error of the wanted z of l, from the shapes of the h of earlier layers. Each
// term is summed by itself and then added, and so are the weights of each symbol. So the error covers those too.
func (l *layer) sumShapes(own []shape, wanted []bool, passed func(layer int) []shape) {
	clear(own)
	roundings := len(l.terms) + 1
	longest := 0
	for t := range l.terms {
		relative := l.radius + float64(roundings)*halfUnit
		longest = max(longest, l.terms[t].addShapes(own, wanted, passed(l.terms[t].From), relative))
	}
	growth := 1 + float64(longest+roundings+16)*unit
	for i := range own {
		f := &own[i]
		if l.biasRadius != nil {
			f.err += l.biasRadius[i]
		}
		if l.bias != nil {
			f.centre, f.err = f.centre+l.bias[i], f.err+halfUnit*math.Abs(l.bias[i])
		}
		f.err = f.err*growth + tiny
		if !wanted[i] {
			*f = unknown
		}
	}
}

// addShapes adds t to the sums, and returns the most products in a row. Each is off by a relative error, beside that
// of its row's sum.
func (t *term) addShapes(sums []shape, wanted []bool, passed []shape, relative float64) (longest int) {
	if t.Matrix == nil {
		for i, w := range t.Scale[:len(sums)] {
			sums[i].centre += w * passed[i].centre
			sums[i].err += math.Abs(w) * passed[i].leak(relative+halfUnit)
		}
		return 1
	}
	var operands []operand
	for b := range t.blocks.Len() {
		rows, cols, weights := t.blocks.Parts(b)
		operands = slices.Grow(operands[:0], len(cols))
		for place, col := range cols {
			if passed[col].size() != 0 {
				operands = append(operands, operand{place: place, centre: passed[col].centre})
			}
		}
		longest = max(longest, len(operands))
		for i := range operands {
			operands[i].leak = passed[cols[operands[i].place]].leak(relative + float64(len(operands))*halfUnit)
		}
		for r, row := range rows {
			if wanted[row] {
				sums[row].add(weights[r*len(cols):][:len(cols)], operands)
			}
		}
	}
	return longest
}

// leak returns the error of f once it has suffered a relative one.
func (f shape) leak(relative float64) float64 { return f.err + relative*f.size() + tiny }

func (f *shape) add(weights []float64, operands []operand) {
	var centre, err float64
	for _, h := range operands {
		w := weights[h.place]
		centre += w * h.centre
		err += math.Abs(w) * h.leak
	}
	f.centre, f.err = f.centre+centre, f.err+err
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
