package solve

import (
	"context"
	"errors"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound"
	"github.com/lodestar-verifier/lodestar/internal/search"
)

// wideNet is the number of neurons from which a net is worth linearising: the lanes of a pass no
// longer fit any cache.
const wideNet = 1 << 16

// firstAllowance is what optimising the bounds of one layer may cost at first, in multiply-adds for
// one pass over each of its neurons.
const firstAllowance = 1 << 27

// prepareAffine is prepare for a net with products, or with wide smooth layers. Back-substitution from
// each of those would be too dear, so one pass of affine arithmetic bounds them all.
func (j *job) prepareAffine(ctx context.Context) bool {
	if !j.tightenAffine(ctx, 0) {
		return false
	}
	if j.splitsInputs() {
		return true
	}
	if !j.sift(ctx) {
		return false
	}
	j.attack(ctx, j.Threads, 16, 16)
	return j.tightenAffine(ctx, firstAllowance) && j.sift(ctx)
}

// tightenAffine is tighten by affine arithmetic. On the way it optimises the bounds of each layer
// that an allowance pays for.
func (j *job) tightenAffine(ctx context.Context, allowance float64) bool {
	r := j.goal.Region
	entries := float64(r.Entries())
	optimise := func(k int) bool {
		l := &r.Layers[k]
		return l.Slot == 0 || float64(l.Free)*entries >= allowance || j.tightener.Layer(ctx, r, k, bound.Schedule{Steps: 10, Rate: 0.3, Decay: 0.85})
	}
	if ctx.Err() != nil || !r.EncloseAffine(ctx, j.Threads, j.Memory/2, optimise) || ctx.Err() != nil {
		return false
	}
	if r.Size() > wideNet {
		r = r.Linearised()
	}
	j.enter(j.restrictor.Prune(r))
	j.debug("affine")
	return true
}

// searchSmooth is search for a net with smooth functions and many inputs. It splits neurons, first for
// a while and then, on tighter bounds, to the end. That alone is not complete, so halving the box takes
// turns with it at about a quarter of the work, and takes over what it leaves undecided.
func (j *job) searchSmooth(ctx context.Context) {
	doubt := j.result.Doubt
	plant := func(ascends bool) *search.Tree {
		j.ascends, j.halves = ascends, !ascends
		return search.New(j.order(j.net.Free(), j.Seed), j.branchers(ctx), j.Memory/4)
	}
	budget := 2000.0
	if !j.grow(ctx, plant(true), budget) {
		if !errors.Is(j.result.Doubt, ErrUndecided) {
			return
		}
	} else if !j.tightenAffine(ctx, 16*firstAllowance) || !j.sift(ctx) {
		return
	}
	j.result.Doubt = doubt
	neurons := plant(true)
	if j.Split != SplitAuto {
		j.grow(ctx, neurons, math.Inf(1))
		return
	}
	boxes, share := plant(false), 1/float64(j.goal.Region.Free()+40) // a box bounds every neuron again
	resume := func(tree *search.Tree, budget float64) bool {
		j.result.Nodes -= tree.Stats().Nodes // grow counts them all
		return j.grow(ctx, tree, budget)
	}
	for budget *= 4; resume(neurons, budget); budget *= 2 {
		if share*budget >= 16 && !resume(boxes, share*budget) {
			return
		}
	}
	if errors.Is(j.result.Doubt, ErrUndecided) {
		j.result.Doubt = doubt
		resume(boxes, math.Inf(1))
	}
}
