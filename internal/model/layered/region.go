package layered

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Region is a net with bounds Lo ≤ z ≤ Hi on every neuron. Those on the inputs are its box.
// Regions may share a net once all of its layers are sealed. [Fresh], [Pruned] and [Folded] are the
// regions that are fit for more than bounding.
type Region struct {
	*Net
	Lo, Hi []float64
	Log    *record.Log // of every narrowing, for a certificate; nil for none
	still  []bool      // neurons that read only pinned inputs; nil for none
}

// A Pruned region has no constant neurons and none that feed no output, and its free neurons were all
// unstable when it was made. It shares its net with no other, so the net may be changed.
type Pruned struct{ *Region }

// A Folded region has only its inputs, its free neurons and its outputs. Each layer is one dense block
// over all the neurons before it, so the net is a linear program but for its functions.
type Folded struct{ *Region }

// AsFolded returns r if it has been folded, and otherwise nil.
func (r *Region) AsFolded() *Folded {
	if !r.Folded {
		return nil
	}
	return &Folded{r}
}

// An Outcome is what a step has found out about a region.
type Outcome uint8

// The outcomes. Only Empty is a proof.
const (
	Open    Outcome = iota // the step is done, and the region may hold points
	Empty                  // the region holds no point
	Stopped                // the step's context ended; whatever it has narrowed is sound
)

// Pinned reports whether an input's interval is one number, rounded outward.
func Pinned(lo, hi float64) bool { return hi <= math.Nextafter(lo, math.Inf(1)) }

// Clone returns a region with the same net and bounds of its own.
func (r *Region) Clone() *Region {
	bounds := append(append(memory.Make[float64](len(r.Lo) + len(r.Hi))[:0], r.Lo...), r.Hi...)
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
	Constant State = iota // a dead ReLU, a step function between two jumps, or anything that only pinned inputs feed
	Linear                // passes z on
	Unstable              // needs a relaxation
)

// Still reports whether only pinned inputs feed neuron j.
func (r *Region) Still(j int) bool { return r.still != nil && r.still[j] }

// StillFrom returns Still of each neuron from j on, while some layer is not sealed.
func (r *Region) StillFrom(j int) []bool { return r.still[j:] }

// SetStill records whether only pinned inputs feed neuron j, whose layer is not sealed.
func (r *Region) SetStill(j int, still bool) { r.still[j] = still }

// State returns the state of neuron j of layer l.
func (r *Region) State(l *Layer, j int) State {
	switch {
	case r.Still(j):
		return Constant
	case j >= l.Start+l.Free:
		return Linear
	case !l.IsReLU():
		if relax.Constant(l.Func, r.Lo[j], r.Hi[j]) {
			return Constant
		}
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

// Blank returns a region with no layers, to be filled with a specialisation of r.
func (r *Region) Blank(layers, neurons int) *Region {
	floats := memory.Make[float64](4 * neurons)
	part := func(i int) []float64 { return floats[i*neurons:][:0:neurons] }
	return &Region{Lo: part(0), Hi: part(1), Log: r.Log, Net: &Net{
		Layers: make([]Layer, 0, layers), Bias: part(2), Slack: part(3), Origin: slices.Grow(r.Origin[:0:0], neurons),
		Rounding: r.Rounding, Underflow: r.Underflow, Shape: r.Shape,
	}}
}

// Adopt appends neuron j of from, with its bounds.
func (r *Region) Adopt(from *Region, j int, bias, slack float64) {
	r.Lo = append(r.Lo, from.Lo[j])
	r.Hi = append(r.Hi, from.Hi[j])
	r.Origin = append(r.Origin, from.Origin[j])
	r.Bias, r.Slack = append(r.Bias, bias), append(r.Slack, slack)
}
