package forward

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
)

// wideBox returns a region with enough moving inputs for several tiles.
func wideBox(radius float64) *layered.Region {
	const inputs = 2*widestTile + 30
	s := sample.New(2)
	lo, hi := make([]float64, inputs), make([]float64, inputs)
	for i := range lo {
		lo[i] = s.NormFloat64() / 8
		hi[i] = lo[i] + radius*float64(i%4)
	}
	return skipNet(inputs).Over(lo, hi).Region
}

// With no unstable neuron the net is affine, so each bound is met at the corner that the gradient points to.
func TestZonotopeIsExactOnAnAffinePiece(t *testing.T) {
	r := wideBox(1e-7)
	if outcome := (Zonotope{Threads: 2, Memory: 1 << 30}).Enclose(t.Context(), r); outcome != layered.Open {
		t.Fatalf("the outcome is %v", outcome)
	}
	if r.Unstable() > 0 {
		t.Fatalf("%d neurons are unstable", r.Unstable())
	}
	var net layered.Lanes[float64]
	net.Load(r.Net)
	net.SetLanes(1)
	for j := r.Output().Start; j < r.Size(); j++ {
		for i := range r.Inputs() {
			net.Values[i*net.Width] = r.Lo[i]
		}
		net.Evaluate()
		gradient := make([]float64, len(net.Values))
		gradient[j*net.Width] = 1
		net.Differentiate(gradient, make([]float64, net.Width))
		for i := range r.Inputs() {
			if gradient[i*net.Width] > 0 {
				net.Values[i*net.Width] = r.Hi[i]
			}
		}
		net.Evaluate()
		if top := net.Values[j*net.Width]; !(top <= r.Hi[j] && r.Hi[j]-top < 1e-3*(r.Hi[j]-r.Lo[j])) {
			t.Errorf("output %d reaches %v, and is bounded by [%v, %v]", j, top, r.Lo[j], r.Hi[j])
		}
	}
}

func TestZonotopeFallsBackOnIntervals(t *testing.T) {
	want := wideBox(0.01)
	new(Intervals).EncloseAll(t.Context(), want)
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx     context.Context
		memory  int64
		outcome layered.Outcome
	}{
		"stopped":   {stopped, math.MaxInt64, layered.Stopped},
		"no memory": {t.Context(), 1 << 10, layered.Open},
	} {
		r := wideBox(0.01)
		if outcome := (Zonotope{Memory: c.memory}).Enclose(c.ctx, r); outcome != c.outcome {
			t.Errorf("%s: the outcome is %v", name, outcome)
		}
		if !slices.Equal(r.Hi, want.Hi) || !r.Output().Sealed() {
			t.Errorf("%s: the region is not as intervals leave it", name)
		}
	}
}

func TestZonotopeFindsAnEmptyRegion(t *testing.T) {
	r := wideBox(1e-7)
	r.Narrow(r.Size()-1, 1e6, math.Inf(1))
	if outcome := (Zonotope{Memory: 1 << 30}).Enclose(t.Context(), r); outcome != layered.Empty {
		t.Errorf("the outcome is %v", outcome)
	}
}
