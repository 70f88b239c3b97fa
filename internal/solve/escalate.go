package solve

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
)

// An escalation strengthens the relaxation of a problem that splitting neurons does not finish: first by
// cuts, then by refining the neurons' bounds with ever more effort. What each step gains decides
// whether it is taken again.
type escalation struct {
	budget  float64 // nodes for the next tree
	effort  float64 // nodes for each bound in the next refinement
	uncut   float64 // the root's bound without cuts
	started bool
}

// next takes one step, and reports whether anything is left to search.
func (e *escalation) next(ctx context.Context, j *job) bool {
	share := 0.25 // of the next refinement's nodes, for the tree before it
	if e.started {
		if !j.refine(ctx, e.effort) || !j.sift(ctx) {
			return false
		}
		share, e.effort = treeShare(1-j.rootBound/e.uncut), 4*e.effort
	}
	e.started, e.uncut = true, j.rootBound
	e.budget = math.Inf(1)
	// Intervals are exact on the first layer, so only the later ones can be refined.
	if r := j.goal.Region; e.affords(j, e.effort) {
		e.budget = share * e.effort * 2 * float64(r.Free()-r.Layers[r.LayerOfSlot(0)].Free)
	}
	return e.cut(ctx, j)
}

// jump takes the step that leads to a stage, without the steps before it.
func (e *escalation) jump(ctx context.Context, j *job, stage int) bool {
	for at := 2; at < stage && e.affords(j, 4*e.effort); at++ {
		e.effort *= 4
	}
	e.started, e.uncut = stage > 1 && e.affords(j, e.effort), j.rootBound
	return e.next(ctx, j)
}

// firstEffort is that of the first refinement.
const firstEffort = 8

// affords reports whether the region can be refined with some effort, in the memory allowed.
func (*escalation) affords(j *job, effort float64) bool {
	r := j.goal.Region
	return !oneLayer(r) && j.refiner().Affords(r, effort)
}

// treeShare returns how many nodes the next tree gets for each of the next refinement, given the
// fraction of the root's gap that the last one closed.
func treeShare(gain float64) float64 {
	switch {
	case gain > 0.15:
		return 0.125
	case gain > 0.02:
		return 0.5
	}
	return math.Inf(1)
}

// cut adds cuts to the region, and keeps them if they close enough of the gap to pay for the larger net.
func (e *escalation) cut(ctx context.Context, j *job) bool {
	plain, r := j.goal.Region, dual.Separate(ctx, &j.goal, j.Threads)
	if r == nil {
		return ctx.Err() == nil
	}
	j.enter(r)
	more := j.sift(ctx)
	if 1-j.rootBound/e.uncut < 0.05 {
		j.enter(plain)
	}
	return more
}
