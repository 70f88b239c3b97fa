package forward

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Remeasure narrows the bounds of r by intervals, and shrinks its slack to what they allow.
// It reports false if the region is empty.
func (e *Intervals) Remeasure(r *layered.Pruned) bool {
	for k := 1; k < len(r.Layers) && r.Drifts(); k++ {
		if !e.Enclose(r.Region, k) {
			return false
		}
		r.Reseal(&r.Layers[k], e.mag)
	}
	return true
}

// Blur estimates the most that the slack of a folded net can move an output, whatever the phases.
func (e *Intervals) Blur(n *layered.Net) float64 {
	e.size = kernel.Zeros(e.size, n.Size())
	for k := 1; k < len(n.Layers); k++ {
		l := &n.Layers[k]
		e.measure(l, e.size)
		for i, passed := range e.mag {
			e.size[l.Start+i] = passed + n.Slack[l.Start+i]
		}
	}
	return slices.Max(e.size[n.Output().Start:])
}

// measure sets e.mag to the sum of the magnitudes of the terms of each neuron of l, given those of all neurons.
func (e *Intervals) measure(l *layered.Layer, sizes []float64) {
	e.mag = kernel.Zeros(e.mag, l.Size)
	for _, t := range l.Terms {
		e.multiplier.AddAbs(e.mag, t.Matrix, sizes[t.From:])
	}
}
