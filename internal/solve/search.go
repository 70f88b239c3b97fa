package solve

import (
	"context"
	"errors"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bab"
)

// firstRestart is the nodes that a search may bound before its first restart.
const firstRestart = 512

// search grows a tree until it ends. Where a tree outgrows its budget, a fresh one takes its place:
// after a restart, or on a stronger relaxation. Budgets grow geometrically, so the trees that are
// dropped cost a fraction of the whole.
func (j *job) search(ctx context.Context) {
	if !j.goal.Region.PiecewiseLinear() && !j.splitsInputs() {
		j.searchSmooth(ctx)
		return
	}
	how, more := j.choose(ctx)
	outgrows := func(restart int, budget float64) bool {
		order := j.order(j.net.Free(), j.Seed+uint64(restart))
		return j.grow(ctx, j.guide.plant(j, j.hire(how), order, budget))
	}
	plan := escalation{budget: math.Inf(1), effort: firstEffort}
	if how == ascent && j.Branch != BranchFixed { // the others gain nothing from a stronger relaxation
		plan.budget = j.Schedule.FirstTree
		more = more && j.guide.catchUp(ctx, j, &plan)
	}
	for restart := 0; more && restart < j.Restarts; restart++ {
		more = outgrows(restart, math.Ldexp(firstRestart, restart))
	}
	for more && outgrows(j.Restarts, plan.budget) {
		j.guide.drop()
		more = plan.next(ctx, j)
	}
}

// searchSmooth is search for a net with smooth functions and many inputs. It splits neurons, for a
// while and then again on tighter bounds. That alone is not complete, so halving the box takes turns
// with it, at about a quarter of the work, and takes over what it leaves undecided. No guide can
// follow such trees.
func (j *job) searchSmooth(ctx context.Context) {
	doubt, last := j.result.Doubt, ascent
	outgrows := func(how technique, budget float64) bool {
		j.result.Doubt, last = doubt, how
		return j.grow(ctx, fresh{}.plant(j, j.hire(how), j.order(j.net.Free(), j.Seed), budget))
	}
	first := j.Schedule.FirstSmoothTree
	more := outgrows(ascent, first) && j.tightenAffine(ctx, 16*firstAllowance) && j.sift(ctx)
	if j.Split != SplitAuto {
		if more {
			outgrows(ascent, math.Inf(1))
		}
		return
	}
	cost := float64(j.goal.Region.Free() + 40) // of a box, which bounds every neuron again, in other nodes
	for budget := max(4*first, 16*cost); more; budget *= 4 {
		more = outgrows(ascent, budget) && outgrows(halving, budget/cost)
	}
	if last == ascent && errors.Is(j.result.Doubt, ErrUndecided) {
		outgrows(halving, math.Inf(1))
	}
}

// grow alternates a tree with attacks, in rounds that grow, and reports whether it spent its budget
// of nodes without coming to an end.
func (j *job) grow(ctx context.Context, p planting) bool {
	j.Monitor.follow(j, p.tree)
	j.referee.shrinks = p.technique == halving
	budget := min(p.budget, j.Schedule.Nodes-float64(j.result.Nodes))
	left := func() float64 { return budget - float64(p.tree.Stats().Nodes) }
	outcome := p.tree.Run(ctx, 0)
	for ; outcome == bab.Paused && left() > 0; j.round++ {
		if p.tree.Stats().Abandoned && j.referee.problem.Tentative() {
			j.referee.stop(errRounding)
		}
		size := math.Ldexp(1, min(j.round, 40))
		j.attackRound(ctx, p.technique, size)
		outcome = p.advance(ctx, int64(min(64*size*j.pace(p.technique), left())+1))
	}
	j.result.Nodes += p.tree.Stats().Nodes
	if least := p.tree.Bound(); least <= 0 {
		j.result.Margin = max(j.result.Margin, least)
	}
	switch {
	case outcome == bab.Undecided:
		j.result.Doubt = ErrUndecided
	case outcome == bab.OutOfMemory:
		j.result.Doubt = ErrMemory
	case outcome == bab.Paused && float64(j.result.Nodes) >= j.Schedule.Nodes:
		j.result.Doubt = ErrSpent
	case outcome == bab.Paused:
		return true
	}
	return false
}

// pace returns the factor on a round's nodes. Every thread attacks for as long however many there are, so
// with more than two the tree needs more nodes to keep its share of the time.
func (j *job) pace(how technique) float64 {
	if j.onDevice(how) {
		return devicePace
	}
	return max(float64(j.Threads)/2, 1)
}
