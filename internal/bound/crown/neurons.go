package crown

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// chunk is how many neurons one pass bounds: their two sides fill the widest float32 tile.
const chunk = 32

// A Narrower bounds neurons of one layer from both sides. The zero value is ready, for one goroutine.
type Narrower struct {
	Exact   Ascent[float64] // callers may go on to use it, with the lines that it holds
	rough   Ascent[float32]
	lane    []int32 // for each neuron of the layer, 1 + the lane of its lower bound, or 0
	targets []int
}

// Narrow tightens the bounds of up to 32 neurons of layer k with the plain lines, and reports false
// if the region is empty. Exact must hold r, relaxed below layer k. Afterwards its lanes 2i and 2i+1
// hold the linear lower bounds of z and −z for neuron i.
func (n *Narrower) Narrow(r *layered.Region, k int, neurons []int) bool {
	n.Exact.Pass.Start(Plain, 2*len(neurons))
	return n.finish(r, k, neurons)
}

// optimise is Narrow with slopes of their own for each side of each neuron, found in float32.
func (n *Narrower) optimise(r *layered.Region, k int, neurons []int, s Schedule) bool {
	a := &n.rough
	a.Start(Slopes, 2*len(neurons))
	s.Run(func() bool {
		seedNeurons(&a.Pass, k, neurons, &n.lane)
		a.Backward(k - 1)
		return true
	}, func(rate float64) { a.Step(k-1, rate) })
	e := &n.Exact.Pass
	e.Start(Slopes, 2*len(neurons))
	for slot := range r.Layers[k].Slot {
		for lane, v := range a.Rows(a.Best, slot, 1)[:e.Width] {
			e.Params[slot*e.Width+lane] = float64(v)
		}
	}
	return n.finish(r, k, neurons)
}

func (n *Narrower) finish(r *layered.Region, k int, neurons []int) bool {
	seedNeurons(&n.Exact.Pass, k, neurons, &n.lane)
	n.Exact.Pass.Backward(k - 1)
	for i, j := range neurons {
		if r.Log != nil {
			n.note(r, k, i, j)
		}
		if !r.Narrow(j, n.Exact.Bounds[2*i], -n.Exact.Bounds[2*i+1]) {
			return false
		}
	}
	return true
}

// seedNeurons makes z and −z of some neurons of layer k the objectives, in terms of the layers
// before. Copying their rows costs less than a product with a matrix of ones and zeros.
func seedNeurons[T kernel.Float](p *Pass[T], k int, neurons []int, scratch *[]int32) {
	p.Clear(k - 1)
	addNeurons(p, k, neurons, 1, scratch)
}

// addNeurons adds sign times those objectives to the ones that p has.
func addNeurons[T kernel.Float](p *Pass[T], k int, neurons []int, sign T, scratch *[]int32) {
	l := &p.Layers[k]
	lanes := append((*scratch)[:0], make([]int32, l.Size)...)
	*scratch = lanes
	for i, j := range neurons {
		lanes[j-l.Start] = int32(1 + 2*i)
		p.Bounds[2*i] += sign*p.Biases[j] - p.Slacks[j]
		p.Bounds[2*i+1] += -sign*p.Biases[j] - p.Slacks[j]
	}
	for _, t := range l.Terms {
		for b := range linear.Blocks(t.Matrix) {
			for r, row := range b.Rows {
				if lane := int(lanes[row]) - 1; lane >= 0 {
					seedRow(p.Values[t.From*p.Width+lane:], p.Width, b.Cols, b.Row(r), sign)
				}
			}
		}
	}
}

func seedRow[T kernel.Float](cells []T, width int, cols []int32, weights []float64, sign T) {
	for c, w := range weights[:len(cols)] {
		pair := (*[2]T)(cells[int(cols[c])*width:])
		signed := sign * T(w)
		pair[0] += signed
		pair[1] -= signed
	}
}
