// Package branch holds the branchers of the search: the ways to split a subproblem and bound its parts.
//
//   - [Inputs] halves the box and bounds every unstable neuron again. It suits few moving inputs.
//   - [Dual] fixes ReLU phases and bounds batches of nodes by gradient ascent. It suits large networks.
//   - [Simplex] fixes ReLU phases and solves each node's linear program. It suits small ones.
//   - [Learner] does so depth first, and learns from conflicts. It suits combinatorial problems.
//
// Each closes a node only on a float64 bound that allows for its own rounding, or on exact arithmetic.
package branch

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Goal asks whether any point of a region meets a case, which is to make all of its outputs at
// most zero.
type Goal struct {
	Region  *layered.Region // enclosed or folded; branchers do not change it
	Cases   [][]int         // none is empty
	Open    []int           // the cases still to refute
	Referee Referee

	mirrored bool // the cases are the sides of neurons; see [layered.Region.Mirror]
}

// everyOutput returns the goal of showing each output of r positive. It has no referee.
func everyOutput(r *layered.Region) *Goal {
	g := &Goal{Region: r}
	for row := range r.Output().Size {
		g.Cases, g.Open = append(g.Cases, []int{row}), append(g.Open, row)
	}
	return g
}

// A Referee judges what floating point cannot. It is safe for concurrent use.
type Referee interface {
	// Offer replays a point of r that seems to meet its case, and ends the search if it does.
	Offer(r *layered.Region, p attack.Point)
	// Refute tries to prove in exact arithmetic that no point in the box of r, with the given ReLUs
	// on or off, meets case c. If r has a log, the fact is in it.
	Refute(ctx context.Context, r *layered.Region, c int, phases map[graph.Neuron]bool) (record.Fact, bool)
}

// Refute asks the referee to close case c in the whole box of r.
func (g *Goal) Refute(ctx context.Context, r *layered.Region, c int) bool {
	fact, refuted := g.Referee.Refute(ctx, r, c, nil)
	if refuted {
		noteClosed(r, c, nil, fact)
	}
	return refuted
}

// blur returns how close to zero a case's bound must be for rounding to explain it.
func blur(r *layered.Region, rows []int) (width float64) {
	for _, row := range rows {
		width = max(width, 1024*r.Slack[r.Output().Start+row])
	}
	return width
}

// A split fixes the phase of the ReLU in a slot, after the splits before it.
type split struct {
	before *split
	slot   int32
	on     bool
}

// all yields s and the splits before it, newest first. s may be nil.
func (s *split) all(yield func(*split) bool) {
	for ; s != nil && yield(s); s = s.before {
	}
}

// phases names the splits by the neurons of the faithful graph.
func (s *split) phases(origins []graph.Neuron) map[graph.Neuron]bool {
	phases := map[graph.Neuron]bool{}
	for s := range s.all {
		phases[origins[s.slot]] = s.on
	}
	return phases
}

// slotOrigins returns the faithful neuron of each slot.
func slotOrigins(n *layered.Net) []graph.Neuron {
	origins := make([]graph.Neuron, n.Free())
	for slot, j := range n.Slots {
		origins[slot] = n.Origin[j]
	}
	return origins
}
