package build

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// Reduce applies op. An empty sum is 0 and an empty product is 1, as in the size of a scalar.
func (n *Node) Reduce(op network.Reduce, x *Tensor) *Tensor {
	if !n.Failed() && x.Shape.Size() == 0 && !op.Mean && (op.With == network.Add || op.With == network.Mul) {
		shape := slices.Clone(x.Shape)
		for _, a := range op.Axes {
			shape[a] = 1
		}
		x = n.Expand(Scalar(x.Type, Truth(op.With == network.Mul)), shape)
	}
	return n.Apply(op, x)
}

// LogSumExp takes off the greatest entry first, as runtimes do. Any other would swamp the result if it
// were far below.
func (n *Node) LogSumExp(x *Tensor, axes []int, keepDims bool) *Tensor {
	top := n.Apply(network.Reduce{With: network.Max, Axes: axes, KeepDims: true}, x)
	total := n.Apply(network.Reduce{Axes: axes, KeepDims: true}, n.Apply(network.Exp, n.Apply(network.Sub, x, top)))
	y := n.Apply(network.Add, n.Apply(network.Log, total), top)
	return n.Apply(network.Reduce{Axes: axes, KeepDims: keepDims}, y)
}

// CumSum gives each position along an axis the sum of those up to it, or from it on if reverse is set.
func (n *Node) CumSum(x *Tensor, axis int, exclusive, reverse bool) *Tensor {
	if n.Failed() || x.Shape.Size() == 0 || !n.Reserve(network.Shape{x.Shape[axis], x.Shape.Size()}) {
		return x
	}
	size, skip := x.Shape[axis], int(Truth(exclusive))
	all, taps := make([]network.Tap, size), make([][]network.Tap, size)
	for i := range all {
		all[i] = network.Tap{From: i, Weight: 1}
		if reverse {
			taps[i] = all[i+skip:]
		} else {
			taps[i] = all[:i+1-skip]
		}
	}
	return n.Apply(network.Resample{Kind: n.Op, Axis: axis, Taps: taps}, x)
}
