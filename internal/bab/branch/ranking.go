package branch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Ranking lists the slots of a region's unstable ReLUs in the order in which to split them.
type Ranking []int32

// First returns the first slot that is free, or −1.
func (r Ranking) First(free func(slot int32) bool) int32 {
	if i := slices.IndexFunc(r, free); i >= 0 {
		return r[i]
	}
	return -1
}

// Scores gives ReLUs of the faithful graph a worth that no split changes.
type Scores map[graph.Neuron]float64

// Published bounds the neurons of a fresh region as the Oliva papers do, by DeepZ and DeepPoly, and
// returns their scores, which come from DeepZ.
func Published(ctx context.Context, r *layered.Region) (scores Scores) {
	for _, parallel := range []bool{true, false} {
		tightener := crown.Tightener{Parallel: parallel, Pure: true}
		tightener.Tighten(ctx, r, crown.Schedule{})
		if parallel {
			scores = noise(r)
		}
	}
	return scores
}

// noise returns the coefficient of each ReLU's own noise symbol in the output with the lowest bound.
func noise(r *layered.Region) Scores {
	mixes := make([]crown.Mix, r.Output().Size)
	for i := range mixes {
		mixes[i].Reset([]int{i}, nil)
	}
	pass := crown.Pass[float64]{Parallel: true}
	pass.Load(r)
	pass.RelaxAll(r)
	pass.Start(crown.Slopes, len(mixes))
	pass.Backward(pass.SeedMixes(mixes))
	lowest := max(slices.Index(pass.Bounds, slices.Min(pass.Bounds[:len(mixes)])), 0)
	scores := Scores{}
	for slot, j := range r.Slots {
		scores[r.Origin[j]] = math.Abs(pass.Saved[slot*pass.Width+lowest]) * pass.Gap(slot, 0) / 2
	}
	return scores
}

// Rank orders the unstable ReLUs of r by falling score.
func (s Scores) Rank(r *layered.Region) Ranking {
	ranking, origins := Ranking{}, SlotOrigins(r.Net)
	for k := range r.Layers {
		l := &r.Layers[k]
		for i := 0; i < l.Free && l.IsReLU(); i++ {
			if r.State(l, l.Start+i) == layered.Unstable {
				ranking = append(ranking, int32(l.Slot+i))
			}
		}
	}
	slices.SortStableFunc(ranking, func(a, b int32) int { return cmp.Compare(s[origins[b]], s[origins[a]]) })
	return ranking
}
