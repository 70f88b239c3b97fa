package solve

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/branch"

	"github.com/lodestar-verifier/lodestar/internal/search"
	"github.com/lodestar-verifier/lodestar/internal/tune"
)

// search grows a tree until it ends. It drops the tree for a fresh one after refining the neurons'
// bounds, for as long as that pays, and at each restart. Budgets grow geometrically, so the trees
// that are dropped cost a fraction of the whole.
func (j *job) search(ctx context.Context) {
	effort, share := tune.F("F0", 8), tune.F("S0", 0.25) // nodes for each bound, and the tree's nodes for each of those
	for restart := 0; ; {
		workers := j.branchers(ctx)
		if workers == nil {
			return
		}
		budget := math.Inf(1)
		refinable := j.refinable(workers[0])
		if restart < j.Restarts {
			budget = math.Ldexp(firstRestart, restart)
		} else if refinable > 0 && share > 0 {
			budget = share * effort * float64(refinable)
		}
		tree := search.New(j.order(j.net.Free(), j.Seed+uint64(restart)), workers, j.Memory/2)
		if !j.grow(ctx, tree, budget) {
			return
		}
		if restart < j.Restarts {
			restart++
			continue
		}
		before := j.rootBound
		if !j.refine(ctx, effort) {
			return
		}
		effort, share = effort*tune.F("FM", 4), treeShare(1-j.rootBound/before)
	}
}

// firstRestart is the nodes that a search may bound before its first restart.
const firstRestart = 512

// treeShare returns how many nodes the next tree gets for each of the next refinement, given the
// fraction of the root's gap that the last one closed. Zero means that refining has stopped paying.
func treeShare(gain float64) float64 {
	switch {
	case gain > 0.15:
		return 0.125
	case gain > tune.F("G0", 0.03):
		return 0.5
	}
	return 0
}

// refinable returns how many bounds refining would search for, or 0 if it does not apply.
func (j *job) refinable(b search.Brancher) int {
	r := j.goal.Region
	if _, ok := b.(*branch.Dual); !ok || j.Branch == BranchFixed || r.Free() == 0 {
		return 0
	}
	return 2 * (r.Free() - r.Layers[r.LayerOfSlot(0)].Free)
}

// grow alternates a tree with attacks, in rounds that grow, and reports whether it spent its budget
// of nodes without coming to an end.
func (j *job) grow(ctx context.Context, tree *search.Tree, budget float64) bool {
	outcome := tree.Run(ctx, 0)
	for ; outcome == search.Paused && float64(tree.Stats().Nodes) < budget; j.round++ {
		size := math.Ldexp(1, min(j.round, 40))
		j.attackRound(ctx, size)
		outcome = tree.Run(ctx, int64(min(64*size, budget-float64(tree.Stats().Nodes))+1))
		j.debug("round %d %+v %g", j.round, tree.Stats(), tree.Bound())
	}
	j.result.Nodes += tree.Stats().Nodes
	if least := tree.Bound(); least <= 0 {
		j.result.Margin = max(j.result.Margin, least)
	}
	switch outcome {
	case search.Undecided:
		j.result.Doubt = ErrUndecided
	case search.OutOfMemory:
		j.result.Doubt = ErrMemory
	}
	return outcome == search.Paused
}
