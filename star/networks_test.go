package star_test

import (
	"math"
	"math/rand/v2"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func dense(rng *rand.Rand, inputs, outputs int) network.Dense {
	return network.Dense{Weight: fixture.Normal(rng, network.Float64, 1.5/math.Sqrt(float64(inputs)), outputs, inputs), Bias: fixture.Normal(rng, network.Float64, 0.3, outputs)}
}

// perceptron returns a random dense network whose layers have the given sizes.
func perceptron(rng *rand.Rand, activation network.Op, sizes ...int) *network.Network {
	b := network.NewBuilder(network.Float64)
	v := b.Input("x", network.Shape{1, sizes[0]})
	for i := 1; i < len(sizes); i++ {
		if v = b.Add(dense(rng, sizes[i-1], sizes[i]), v); i < len(sizes)-1 {
			v = b.Add(activation, v)
		}
	}
	return fixture.Must(b.Network(v))
}

// residual returns a random network with a convolution, a residual sum and max pooling.
func residual(rng *rand.Rand) *network.Network {
	b := network.NewBuilder(network.Float64)
	x := b.Input("x", network.Shape{1, 1, 2, 2})
	conv := network.Conv{Weight: fixture.Normal(rng, network.Float64, 0.5, 1, 1, 3, 3), Window: network.Window{Pads: []int{1, 1, 1, 1}}}
	sum := b.Add(network.Add, x, b.Add(network.ReLU, b.Add(conv, x)))
	pooled := b.Add(network.MaxPool{Window: network.Window{Kernel: []int{1, 2}}}, sum)
	return fixture.Must(b.Network(b.Add(dense(rng, 2, 2), b.Add(network.Reshape{Shape: network.Shape{1, 2}}, pooled))))
}

// piecewiseLinear returns one of several kinds of network whose image is a union of polytopes.
func piecewiseLinear(rng *rand.Rand) *network.Network {
	switch rng.IntN(4) {
	case 0:
		return residual(rng)
	case 1:
		return perceptron(rng, network.LeakyReLU{Alpha: 0.1}, 2, 4, 4, 2)
	}
	return perceptron(rng, network.ReLU, 1+rng.IntN(3), 5, 4, 3, 2)
}
