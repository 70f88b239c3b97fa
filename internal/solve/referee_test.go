package solve

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// The ceiling of 1 + x is 2 for every positive x, but 1 in float16 for a small one.
func TestADisputedPointStandsAgainstAProof(t *testing.T) {
	sum := fixture.Dense(network.Float16, [][]float64{{1, 1}})
	nets := []*network.Network{fixture.Chain(network.Float16, network.Shape{1}, sum, network.Ceil)}
	var b property.Builder
	low := b.Bound(property.Y(0), property.AtMost, property.Float(1))
	q := fixture.Must(b.Build(property.Flat(1, 1), b.Box([]float64{0x1p-12}, []float64{1}), low))
	asItRuns := fixture.Must(problem.NewIn(t.Context(), nets, q, problem.Strongest, 1))
	inReal := fixture.Must(problem.NewIn(t.Context(), nets, q, problem.Real, 1))

	x := []float64{0x1p-11}
	meeting := func(set *problem.Set) Result {
		s := (&worker{Config: oneThread()}).newSearch(set.At(0), nil, fresh{})
		result, _ := s.conduct(t.Context(), func(context.Context) Outcome {
			s.referee.replay(x)
			return Refuted
		})
		return result
	}
	if r := meeting(asItRuns.InReal()); r.Outcome == Refuted || !errors.Is(r.Doubt, errDisputed) {
		t.Errorf("after the fall to real arithmetic: %+v", r)
	}
	if r := meeting(asItRuns); !slices.Equal(r.suspect, x) {
		t.Errorf("a tentative search does not hand the point on: %+v", r)
	}
	if r := meeting(inReal); r.Outcome != Refuted {
		t.Errorf("with real arithmetic asked for: %+v", r)
	}
	if r := All(t.Context(), asItRuns, oneThread()); !errors.Is(r.Doubt, errDisputed) {
		t.Errorf("the whole search: %+v", r)
	}
}
