package acceptance

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// deepChain returns a narrow network whose values keep their size from layer to layer, while sums of
// magnitudes, and so error terms, grow exponentially.
func deepChain(t *testing.T, depth int) *network.Network {
	rng := rand.New(rand.NewPCG(1, uint64(depth)))
	draw := func(scale float64, shape ...int) network.Tensor {
		data := make([]float64, network.Shape(shape).Size())
		for i := range data {
			data[i] = scale * rng.NormFloat64()
		}
		return network.NewTensor(network.Float32, shape, data)
	}
	b := network.NewBuilder(network.Float32)
	v, width := b.Input("x", network.Shape{1, 8}), 8
	for range depth {
		v, width = b.Add(network.ReLU, b.Add(network.Dense{Weight: draw(math.Sqrt(2/float64(width)), 16, width), Bias: draw(0.1, 16)}, v)), 16
	}
	net, err := b.Network(b.Add(network.Dense{Weight: draw(0.3, 3, width)}, v))
	if err != nil {
		t.Fatal(err)
	}
	return net
}

func TestDepthDoesNotSwampAnEasyProof(t *testing.T) {
	var b property.Builder
	box := b.Box(slices.Repeat([]float64{0.4999}, 8), slices.Repeat([]float64{0.5001}, 8))
	beats := func(j int) property.Formula {
		lead := property.Y(0).Expr()
		lead.Constant = property.Int(12)
		return b.Compare(property.Y(j).Expr(), property.AtLeast, lead)
	}
	q, err := b.Build(property.Flat(8, 3), box, b.Or(beats(1), beats(2)))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for depth := 32; depth <= 64; depth += 2 {
		net, certificate := deepChain(t, depth), new(bytes.Buffer)
		if result, err := lodestar.Verify(ctx, net, q, lodestar.Options{Proof: certificate}); err != nil || result.Verdict != lodestar.Unsat {
			t.Fatalf("depth %d: %v, %v", depth, result.Verdict, err)
		}
		if _, err := lodestar.Check(ctx, net, q, certificate, lodestar.Options{}); err != nil {
			t.Errorf("depth %d: %v", depth, err)
		}
	}
}

func TestTwoThousandLayersAreDecidedAtTheRoot(t *testing.T) {
	net, q := strays(deepChain(t, 2000), 1, 2, 0.01, 0.01)
	if r := mustVerify(t, net, q, lodestar.Options{}, lodestar.Unsat); r.Nodes != 1 {
		t.Errorf("it took %d nodes", r.Nodes)
	}
	net, q = strays(net, 1, 2, 0.01, -1e-4)
	mustVerify(t, net, q, lodestar.Options{Search: lodestar.Search{NoAttack: true}}, lodestar.Sat)
}
