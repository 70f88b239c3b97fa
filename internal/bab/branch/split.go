package branch

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Split divides the argument of the neuron in a slot at a point. It is the one way to split a neuron, whatever
// its function: see [relax.Divide].
type Split struct {
	Slot int32
	relax.Break
}

// Phase returns the split of a ReLU, whose sides are off and on.
func Phase(slot int32) Split { return Split{Slot: slot} }

// A Path is one side of a split, after the splits before it. It is immutable, and nil at the root.
type Path struct {
	Before *Path
	Split
	Above bool
}

// Then returns p followed by one side of a split.
func (p *Path) Then(s Split, above bool) *Path { return &Path{Before: p, Split: s, Above: above} }

// All yields p and the paths before it, newest first.
func (p *Path) All(yield func(*Path) bool) {
	for p != nil && yield(p) {
		p = p.Before
	}
}

// Side returns which side of a split p has taken, if it has made that split.
func (p *Path) Side(s Split) (above, made bool) {
	for earlier := range p.All {
		if earlier.Split == s {
			return earlier.Above, true
		}
	}
	return false, false
}

// Narrow returns what p leaves of the range of the neuron in a slot.
func (p *Path) Narrow(slot int32, in relax.Interval) relax.Interval {
	for s := range p.All {
		if s.Slot == slot {
			in = in.Side(s.Break, s.Above)
		}
	}
	return in
}

// Interval returns the range of the argument of neuron j.
func Interval(r *layered.Region, j int) relax.Interval {
	return relax.Interval{Lo: r.Lo[j], Hi: r.Hi[j]}
}

// Ranges returns what p leaves of the argument of each ReLU or step of n that it has split, by its name in the faithful
// graph.
func (p *Path) Ranges(n *layered.Net) map[graph.Neuron]relax.Interval {
	ranges := map[graph.Neuron]relax.Interval{}
	for s := range p.All {
		l, j := Neuron(n, s.Slot)
		if _, piecewise := l.Func.(relax.Piecewise); piecewise {
			ranges[n.Origin[j]] = p.Narrow(s.Slot, relax.Interval{Lo: math.Inf(-1), Hi: math.Inf(1)})
		}
	}
	return ranges
}

// Neuron returns the layer and the number of the neuron in a slot.
func Neuron(n *layered.Net, slot int32) (l *layered.Layer, j int) {
	l = &n.Layers[n.LayerOfSlot(int(slot))]
	return l, l.Start + int(slot) - l.Slot
}

// Last returns the newest split of p as the certificate of r names it.
func (p *Path) Last(r *layered.Region) certificate.Phase {
	_, j := Neuron(r.Net, p.Slot)
	return record.Phase(r.Log.Number(r.Origin[j]), p.Break, p.Above)
}

// Certified returns all splits of p likewise, oldest first.
func (p *Path) Certified(r *layered.Region) (phases []certificate.Phase) {
	for s := range p.All {
		phases = append(phases, s.Last(r))
	}
	slices.Reverse(phases)
	return phases
}

// NoteClosed logs that a fact refutes case c at the end of a path, if r has a log.
func NoteClosed(r *layered.Region, c int, p *Path, f record.Fact) {
	if r.Log != nil {
		r.Log.Settle(certificate.Subject{Index: c}, p.Certified(r), f)
	}
}
