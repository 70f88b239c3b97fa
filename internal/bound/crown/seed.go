package crown

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A seeder holds what a pass needs to copy rows of weights into its lanes. That is a product with a matrix of ones
// and zeros, of which only the cache lines that hold a one are multiplied.
type seeder[T kernel.Float] struct {
	lanes []int32 // for each neuron of the layer, 1 + the lane of its lower bound, or 0
	// signs has a cache line for each lane in one. It is 1 in that lane, and −1 in the other lane of the pair.
	signs   []T
	lines   [][]kernel.Pick // for each cache line of lanes, the rows of a block that go there
	columns []kernel.Pick
}

// seedNeurons makes z and −z of some neurons of layer k the objectives, in terms of the layers before.
func (p *Pass[T]) seedNeurons(k int, neurons []int) {
	p.Clear(k - 1)
	p.addNeurons(k, neurons, false)
}

// addNeurons adds those objectives to the ones that p has, or subtracts them.
func (p *Pass[T]) addNeurons(k int, neurons []int, subtract bool) {
	l, s := &p.Layers[k], &p.seeder
	s.lanes = append(s.lanes[:0], make([]int32, l.Size)...)
	for i, j := range neurons {
		lane := 2 * i
		if subtract {
			lane++
		}
		s.lanes[j-l.Start] = int32(1 + lane)
		p.Bounds[lane] += p.Biases[j] - p.Slacks[j]
		p.Bounds[lane^1] += -p.Biases[j] - p.Slacks[j]
	}
	for _, t := range l.Terms {
		for b := range linear.Blocks(t.Matrix) {
			s.addBlock(p.Kernels, p.Values[t.From*p.Width:], p.Width, b)
		}
	}
}

// addBlock adds each row of b that has a lane to that lane of the cells, and subtracts it from the other of the pair.
func (s *seeder[T]) addBlock(k *kernel.Set[T], cells []T, width int, b linear.Block) {
	weights, exact := any(b.Weights).([]T)
	if !exact || len(b.Weights) >= mostPicked || len(cells) >= mostPicked {
		s.addRows(cells, width, b)
		return
	}
	line := kernel.Width[T](1)
	s.prepare(line, width/line)
	picked := false
	for r, row := range b.Rows {
		if lane := int(s.lanes[row]) - 1; lane >= 0 {
			pick := kernel.Pick(lane%line*line) + kernel.Pick(r*len(b.Cols))*kernel.PickWeight
			s.lines[lane/line], picked = append(s.lines[lane/line], pick), true
		}
	}
	if !picked || len(b.Cols) == 0 {
		return
	}
	s.columns = slices.Grow(s.columns[:0], len(b.Cols))[:len(b.Cols)]
	for c, col := range b.Cols {
		s.columns[c] = kernel.Pick(int(col)*width) + kernel.Pick(c)*kernel.PickWeight
	}
	for i, rows := range s.lines {
		k.MulPicked(cells[i*line:], s.signs, weights, s.columns, rows, line)
	}
}

// mostPicked is the limit on the offsets in a [kernel.Pick].
const mostPicked = 1<<31 - 1

// prepare makes the signs, and so many empty lines.
func (s *seeder[T]) prepare(line, lines int) {
	if s.signs == nil {
		s.signs = kernel.Zeros(s.signs, line*line)
		for lane := range line {
			s.signs[lane*line+lane], s.signs[lane*line+(lane^1)] = 1, -1
		}
	}
	s.lines = slices.Grow(s.lines[:0], lines)[:lines]
	for i := range s.lines {
		s.lines[i] = s.lines[i][:0]
	}
}

// addRows is addBlock for weights that the kernels cannot read where they are.
func (s *seeder[T]) addRows(cells []T, width int, b linear.Block) {
	for r, row := range b.Rows {
		lane := int(s.lanes[row]) - 1
		if lane < 0 {
			continue
		}
		for c, w := range b.Row(r) {
			at := int(b.Cols[c])*width + lane
			cells[at] += T(w)
			cells[at^1] -= T(w)
		}
	}
}
