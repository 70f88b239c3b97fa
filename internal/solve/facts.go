package solve

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
)

// The passes that use cheap facts.

// hasTwins reports whether the net has neurons with the same weights on the same inputs, and is still whole.
func (s *search) hasTwins() bool {
	if !s.log.Plain() || s.fresh == nil || s.fresh.Size() < s.net.Size() {
		return false
	}
	if s.condensed != nil {
		return reduce.HasTwins(s.net)
	}
	return s.trunk.hasTwins()
}

// mergeTwins makes one neuron of each such pair.
func (s *search) mergeTwins(ctx context.Context) Outcome {
	if merged := reduce.MergeTwins(ctx, s.fresh, s.tolerance()); merged != nil {
		s.startFrom(merged)
	}
	return Open
}

// dropEnclosed drops the cases that the outputs' own bounds refute. Those are never looser than intervals, as lines
// round a steep function can be.
func (s *search) dropEnclosed(context.Context) Outcome {
	r := s.goal.Region
	least := math.Inf(1)
	var refuted []int
	s.goal.Open = slices.DeleteFunc(s.goal.Open, func(c int) bool {
		bound := s.goal.Enclosed(r, c)
		least = min(least, bound)
		if crown.Proves(bound) {
			refuted = append(refuted, c)
		}
		return crown.Proves(bound)
	})
	r.Log.Exclude(refuted)
	if len(s.goal.Open) == 0 {
		return Refuted
	}
	s.margin = max(s.margin, least)
	return Open
}
