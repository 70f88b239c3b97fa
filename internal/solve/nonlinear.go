package solve

import (
	"context"
)

// prepareProducts is prepare for a net that multiplies neurons together. Back-substitution from each
// of its products would be too dear, so one pass of affine arithmetic bounds them all.
func (j *job) prepareProducts(ctx context.Context) bool {
	r := j.goal.Region
	if !r.EncloseAffine(ctx, j.Threads, j.Memory/2) || ctx.Err() != nil {
		return false
	}
	j.debug("affine")
	j.enter(j.restrictor.Prune(r))
	j.debug("pruned")
	return j.sift(ctx)
}
