package build

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// Normalise divides x by its root mean square over the axes from first on, after taking off its mean if
// centre is set. It works in float32 at least.
func (n *Node) Normalise(x *Tensor, first int, centre bool, epsilon float64) *Tensor {
	if n.Failed() {
		return x
	}
	if x.Type == Float16 {
		y := n.Normalise(n.Cast(x, Float32), first, centre, epsilon)
		return n.Cast(y, Float16)
	}
	mean := network.Reduce{Mean: true, KeepDims: true, Axes: UpTo(x.Rank())[first:]}
	if centre {
		x = n.Apply(network.Sub, x, n.Apply(mean, x))
	}
	variance := n.Apply(mean, n.Apply(network.Power{Exponent: 2}, x))
	return n.Apply(network.Div, x, n.Apply(network.Sqrt, n.WithScalar(network.Add, variance, epsilon)))
}

// NormaliseGroups centres and normalises groups of channels. The result has the shape [batch, groups, rest].
func (n *Node) NormaliseGroups(x *Tensor, groups int, epsilon float64) *Tensor {
	if x.Rank() < 2 || groups < 1 || x.Shape[1]%groups != 0 {
		return n.Fail("the channels of an input of shape %v do not form %d groups", x.Shape, groups)
	}
	return n.Normalise(n.Reshape(x, network.Shape{x.Shape[0], groups, -1}), 2, true, epsilon)
}

// Affine returns x·scale + bias, which must have the shape of x. Either may be nil.
func (n *Node) Affine(x, scale, bias *Tensor) *Tensor {
	y := x
	if scale != nil {
		y = n.Apply(network.Mul, y, scale)
	}
	if bias != nil {
		y = n.Apply(network.Add, y, bias)
	}
	n.Require(slices.Equal(y.Shape, x.Shape), "its scale and bias do not broadcast to %v", x.Shape)
	return y
}
