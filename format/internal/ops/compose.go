package ops

import (
	"math"

	"github.com/lodestar-verifier/lodestar/network"
)

// An Apply is how a reader adds a layer over its own kind of tensor. Its methods are the operators that
// take several layers.
type Apply[T any] func(op network.Op, args ...T) T

// Normalised divides x by its root mean square over some axes, after taking off its mean if centre is set.
func (apply Apply[T]) Normalised(x T, axes []int, centre bool, epsilon T) T {
	mean := network.Reduce{Mean: true, KeepDims: true, Axes: axes}
	if centre {
		x = apply(network.Sub, x, apply(mean, x))
	}
	variance := apply(mean, apply(network.Power{Exponent: 2}, x))
	return apply(network.Div, x, apply(network.Sqrt, apply(network.Add, variance, epsilon)))
}

// Celu is alpha·elu(x/alpha). The alpha must be positive: for any other, runtimes compute something else.
func (apply Apply[T]) Celu(x, alpha T) T {
	return apply(network.Mul, apply(network.Elu{Alpha: 1}, apply(network.Div, x, alpha)), alpha)
}

// Mish is x·tanh(softplus(x)).
func (apply Apply[T]) Mish(x T) T {
	return apply(network.Mul, x, apply(network.Tanh, apply(network.Softplus, x)))
}

// Softsign is x/(|x| + one).
func (apply Apply[T]) Softsign(x, one T) T {
	return apply(network.Div, x, apply(network.Add, apply(network.Abs, x), one))
}

// MinSoftplusThreshold is the least threshold at which [SoftplusFactor] is close to 1.
const MinSoftplusThreshold = 20

// SoftplusFactor returns the constant that turns softplus(z) into PyTorch's, which is z itself past a
// threshold. It is 1, with a radius that holds the ratio of the two.
func SoftplusFactor(t network.Type, threshold float64) network.Tensor {
	factor := network.NewTensor(t, network.Shape{}, []float64{1})
	factor.Radius = []float64{math.Exp(-min(threshold, 100)) / (MinSoftplusThreshold - 1)}
	return factor
}
