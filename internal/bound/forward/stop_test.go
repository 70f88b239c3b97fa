package forward

import (
	"context"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

// A countdown is a context that ends after it has been asked so many times.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestPassesStopPartway(t *testing.T) {
	g := fixture.Must(graph.Lower(graph.Source{Network: fixture.Fresh("4,relu,4,relu,4,relu,4,relu,1", 2)}))
	lo, hi := []float64{-1, -1}, []float64{1, 1}
	soon := func() context.Context { return &countdown{t.Context(), 2} }
	if layered.CompileTrunk(soon(), g, 1) != nil {
		t.Error("compiling went on to the end")
	}
	if outcome := new(Intervals).EncloseAll(soon(), layered.Compile(g).Over(lo, hi).Region); outcome != layered.Stopped {
		t.Errorf("intervals came to %v", outcome)
	}
	if NewBoxes(layered.CompileTrunk(t.Context(), g, 1)).Bound(soon(), [][]float64{lo}, [][]float64{hi}, 2) {
		t.Error("the batch of boxes went on to the end")
	}
}
