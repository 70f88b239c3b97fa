package layered

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A Region is a net with bounds Lo ≤ z ≤ Hi on every neuron. Those on the inputs are its box.
// Regions may share a net once all of its layers have been enclosed.
type Region struct {
	*Net
	Lo, Hi []float64
	Log    *record.Log // of every narrowing, for a certificate; nil for none
	still  []bool      // neurons that read only pinned inputs; nil for none
}

// Over returns the region of n on a box, with nothing known yet about later neurons.
func (n *Net) Over(lo, hi []float64) *Region {
	own := *n
	own.Layers, own.Slack = slices.Clone(n.Layers), slices.Clone(n.Slack)
	own.ownProducts()
	if n.drifts() {
		own.firm = slices.Clone(n.Slack)
	}
	r := &Region{
		Net: &own, still: make([]bool, n.Size()),
		Lo: slices.Repeat([]float64{math.Inf(-1)}, n.Size()), Hi: slices.Repeat([]float64{math.Inf(1)}, n.Size()),
	}
	copy(r.Lo, lo)
	copy(r.Hi, hi)
	for i := range lo {
		r.still[i] = Pinned(lo[i], hi[i])
	}
	return r
}

// Pinned reports whether an input's interval is one number, rounded outward.
func Pinned(lo, hi float64) bool { return hi <= math.Nextafter(lo, math.Inf(1)) }

// Clone returns a region with the same net and bounds of its own.
func (r *Region) Clone() *Region {
	bounds := slices.Concat(r.Lo, r.Hi)
	return &Region{Net: r.Net, Lo: bounds[:len(r.Lo):len(r.Lo)], Hi: bounds[len(r.Lo):], Log: r.Log.Copy(), still: r.still}
}

// Narrow intersects neuron j's bounds with [lo, hi], ignoring an end that is not finite. It reports
// false if nothing is left, which proves the region empty.
func (r *Region) Narrow(j int, lo, hi float64) bool {
	if lo > r.Lo[j] && lo <= math.MaxFloat64 {
		r.Lo[j] = lo
	}
	if hi < r.Hi[j] && hi >= -math.MaxFloat64 {
		r.Hi[j] = hi
	}
	return r.Lo[j] <= r.Hi[j]
}

// A State tells how a neuron behaves in a region.
type State uint8

// The states of a neuron.
const (
	Constant State = iota // a dead ReLU, or anything that only pinned inputs feed
	Linear                // passes z on
	Unstable              // needs a relaxation
)

// Still reports whether only pinned inputs feed neuron j.
func (r *Region) Still(j int) bool { return r.still != nil && r.still[j] }

// State returns the state of neuron j of layer l.
func (r *Region) State(l *Layer, j int) State {
	switch {
	case r.Still(j):
		return Constant
	case j >= l.Start+l.Free:
		return Linear
	case !l.IsReLU():
		return Unstable
	case r.Hi[j] <= 0:
		return Constant
	case r.Lo[j] >= 0:
		return Linear
	}
	return Unstable
}

// Moving counts the inputs that are not pinned.
func (r *Region) Moving() (count int) {
	for i := range r.Inputs() {
		if r.State(&r.Layers[0], i) != Constant {
			count++
		}
	}
	return count
}

// Unstable counts the neurons that need a relaxation.
func (r *Region) Unstable() (count int) {
	for k := range r.Layers {
		l := &r.Layers[k]
		for j := l.Start; j < l.Start+l.Free; j++ {
			if r.State(l, j) == Unstable {
				count++
			}
		}
	}
	return count
}

// AppendUnstable appends the neurons of layer l that need a relaxation.
func (r *Region) AppendUnstable(neurons []int, l *Layer) []int {
	for j := l.Start; j < l.Start+l.Free; j++ {
		if r.State(l, j) == Unstable {
			neurons = append(neurons, j)
		}
	}
	return neurons
}

// Range returns bounds on what neuron j of layer l passes on.
func (r *Region) Range(l *Layer, j int) (lo, hi float64) {
	if j < l.Start+l.Free {
		return l.Func.Range(r.Lo[j], r.Hi[j])
	}
	return r.Lo[j], r.Hi[j]
}

// Ball returns a centre and a radius that cover [lo, hi].
func Ball(lo, hi float64) (centre, radius float64) {
	if lo == hi {
		return lo, 0
	}
	centre = lo/2 + hi/2
	return centre, max(hi-centre, centre-lo) * (1 + roundoff.Ops2)
}

// allowFor raises the net's allowance for underflow to cover values up to the given magnitude.
func (n *Net) allowFor(magnitude float64) {
	n.Underflow = max(n.Underflow, roundoff.Underflow*max(magnitude, 1))
}

// empty returns a region with no layers, to be filled with a specialisation of r.
func (r *Region) empty(layers, neurons int) *Region {
	floats := make([]float64, 4*neurons)
	part := func(i int) []float64 { return floats[i*neurons:][:0:neurons] }
	return &Region{Lo: part(0), Hi: part(1), Log: r.Log, Net: &Net{
		Layers: make([]Layer, 0, layers), Bias: part(2), Slack: part(3), Origin: slices.Grow(r.Origin[:0:0], neurons),
		Rounding: r.Rounding, Underflow: r.Underflow, Shape: r.Shape,
	}}
}

// adopt appends neuron j of from, with its bounds.
func (r *Region) adopt(from *Region, j int, bias, slack float64) {
	r.Lo, r.Hi, r.Origin = append(r.Lo, from.Lo[j]), append(r.Hi, from.Hi[j]), append(r.Origin, from.Origin[j])
	r.Bias, r.Slack = append(r.Bias, bias), append(r.Slack, slack)
}
