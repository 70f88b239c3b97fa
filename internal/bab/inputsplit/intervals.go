package inputsplit

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Lines round a steep function, such as exp on a wide range, can be far looser than intervals. So a net with such
// functions gets intervals at each node too, for as long as they refute something that lines do not.

// longestRest is the most nodes that go without intervals between two that try them.
const longestRest = 64

// A rest counts the nodes that do without intervals. It doubles each time that they gain nothing.
type rest struct{ length, left int }

// triesIntervals reports whether the node with region r should. Optimised lines round ReLUs are never looser.
func (b *Brancher) triesIntervals(r *layered.Region) bool {
	if b.rest.left > 0 {
		b.rest.left--
		return false
	}
	return !r.PiecewiseLinear()
}

// dropEnclosed returns the open cases that the outputs' own bounds do not refute, after intervals were tried.
func (b *Brancher) dropEnclosed(r *layered.Region, open []outcome) []outcome {
	before := len(open)
	var refuted []int
	for _, o := range open {
		if crown.Proves(b.goal.Enclosed(r, o.index)) {
			refuted = append(refuted, o.index)
		}
	}
	r.Log.Exclude(refuted)
	open = slices.DeleteFunc(open, func(o outcome) bool { return slices.Contains(refuted, o.index) })
	switch {
	case len(open) < before:
		b.rest = rest{}
	case before > 0:
		b.rest.left = b.rest.length
		b.rest.length = min(2*b.rest.length+1, longestRest)
	}
	return open
}
