package crown

import (
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// chunk is how many neurons one pass bounds: their two sides fill the widest float32 tile.
const chunk = 32

// A Narrower bounds neurons of one layer from both sides. The zero value is ready, for one goroutine.
type Narrower struct {
	Exact   Ascent[float64] // callers may go on to use it, with the lines that it holds
	rough   Ascent[float32]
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
		a.seedNeurons(k, neurons)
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
	n.Exact.seedNeurons(k, neurons)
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
