package proof

import (
	"math"
	"slices"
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

// mapped returns the shape of slope·f + offset, once the weights of f are multiplied by the slope.
func (f shape) mapped(slope float64, offset shape) shape {
	if slope == 0 {
		return offset
	}
	gain := math.Abs(slope)
	rounding := 2*unit*(gain*f.size()+offset.size()) + tiny
	return shape{
		centre: slope*f.centre + offset.centre,
		spread: gain*f.spread*(1+2*unit) + tiny,
		err:    (gain*f.err + offset.err + rounding) * (1 + 4*unit),
	}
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
	for ; len(operands) >= 2; operands = operands[2:] { // in twos, so that each sum waits half as often
		g, h := &operands[0], &operands[1]
		v, w := weights[g.place], weights[h.place]
		centre += v*g.centre + w*h.centre
		err += math.Abs(v)*g.leak + math.Abs(w)*h.leak
	}
	for _, h := range operands {
		w := weights[h.place]
		centre += w * h.centre
		err += math.Abs(w) * h.leak
	}
	f.centre, f.err = f.centre+centre, f.err+err
}
