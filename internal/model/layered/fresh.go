package layered

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A Fresh region is a net on a box, before any pass has bounded it. Its slack is not complete, since
// rounding grows with magnitudes that are not known yet. Each layer is sealed when it is first enclosed,
// and only sealed layers can be pruned or passed through backward. Points can be evaluated at any time.
type Fresh struct{ *Region }

// Copy returns a net that stays unsealed when n is sealed. It shares the weights.
func (n *Net) Copy() *Net {
	own := *n
	own.Layers, own.Slack = slices.Clone(n.Layers), memory.Clone(n.Slack)
	return &own
}

// Over returns the region of n on a box, with nothing known yet about later neurons, unless lo and hi go on to them.
func (n *Net) Over(lo, hi []float64) *Fresh {
	own := n.Copy()
	own.ownProducts()
	if slices.ContainsFunc(n.Layers, func(l Layer) bool { return l.Radius > leastDrift }) {
		own.Firm = memory.Clone(n.Slack)
	}
	r := &Region{
		Net: own,
		Lo:  memory.Filled(n.Size(), math.Inf(-1)),
		Hi:  memory.Filled(n.Size(), math.Inf(1)),
	}
	copy(r.Lo, lo)
	copy(r.Hi, hi)
	return Unsealed(r)
}

// Unsealed takes over a region whose slack does not allow for a pass yet.
func Unsealed(r *Region) *Fresh {
	r.still = memory.Make[bool](r.Size())
	for i := range r.Inputs() {
		r.still[i] = Pinned(r.Lo[i], r.Hi[i])
	}
	for k := range r.Layers {
		r.Layers[k].unsealed = true
	}
	return &Fresh{r}
}

// Sealed reports whether the layer's slack covers its radius and the rounding of a pass.
func (l *Layer) Sealed() bool { return !l.unsealed }

// MustBeSealed panics if a layer up to k is not sealed, unless bounding stopped there because r is empty.
// A step that relies on the slack calls it.
func (r *Region) MustBeSealed(k int) {
	if !slices.ContainsFunc(r.Layers[1:k+1], func(l Layer) bool { return l.unsealed }) {
		return
	}
	for j, lo := range r.Lo {
		if lo > r.Hi[j] {
			return
		}
	}
	panic("layered: a layer is used before its slack is complete")
}

// Seal completes the slack of l, given for each of its neurons the sum of the magnitudes of its terms.
func (n *Net) Seal(l *Layer, magnitudes []float64) {
	for i, magnitude := range magnitudes {
		j := l.Start + i
		firm := n.Slack[j] + n.Rounding*(magnitude+math.Abs(n.Bias[j])) + n.Underflow
		n.Slack[j] = (firm + l.Radius*magnitude) * (1 + n.Rounding)
		if n.Drifts() {
			n.Firm[j] = firm
		}
	}
	l.unsealed = false
}

// AllowFor raises the net's allowance for underflow to cover values up to the given magnitude.
func (n *Net) AllowFor(magnitude float64) {
	n.Underflow = max(n.Underflow, roundoff.Underflow*max(magnitude, 1))
}

// A model's own rounding makes each sum drift, by a share of the magnitudes of its terms. That share is the
// layer's radius. Unlike the rest of the slack it is large enough to matter, so a net keeps the two apart.

// leastDrift is the radius from which it pays to measure the drift again.
const leastDrift = 0x1p-36

// Drifts reports whether [Net.Reseal] can shrink the slack of n.
func (n *Net) Drifts() bool { return n.Firm != nil }

// Reseal shrinks the slack of l, in a net that drifts, to what smaller magnitudes allow.
func (n *Net) Reseal(l *Layer, magnitudes []float64) {
	for i, magnitude := range magnitudes {
		j := l.Start + i
		slack := (n.Firm[j] + l.Radius*magnitude) * (1 + n.Rounding)
		if slack < n.Slack[j] {
			n.Slack[j] = slack
		}
	}
}
