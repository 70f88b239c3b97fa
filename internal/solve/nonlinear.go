package solve

import (
	"cmp"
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
	j.attack(ctx, j.Threads, 1, 16)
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
	return true
}

// searchSmooth is search for a net with smooth functions and many inputs. It splits neurons, for a
// while and then again on tighter bounds. That alone is not complete, so halving the box takes turns
// with it, at about a quarter of the work, and takes over what it leaves undecided.
func (j *job) searchSmooth(ctx context.Context) {
	doubt := j.result.Doubt
	grow := func(neurons bool, budget float64) bool {
		j.ascends, j.halves, j.result.Doubt = neurons, !neurons, doubt
		return j.grow(ctx, search.New(j.order(j.net.Free(), j.Seed), j.branchers(ctx), j.Memory/4), budget)
	}
	firstTree := float64(cmp.Or(j.FirstTree, 2000))
	more := grow(true, firstTree) && j.tightenAffine(ctx, 16*firstAllowance) && j.sift(ctx)
	if j.Split != SplitAuto {
		if more {
			grow(true, math.Inf(1))
		}
		return
	}
	cost := float64(j.goal.Region.Free() + 40) // of a box, which bounds every neuron again, in other nodes
	for budget := max(4*firstTree, 16*cost); more; budget *= 4 {
		more = grow(true, budget) && grow(false, budget/cost)
	}
	if j.ascends && errors.Is(j.result.Doubt, ErrUndecided) {
		grow(false, math.Inf(1))
	}
}
