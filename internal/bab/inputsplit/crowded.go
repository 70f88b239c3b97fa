package inputsplit

import (
	"context"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// What changes for a crowded box: one with many unstable ReLUs. Its bounds are loose because errors multiply from
// layer to layer, and they fall steeply as neurons turn stable.

// adapt sets the lines and the optimiser for a box, which has the given cases.
func (b *Brancher) adapt(r *layered.Region, cases []openCase) {
	b.crowded = r.PiecewiseLinear() && r.Unstable() > b.tuning.Crowd
	b.narrower.Exact.Rule, b.clipper.schedule = certificate.Lines, b.tuning.Clip
	if b.crowded {
		b.narrower.Exact.Rule = certificate.Wary
	}
	// A link has no slope to optimise, so steps pay only for the weights of a mix.
	isMix := func(c openCase) bool { return len(b.goal.Cases[c.index]) > 1 }
	if b.crowded && b.linker != nil && !slices.ContainsFunc(cases, isMix) {
		b.clipper.schedule.Steps = 0
	}
}

// chooseFurther returns the inputs to split after the one that choose has just returned, where the node's bound is
// so far from its margin that its halves would stay open too. That pays only for two runs.
func (b *Brancher) chooseFurther(chosen int, node *bab.Node) (further []int) {
	reach := b.tuning.Hopeless * node.Margin
	for len(further) < b.tuning.Further && 0 < reach && reach < -node.Bound && b.scores[chosen] > 0 {
		reach *= b.tuning.Hopeless
		b.scores[chosen] /= 2
		chosen = max(slices.Index(b.scores, slices.Max(b.scores)), 0)
		further = append(further, chosen)
	}
	return further
}

// divide halves r, which is part of from, along each of some inputs in turn, and visits the parts.
func (b *Brancher) divide(
	ctx context.Context, r *layered.Region, along []int, from *box, out *bab.Harvest, parent int,
) {
	if len(along) == 0 {
		before, _ := out.Children(parent)
		b.visit(ctx, r, from, out, parent)
		if after, _ := out.Children(parent); len(after) > len(before) {
			after[len(before)].Splits = 1 + len(from.further)
		}
		return
	}
	if at, divides := r.InputSet().Middle(along[0]); divides {
		b.divide(ctx, cutOff(r, along[0], at), along[1:], from, out, parent)
	}
	b.divide(ctx, r, along[1:], from, out, parent)
}
