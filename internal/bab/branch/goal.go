// Package branch holds what the branchers share: the [Goal] of a search, the [Split] of a neuron, and the
// [Tracker] that keeps a saved tree in step. Each brancher is a package beside it:
//
//   - inputsplit halves the box and bounds every unstable neuron again. It suits few moving inputs.
//   - dual splits neurons and bounds batches of nodes by β-CROWN. It suits large networks.
//   - lpsplit splits ReLUs and solves each node's linear program. It suits small or combinatorial ones.
//
// Each closes a node only on a float64 bound that allows for its own rounding, or on exact arithmetic.
package branch

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bound/difference"
	"github.com/lodestar-verifier/lodestar/internal/bound/exact"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Goal asks whether any point of a region meets a case, which is to make all of its outputs at
// most zero.
type Goal struct {
	Region *layered.Region // enclosed or folded; branchers do not change it
	// Uncut, unless it is nil, is Region without any cuts that it has, and tells that cuts pay there.
	Uncut   *layered.Region
	Aim     int     // the case at which the cuts of Region are aimed
	Cases   [][]int // none is empty
	Open    []int   // the cases still to refute
	Referee Referee
	Pairs   *difference.Pairs // of the neurons of two runs; nil for none
	Threads int               // that may share the search for cuts; zero for one
	Memory  int64             // the most bytes for the zonotope of one brancher; zero for none
	Tuning  *Tuning           // nil for the default
}

// A Referee judges what floating point cannot. It is safe for concurrent use.
type Referee interface {
	// Offer replays a point of r that seems to meet its case, and ends the search if it does.
	Offer(r *layered.Region, p attack.Point)
	// Refute tries to prove in exact arithmetic that no point in the box of r, with the given ranges
	// of ReLUs and steps, meets case c. If r has a log, the fact is in it.
	Refute(ctx context.Context, r *layered.Region, c int, splits exact.Splits) (record.Fact, bool)
}

// Refute asks the referee to close case c in the whole box of r.
func (g *Goal) Refute(ctx context.Context, r *layered.Region, c int) bool {
	fact, refuted := g.Referee.Refute(ctx, r, c, nil)
	if refuted {
		NoteClosed(r, c, nil, fact)
	}
	return refuted
}

// Enclosed returns the bound on case c that the bounds of the outputs of r give.
func (g *Goal) Enclosed(r *layered.Region, c int) float64 {
	bound := math.Inf(-1)
	for _, row := range g.Cases[c] {
		bound = max(bound, r.Lo[r.Output().Start+row])
	}
	return bound
}

// tieSlacks is the width of a tie, in units of the slack of a margin.
const tieSlacks = 1024

// TieWidth returns how close to zero a case's bound must be for rounding to explain it.
func TieWidth(r *layered.Region, rows []int) (width float64) {
	for _, row := range rows {
		width = max(width, tieSlacks*r.Slack[r.Output().Start+row])
	}
	return width
}

// SlotOrigins returns the faithful neuron of each slot.
func SlotOrigins(n *layered.Net) []graph.Neuron {
	origins := make([]graph.Neuron, n.Free())
	for slot, j := range n.Slots {
		origins[slot] = n.Origin[j]
	}
	return origins
}
