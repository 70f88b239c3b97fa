package crown

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Piece is what splits have left of the range of a neuron, with lines of its own. A ReLU needs none, since the
// kernels find its lines from each lane's bounds.
type Piece struct {
	Slot int
	relax.Interval
	lines relax.Relaxation
	turn  float64 // the change of slope for a unit of the parameter, beyond the ends of a pencil
}

// maxTurn keeps a turned line within the range of float32.
const maxTurn = 1e30

// NewPiece returns a piece of the neuron in a slot, whose function is f.
func NewPiece(f relax.Func, slot int, in relax.Interval) *Piece {
	start, first := f.Eval(in.Lo)
	_, middle := f.Eval(in.Lo/2 + in.Hi/2)
	end, last := f.Eval(in.Hi)
	turn := (math.Abs(last-middle) + math.Abs(middle-first)) / 2
	if _, ok := f.(relax.Piecewise); ok { // its slopes do not show its jumps
		turn = max(turn, math.Abs(end-start)/(in.Hi-in.Lo))
	}
	if !(turn < maxTurn) {
		turn = 0
	}
	whole := Piece{Slot: slot, turn: turn}
	return whole.Part(f, in)
}

// Part returns a piece of s, in which a parameter turns a line as far as it does in s.
func (s *Piece) Part(f relax.Func, in relax.Interval) *Piece {
	return &Piece{Slot: s.Slot, Interval: in, lines: relax.Within(f, in).Relax(in.Lo, in.Hi), turn: s.turn}
}

// line returns the line that a coefficient a and a parameter pick, padded for the given rounding, and
// its derivative in the parameter. Past the ends of its pencil the line turns about an end of the
// piece, outward. That is the multiplier of the split that made the piece.
func (s *Piece) line(a, param, rounding float64) (line, change relax.Line) {
	p, side := s.lines.Lower, 1.0
	if a < 0 {
		p, side = s.lines.Upper, -1
	}
	alpha, beyond := p.Start, param
	if p.DSlope != 0 {
		alpha = max(0, min(p.Start+param, 1))
		beyond = p.Start + param - alpha
	}
	line, change = p.At(alpha), relax.Line{Slope: p.DSlope, Intercept: p.DIntercept + 2*alpha*p.Bend}
	tilt := 0.0
	if beyond != 0 {
		turn, pivot := math.Copysign(s.turn, p.DSlope), s.Lo
		tilt = beyond * turn
		if side*tilt > 0 {
			pivot = s.Hi
		}
		line = relax.Line{Slope: line.Slope + tilt, Intercept: line.Intercept - tilt*pivot}
		change = relax.Line{Slope: turn, Intercept: -turn * pivot}
	}
	size := (math.Abs(p.Slope) + math.Abs(p.DSlope) + 2*math.Abs(tilt)) * max(-s.Lo, s.Hi)
	line.Intercept -= side * rounding * (size + math.Abs(p.Intercept) + math.Abs(p.DIntercept) + math.Abs(p.Bend))
	return line, change
}

// A confinement is a piece that holds in one lane.
type confinement[T kernel.Float] struct {
	*Piece
	lane     int
	a, param T // as the last backward pass found them
	z        T
}

// confine makes lanes use pieces, until the next call or Start. A lane may have one piece for each slot.
func (p *Pass[T]) confine(pieces []LanePiece) {
	p.confined = p.confined[:0]
	for _, piece := range pieces {
		p.confined = append(p.confined, confinement[T]{Piece: piece.Piece, lane: piece.Lane})
	}
}

// pieces yields the confinements in layer k, each with its cell in the arrays by slot, from the layer's first.
func (p *Pass[T]) pieces(k int) func(yield func(c *confinement[T], cell int) bool) {
	l := &p.Layers[k]
	return func(yield func(*confinement[T], int) bool) {
		for i := range p.confined {
			c := &p.confined[i]
			if c.Slot >= l.Slot && c.Slot < l.Slot+l.Free && !yield(c, (c.Slot-l.Slot)*p.Width+c.lane) {
				return
			}
		}
	}
}

// pencilsBack is the kernel of that name on layer k, but for the cells that are confined.
func (p *Pass[T]) pencilsBack(k int) {
	l := &p.Layers[k]
	a := p.Rows(p.Values, l.Start, l.Free)
	saved := p.Saved[l.Slot*p.Width:]
	params := p.Params[l.Slot*p.Width:]
	for c, at := range p.pieces(k) {
		if c.param*params[at] < 0 {
			params[at] = 0 // stop at the corner that the bound may have there
		}
		c.a = a[at]
		c.param = params[at]
		a[at] = 0
	}
	p.Kernels.PencilsBack(a, saved, params, p.Bounds, p.pencils[l.Slot*kernel.PencilSize:], p.Width)
	for c, at := range p.pieces(k) {
		line, _ := c.line(float64(c.a), float64(c.param), p.Rounding)
		a[at] = c.a * T(line.Slope)
		saved[at], params[at] = c.a, c.param
		p.Bounds[c.lane] += c.a * T(line.Intercept)
	}
}

// pencilsForward is to the forward pass what pencilsBack is to the backward one.
func (p *Pass[T]) pencilsForward(k int) {
	l := &p.Layers[k]
	z, saved := p.Rows(p.Values, l.Start, l.Free), p.Saved[l.Slot*p.Width:]
	for c, at := range p.pieces(k) {
		c.z = z[at]
	}
	p.Kernels.PencilsForward(z, saved, p.Params[l.Slot*p.Width:], p.pencils[l.Slot*kernel.PencilSize:], p.Width)
	for c, at := range p.pieces(k) {
		line, change := c.line(float64(c.a), float64(c.param), 0)
		z[at], saved[at] = T(line.Slope)*c.z+T(line.Intercept), c.a*(T(change.Slope)*c.z+T(change.Intercept))
		if c.param == 0 && change == (relax.Line{}) { // a chord gains from turning only if z is outside the piece
			saved[at] = c.a * T(c.turn) * (c.z - max(T(c.Lo), min(c.z, T(c.Hi))))
		}
	}
}
