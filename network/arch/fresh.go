package arch

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/network"
)

// Fresh returns float32 parameters to start training from. Weights and biases are uniform in
// ±1/√(inputs of a neuron), and batch normalisation starts as the identity.
func Fresh(seed uint64) Source { return &fresh{random: rand.New(rand.NewPCG(seed, 0))} }

type fresh struct {
	random *rand.Rand
	count  int
}

func (*fresh) elementType() network.Type { return network.Float32 }

func (*fresh) finish() error { return nil }

func (f *fresh) weights(module string, shape network.Shape, bias bool) (weights, error) {
	f.count += shape.Size()
	if f.count > network.MaxSize {
		return weights{}, fmt.Errorf("the network exceeds the limit of %d weights", network.MaxSize)
	}
	limit := float32(1 / math.Sqrt(float64(shape[1:].Size())))
	w := weights{module: module, weight: f.uniform(shape, limit)}
	if bias {
		w.bias = f.uniform(shape[:1], limit)
	}
	return w, nil
}

func (f *fresh) uniform(shape network.Shape, limit float32) network.Tensor {
	t := network.Tensor{Shape: shape, F32: memory.Make[float32](shape.Size())}
	for i := range t.F32 {
		t.F32[i] = (f.random.Float32() - 0.5) * (2 * limit)
	}
	return t
}

func (*fresh) statistics(module string, channels int) (statistics, error) {
	return statistics{module, identity(channels)}, nil
}

// identity returns the statistics that change nothing.
func identity(channels int) network.BatchNorm {
	filled := func(x float32) network.Tensor {
		return network.Tensor{Shape: network.Shape{channels}, F32: slices.Repeat([]float32{x}, channels)}
	}
	return network.BatchNorm{Scale: filled(1), Bias: filled(0), Mean: filled(0), Variance: filled(1)}
}
