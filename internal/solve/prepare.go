package solve

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bab/inputsplit"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// prepare specialises the network to the box, and reports whether anything is left to search.
func (j *job) prepare(ctx context.Context, unsealed *layered.Fresh) bool {
	r := j.goal.Region
	if r.Entries() > j.Schedule.Glance {
		j.attack(ctx, 1, 1, 6)
	}
	if ctx.Err() != nil {
		return false
	}
	if (j.Split == SplitAuto && r.Moving() <= 2*fewInputs || j.Split == SplitInputs) && !r.Dense() {
		j.folder.Limit, j.folder.Tighten = inputsplit.FoldLimit(r.Net), j.narrower.NarrowLast
		var folded *layered.Folded
		outcome := layered.Open
		if unsealed != nil {
			folded, outcome = j.folder.FoldFresh(ctx, unsealed)
		} else {
			folded = j.folder.Fold(ctx, r)
		}
		if outcome == layered.Empty {
			return false
		}
		if folded != nil {
			j.enter(folded.Region)
			return true
		}
		if !r.PiecewiseLinear() { // every smooth neuron would need a cone of its own
			return j.prepareAffine(ctx)
		}
	}
	if j.net.HasProducts() {
		return j.prepareAffine(ctx)
	}
	if j.Branch == BranchFixed {
		if j.scores = branch.Published(ctx, r); ctx.Err() != nil {
			return false
		}
		j.enter(j.restrictor.Prune(r).Region)
		return true
	}
	if !j.tightenFirst(ctx) {
		return false
	}
	if j.splitsInputs() && j.goal.Region.Inputs() <= fewInputs {
		return true
	}
	if !j.sift(ctx) {
		return false
	}
	j.attack(ctx, j.Threads, 1, 16)
	return j.guide.refines() || j.refine(ctx, 0) && j.sift(ctx)
}

// slender reports whether r is so deep and narrow that back-substitution from each layer costs far more
// than carrying affine forms through all of them.
func slender(r *layered.Region) bool { return len(r.Layers) > 100 && r.Size() <= 128*len(r.Layers) }

// tightenFirst is tighten for a fresh region. That costs the square of the depth, since intervals leave most
// neurons unstable. So in a slender net a forward pass of affine arithmetic takes their place, unless a
// certificate would have to tell of it.
func (j *job) tightenFirst(ctx context.Context) bool {
	r := j.goal.Region
	if !slender(r) || r.Log != nil {
		return j.tighten(ctx, crown.Schedule{})
	}
	unstable := func(k int) bool { return !r.Layers[k].IsReLU() || j.tightener.Layer(ctx, r, k, crown.Schedule{}) }
	zonotope := forward.Zonotope{Threads: j.Threads, Memory: j.Memory / 2, Tighten: unstable}
	if zonotope.Enclose(ctx, r) != layered.Open {
		return false
	}
	j.enter(j.restrictor.Prune(r).Region)
	return j.sift(ctx)
}

// neuronSchedule optimises the slopes behind each neuron's bounds.
var neuronSchedule = crown.Schedule{Steps: 15, Rate: 0.3, Decay: 0.92}

// refine tightens the neurons' bounds by optimised slopes, and then by searches of their own with some
// nodes for each bound, on average. It reports whether there is more to do.
func (j *job) refine(ctx context.Context, nodes float64) bool {
	schedule := neuronSchedule
	if j.deviceLanes(j.goal.Region) > 0 {
		schedule = crown.Schedule{} // the roots of those searches optimise the slopes there
	} else if nodes == 0 {
		return j.tighten(ctx, schedule)
	}
	refiner := j.refiner()
	refiner.Step = func() { j.Monitor.refining(j, refiner.Nodes.Load()) }
	j.tightener.Refine = func(r *layered.Region, k int) bool { return refiner.Refine(ctx, r, k, nodes) }
	more := j.tighten(ctx, schedule)
	j.tightener.Refine = nil
	j.result.Nodes += refiner.Nodes.Load()
	return more
}

func (j *job) refiner() *dual.Refiner { return dual.NewRefiner(j.devices, j.Memory/8) }

// tighten narrows the neurons' bounds and prunes the net. It reports whether there is more to do.
func (j *job) tighten(ctx context.Context, s crown.Schedule) bool {
	j.Monitor.bounding(j)
	if ctx.Err() != nil || !j.tightener.Tighten(ctx, j.goal.Region, s) || ctx.Err() != nil {
		return false
	}
	j.enter(j.restrictor.Prune(j.goal.Region).Region)
	return true
}

// sift drops the cases that optimised slopes refute with no split, and reports whether any are left.
func (j *job) sift(ctx context.Context) bool {
	j.leads, j.rootBound = dual.AlphaCROWN(ctx, &j.goal, j.devices[0])
	j.result.Margin = max(j.result.Margin, j.rootBound)
	j.Monitor.bounding(j)
	if len(j.leads) > 0 {
		j.allowance = j.referee.Weigh(j.goal.Region, j.leads[0])
	}
	j.goal.Open = j.goal.Open[:0]
	for _, lead := range j.leads {
		j.goal.Open = append(j.goal.Open, lead.Case)
	}
	return len(j.goal.Open) > 0 && ctx.Err() == nil
}
