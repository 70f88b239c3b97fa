package train

import "github.com/lodestar-verifier/lodestar/internal/compute/kernel"

// A box is an interval for each neuron and sample: its centre, and its radius. Boxes only steer
// training, so their rounding is not guarded.
type box[T kernel.Float] [2]*tensor[T]

// compileBoxes builds interval arithmetic from the same ops as serve points (Gowal et al., "On the
// Effectiveness of Interval Bound Propagation for Training Verifiably Robust Models", 2018).
func (m *machine[T]) compileBoxes(rules []rule[T], last int) {
	p, boxes := &m.boxes, make([]box[T], len(rules))
	boxes[0] = box[T]{p.tensor(m.input.rows), p.tensor(m.input.rows)}
	for k := 1; k < len(rules); k++ {
		r := rules[k]
		if r.linear {
			for _, f := range []form{point, radius} {
				boxes[k][f] = r.emit(p, func(node int) *tensor[T] { return boxes[node][f] }, f)
			}
			continue
		}
		end := func(side T) *tensor[T] {
			return r.emit(p, func(node int) *tensor[T] { return p.mix([]T{1, side}, boxes[node][:]...) }, point)
		}
		lower, upper := end(-1), end(1)
		boxes[k] = box[T]{p.mix([]T{0.5, 0.5}, upper, lower), p.mix([]T{0.5, -0.5}, upper, lower)}
	}
	m.inBox, m.outBox = boxes[0], boxes[last]
}

// A ball is the inputs within epsilon of a sample that also lie in [low, high].
type ball[T kernel.Float] struct {
	epsilon, low, high T
	reach              []float64 // as in the options
}

// radius returns how far input i moves.
func (b ball[T]) radius(i int) T {
	if b.reach == nil {
		return b.epsilon
	}
	return b.epsilon * T(b.reach[i])
}

// enclose sets the input box to a ball around each sample.
func (m *machine[T]) enclose(b ball[T]) {
	m.each(m.input.rows, pointwiseCost, func(i int) {
		centres, radii := m.row(m.inBox[point].value, i), m.row(m.inBox[radius].value, i)
		reach := b.radius(i)
		for lane, x := range m.row(m.input.value, i) {
			lower, upper := max(x-reach, b.low), min(x+reach, b.high)
			centres[lane], radii[lane] = (upper+lower)/2, (upper-lower)/2
		}
	})
}
