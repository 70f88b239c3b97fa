package solve

import (
	"cmp"
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/branch"
	"github.com/lodestar-verifier/lodestar/internal/search"
)

// search grows a tree until it ends. Where a tree outgrows its budget, a fresh one takes its place:
// after a restart, or on a stronger relaxation. Budgets grow geometrically, so the trees that are
// dropped cost a fraction of the whole.
func (j *job) search(ctx context.Context) {
	if !j.goal.Region.PiecewiseLinear() && !j.splitsInputs() {
		j.searchSmooth(ctx)
		return
	}
	plan := escalation{budget: float64(cmp.Or(j.FirstTree, 200)), effort: firstEffort}
	if !j.memo.escalate(ctx, j, &plan) {
		return
	}
	for restart := 0; ; {
		workers := j.branchers(ctx)
		if workers == nil {
			return
		}
		budget := math.Inf(1)
		if restart < j.Restarts {
			budget = math.Ldexp(firstRestart, restart)
		} else if _, ok := workers[0].(*branch.Dual); ok && j.Branch != BranchFixed {
			budget = plan.budget
		}
		switch tree, budget := j.memo.plant(j, j.order(j.net.Free(), j.Seed+uint64(restart)), workers, budget); {
		case !j.grow(ctx, tree, budget):
			return
		case restart < j.Restarts:
			restart++
		case !j.memo.strengthen(ctx, j, &plan):
			return
		}
	}
}

// firstRestart is the nodes that a search may bound before its first restart.
const firstRestart = 512

// grow alternates a tree with attacks, in rounds that grow, and reports whether it spent its budget
// of nodes without coming to an end.
func (j *job) grow(ctx context.Context, tree *search.Tree, budget float64) bool {
	j.Monitor.follow(j, tree)
	if j.MaxNodes > 0 {
		budget = min(budget, float64(j.MaxNodes-j.result.Nodes))
	}
	outcome := tree.Run(ctx, 0)
	for ; outcome == search.Paused && float64(tree.Stats().Nodes) < budget; j.round++ {
		size := math.Ldexp(1, min(j.round, 40))
		j.attackRound(ctx, size)
		outcome = j.memo.run(ctx, j, tree, int64(min(64*size, budget-float64(tree.Stats().Nodes))+1))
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
	case search.Paused:
		if j.MaxNodes > 0 && j.result.Nodes >= j.MaxNodes {
			j.result.Doubt = ErrSpent
			return false
		}
	}
	return outcome == search.Paused
}
