package forward

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Intervals bounds layers by interval arithmetic. Its zero value is ready, for one goroutine.
type Intervals struct {
	centre, radius, size []float64 // of what each neuron passes on
	mid, rad, mag        []float64 // of each z in the layer
	moving               []bool
	multiplier           linear.Multiplier
	norms                normPass
}

// SetThreads lets so many goroutines share each large convolution.
func (e *Intervals) SetThreads(threads int) { e.multiplier.Threads = threads }

// Enclose narrows the bounds of layer k, and reports false if the region is empty. Call it for
// k = 1, 2, ... in turn; the bounds of a layer may be tightened before the next call.
//
// It also seals a layer of a fresh region. That is why tightening comes in between: slack
// grows with the neurons' magnitudes, which intervals alone overstate.
func (e *Intervals) Enclose(r *layered.Region, k int) bool {
	inhabited := e.EncloseFirst(r, k)
	if inhabited && r.Spans() {
		r.NoteUnstable(k)
	}
	return inhabited
}

// EncloseFirst is Enclose for a caller that narrows the layer further, and then calls [layered.Region.NoteUnstable].
func (e *Intervals) EncloseFirst(r *layered.Region, k int) bool {
	l := &r.Layers[k]
	largest := e.summarise(r, &r.Layers[k-1])
	if !l.Sealed() {
		r.AllowFor(largest)
	}
	r.Balance(l, func(j int32) (centre, radius float64) { return e.centre[j], e.radius[j] })
	e.sum(r, l)
	whole := r.NoteFirstIntervals(l)
	if !l.Sealed() {
		_, squares := l.Func.(relax.Square)
		for i, moving := range e.moving {
			masked := squares && e.rad[i] == 0 // a factor is zero
			r.SetStill(l.Start+i, !moving || masked)
		}
		r.Seal(l, e.mag)
	}
	spans, stops := r.Spans(), r.IntervalStops(k)
	if spans {
		r.NoteLayer(k, certificate.Span)
	}
	for i := range l.Size {
		j := l.Start + i
		mid, rad := e.mid[i]+r.Bias[j], e.rad[i]+r.Slack[j]
		if r.Log != nil && !spans && !whole {
			r.Note(j, mid-rad, mid+rad, r.IntervalRule(), stops)
		}
		if !r.Narrow(j, mid-rad, mid+rad) {
			r.NoteEmpty()
			return false
		}
	}
	if whole && l.IsReLU() {
		r.NoteUnstable(k)
	}
	// A certificate would need a step for each neuron, and most are of no use.
	if ball, isRound := r.Shape.(*inputset.Ball); isRound && l.Slot == 0 && r.Log == nil {
		return e.norms.narrow(r, ball, k)
	}
	return true
}

// Passed returns the balls round what each neuron passes on, as they were when the next layer was enclosed.
func (e *Intervals) Passed() linear.Balls {
	return linear.Balls{Centre: e.centre, Radius: e.radius, Size: e.size}
}

// Sums returns, for the layer that was last enclosed, the sums of its terms over the balls round what the neurons
// before it pass on.
func (e *Intervals) Sums() linear.Balls {
	return linear.Balls{Centre: e.mid, Radius: e.rad, Size: e.mag}
}

// EncloseAll is Enclose on every layer. If ctx ends first, the later ones stay as they were.
func (e *Intervals) EncloseAll(ctx context.Context, r *layered.Region) layered.Outcome {
	for k := 1; k < len(r.Layers); k++ {
		if ctx.Err() != nil {
			return layered.Stopped
		}
		if !e.Enclose(r, k) {
			return layered.Empty
		}
	}
	return layered.Open
}

// summarise records what a finished layer passes on, and returns the largest magnitude in it.
func (e *Intervals) summarise(r *layered.Region, l *layered.Layer) float64 {
	if l.Start == 0 {
		n := r.Size()
		e.centre = kernel.Resize(e.centre, n)
		e.radius = kernel.Resize(e.radius, n)
		e.size = kernel.Resize(e.size, n)
	}
	largest, isReLU := 0.0, l.IsReLU()
	his := r.Hi[l.Start:l.End()]
	centres, radii := e.centre[l.Start:l.End()], e.radius[l.Start:l.End()]
	sizes := e.size[l.Start:l.End()]
	for i, lo := range r.Lo[l.Start:l.End()] {
		hi := his[i]
		least, most := lo, hi
		if i < l.Free && isReLU { // which saves a call through the interface
			least, most = relax.ReLU{}.Range(lo, hi)
		} else if i < l.Free {
			least, most = l.Func.Range(lo, hi)
		}
		centre, radius := roundoff.Ball(least, most)
		size := math.Abs(centre) + radius
		centres[i], radii[i] = centre, radius
		sizes[i] = size
		if !(size <= largest && -lo <= largest && hi <= largest) { // far cheaper than max
			largest = max(largest, size, -lo, hi)
		}
	}
	return largest
}

// sum multiplies the summaries through the terms of l.
func (e *Intervals) sum(r *layered.Region, l *layered.Layer) {
	e.mid = kernel.Zeros(e.mid, l.Size)
	e.rad = kernel.Zeros(e.rad, l.Size)
	e.mag = kernel.Zeros(e.mag, l.Size)
	e.moving = append(e.moving[:0], make([]bool, l.Size)...)
	sums, passed := e.Sums(), e.Passed()
	for _, t := range l.Terms {
		e.multiplier.AddBalls(sums, t.Matrix, passed.From(t.From))
		if !l.Sealed() {
			linear.MarkReaders(t.Matrix, e.moving, r.StillFrom(t.From))
		}
	}
}
