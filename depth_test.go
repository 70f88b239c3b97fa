package lodestar_test

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/network"
)

// Values keep their size from layer to layer, while sums of magnitudes, and so error terms, grow exponentially.
func TestDepthDoesNotSwampAnEasyProof(t *testing.T) {
	for depth := 24; depth <= 60; depth += 4 {
		proveAndCheck(t, deepChain(t, depth))
	}
}

func deepChain(t *testing.T, depth int) *network.Network {
	const width = 16
	rng := rand.New(rand.NewPCG(1, 2))
	dense := func(inputs int, bias float64) network.Dense {
		weights, biases := make([]float64, width*inputs), make([]float64, width)
		for i := range weights {
			weights[i], biases[i/inputs] = rng.NormFloat64()/math.Sqrt(float64(inputs)), bias
		}
		return network.Dense{Weight: network.NewTensor(network.Float64, network.Shape{width, inputs}, weights), Bias: network.NewTensor(network.Float64, network.Shape{width}, biases)}
	}
	b := network.NewBuilder(network.Float64)
	first := dense(2, 0)
	for i := range first.Weight.F64 {
		first.Weight.F64[i] *= 1e-4
	}
	v := b.Add(first, b.Input("x", network.Shape{1, 2}))
	for range depth {
		v = b.Add(network.ReLU, b.Add(dense(width, 1), v))
	}
	last := network.NewTensor(network.Float64, network.Shape{2, width}, dense(2, 0).Weight.F64)
	net, err := b.Network(b.Add(network.Dense{Weight: last}, v))
	if err != nil {
		t.Fatal(err)
	}
	return net
}

func proveAndCheck(t *testing.T, net *network.Network) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var certificate bytes.Buffer
	q := onSquare(t, "(assert (>= Y_0 100))")
	if result, err := lodestar.Verify(ctx, net, q, lodestar.Options{Proof: &certificate}); err != nil || result.Verdict != lodestar.Unsat {
		t.Fatalf("%v, %v", result.Verdict, err)
	}
	if _, err := lodestar.Check(ctx, net, q, &certificate, lodestar.Options{}); err != nil {
		t.Error(err)
	}
}
