package solve

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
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
	if j.splitsInputs() { // whose first node bounds every neuron again
		return !slender(j.goal.Region) || j.sift(ctx)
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
		return l.Slot == 0 || float64(l.Free)*entries >= allowance || j.tightener.Layer(ctx, r, k, crown.Schedule{Steps: 10, Rate: 0.3, Decay: 0.85})
	}
	zonotope := forward.Zonotope{Threads: j.Threads, Memory: j.Memory / 2, Tighten: optimise}
	if ctx.Err() != nil || zonotope.Enclose(ctx, r) != layered.Open {
		return false
	}
	if r.Size() > wideNet {
		r = forward.Linearise(r)
	}
	j.enter(j.restrictor.Prune(r).Region)
	return true
}
