package crown_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// residual returns a net of so many residual blocks on a small image, and a box of the given radius.
func residual(blocks int, radius float64) (net *layered.Net, lo, hi []float64) {
	const channels, side = 8, 6
	rng, b := rand.New(rand.NewPCG(1, 2)), network.NewBuilder(network.Float32)
	convolve := func(x network.Value, inputs int) network.Value {
		weight := fixture.Normal(rng, network.Float32, 0.12, channels, inputs, 3, 3)
		return b.Add(network.Conv{Weight: weight, Window: network.Window{Pads: []int{1, 1, 1, 1}}}, x)
	}
	x := convolve(b.Input("x", network.Shape{1, 1, side, side}), 1)
	for range blocks {
		x = b.Add(network.ReLU, b.Add(network.Add, x, convolve(b.Add(network.ReLU, convolve(x, channels)), channels)))
	}
	for range side * side {
		centre := rng.NormFloat64()
		lo, hi = append(lo, centre-radius), append(hi, centre+radius)
	}
	return layered.Compile(fixture.Must(graph.Lower(graph.Source{Network: fixture.Must(b.Network(x))}))), lo, hi
}

// width returns the sum of those of the outputs.
func width(r *layered.Region) (sum float64) {
	for j := r.Output().Start; j < r.Size(); j++ {
		sum += r.Hi[j] - r.Lo[j]
	}
	return sum
}

func TestPatchesAgreeWithCones(t *testing.T) {
	net, lo, hi := residual(3, 0.01)
	// A hook makes a tightener cut cones.
	cones := net.Over(lo, hi).Region
	(&crown.Tightener{All: true, Refine: func(*layered.Region, int) bool { return true }}).Tighten(t.Context(), cones, crown.Schedule{})
	swept := func(effort crown.Effort) float64 {
		r := net.Over(lo, hi).Region
		(&crown.Tightener{All: true, Threads: 2}).Sweep(t.Context(), r, effort)
		return width(r) / width(cones)
	}
	exact, rough := swept(crown.Effort{}), swept(crown.Effort{Rough: true})
	if exact < 1-1e-6 || exact > 1+1e-6 || rough < exact || rough > 1.01 {
		t.Errorf("the widths are %v in float64 and %v in float32, of those of cones", exact, rough)
	}
	if optimised := swept(crown.Effort{Slopes: crown.Schedule{Steps: 4, Rate: 0.4, Decay: 0.8}}); optimised > 0.99 {
		t.Errorf("optimised slopes leave %v of the width", optimised)
	}
}

// Carried as intervals, the errors of so deep a net would make every later neuron unstable.
func TestZonotopeSurvivesDepth(t *testing.T) {
	net, lo, hi := residual(24, 1e-6)
	swept := func(memory int64, effort crown.Effort) (*layered.Region, crown.Report) {
		r, tightener := net.Over(lo, hi).Region, crown.Tightener{Memory: memory}
		tightener.Sweep(t.Context(), r, effort)
		return r, tightener.Swept()
	}
	forward, quick := swept(1<<26, crown.Effort{Quick: true})
	backward, slow := swept(0, crown.Effort{})
	if !quick.Forward || 4*quick.Work > slow.Work || width(forward) > 1.1*width(backward) {
		t.Errorf("forward: %+v, width %v; backward: %+v, width %v", quick, width(forward), slow, width(backward))
	}
	cramped, _ := swept(1<<12, crown.Effort{Quick: true})
	if width(cramped) > 1.1*width(backward) || slices.Equal(cramped.Lo, forward.Lo) {
		t.Errorf("with no room for a zonotope, the width is %v", width(cramped))
	}
}

// A scale that joins the weights before it can make them underflow, which large inputs then magnify.
func TestSweepsAllowForWeightsThatUnderflow(t *testing.T) {
	const side, small, large = 6, 1e-200, 1e300
	b := network.NewBuilder(network.Float64)
	filled := func(v float64, shape ...int) network.Tensor {
		return network.NewTensor(network.Float64, shape, []float64{v})
	}
	x := b.Add(network.Conv{Weight: filled(small, 1, 1, 1, 1)}, b.Input("x", network.Shape{1, 1, side, side}))
	x = b.Add(network.ReLU, b.Add(network.Mul, x, b.Add(network.Constant{Value: filled(small, 1)})))
	net := layered.Compile(fixture.Must(graph.Lower(graph.Source{Network: fixture.Must(b.Network(x))})))
	lo, hi := slices.Repeat([]float64{large}, side*side), slices.Repeat([]float64{large}, side*side)
	lo[0] = -large
	r, zonotope := net.Over(lo, hi).Region, new(forward.Patches)
	zonotope.Reset(r, layered.NewWiring(r.Net, 1), 1, 1<<20)
	new(forward.Intervals).EncloseAll(t.Context(), r)
	zonotope.Narrow(t.Context(), len(r.Layers)-1)
	if got := r.Hi[r.Output().Start]; got < large*small*small {
		t.Errorf("an output that reaches %v has the upper bound %v", large*small*small, got)
	}
}

func BenchmarkSweep(b *testing.B) {
	net, lo, hi := residual(12, 1e-3)
	for name, memory := range map[string]int64{"backward": 0, "both ways": 1 << 26} {
		b.Run(name, func(b *testing.B) {
			tightener := crown.Tightener{Memory: memory}
			for b.Loop() {
				tightener.Sweep(b.Context(), net.Over(lo, hi).Region, crown.Effort{})
			}
		})
	}
}
