package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// epsilon returns that of a normalisation, and checks the type in which it works.
func (n *node) epsilon() float64 {
	stash := build.Type(n.int("stash_type", int(build.Float32)))
	if stash != build.Float32 && stash != n.in[0].Type {
		n.Refuse("%s that stashes %v", n.op, stash)
	}
	return n.float("epsilon", 1e-5)
}

func layerNorm(n *node) *value {
	return n.Affine(n.Normalise(n.in[0], n.axis(-1), true, n.epsilon()), n.in[1], n.in[2])
}

func rmsNorm(n *node) *value {
	return n.Affine(n.Normalise(n.in[0], n.axis(-1), false, n.epsilon()), n.in[1], nil)
}

func instanceNorm(n *node) *value {
	x, groups := n.in[0], n.in[1].Shape.Size()
	fits := x.Rank() >= 2 && x.Shape[1] == groups
	n.Require(fits, "the channels of an input of shape %v do not form %d groups", x.Shape, groups)
	return n.normalisedGroups(groups)
}

func groupNorm(n *node) *value { return n.normalisedGroups(n.requiredInt("num_groups")) }

// normalisedGroups normalises groups of channels. The scale and the bias have an entry for each
// channel, except that GroupNormalization had one for each group before opset 21.
func (n *node) normalisedGroups(groups int) *value {
	x := n.in[0]
	y := n.NormaliseGroups(x, groups, n.epsilon())
	if n.Failed() {
		return nil
	}
	parts := x.Shape[1]
	if n.r.opset < 21 {
		parts = groups
	}
	y = n.Reshape(y, network.Shape{x.Shape[0], parts, -1})
	column := network.Shape{parts, 1}
	return n.Reshape(n.Affine(y, n.Reshape(n.in[1], column), n.Reshape(n.in[2], column)), x.Shape)
}

func lpNorm(n *node) *value { return n.activation(network.LpNorm{Axis: n.axis(-1), P: n.int("p", 2)}) }
func batchNorm(n *node) *value {
	if n.flag("training_mode", false) || len(n.outputs) > 1 && slices.Max(n.outputs[1:]) != "" {
		return n.Refuse("BatchNormalization in training mode (call model.eval() before exporting)")
	}
	x := n.in[0]
	op := network.BatchNorm{
		Scale: n.in[1].Value, Bias: n.in[2].Value, Mean: n.in[3].Value, Variance: n.in[4].Value,
		Epsilon: n.float("epsilon", 1e-5),
	}
	if spatial := n.flag("spatial", true); x.Rank() == 0 || spatial && x.Rank() > 1 {
		return n.Apply(op, x)
	}
	// Each entry of a sample has statistics of its own. A vector is a batch with one channel.
	return n.Reshape(n.Apply(op, n.flatten(1)), x.Shape)
}

func meanVarianceNorm(n *node) *value {
	x, axes := n.in[0], []int{0, 2, 3}
	if n.has("axes") {
		axes = n.ints("axes")
	}
	mean := network.Reduce{Mean: true, KeepDims: true, Axes: n.axes(axes, x.Rank())}
	x = n.Apply(network.Sub, x, n.Apply(mean, x))
	deviation := n.Apply(network.Sqrt, n.Apply(mean, n.Apply(network.Power{Exponent: 2}, x)))
	return n.Apply(network.Div, x, n.WithScalar(network.Add, deviation, 1e-9))
}

// localResponseNorm divides by a power of the squares in a window of channels.
func localResponseNorm(n *node) *value {
	x, size := n.in[0], n.requiredInt("size")
	n.Require(x.Rank() >= 2 && size > 0, "it cannot take %d channels of an input of shape %v", size, x.Shape)
	if n.Failed() {
		return nil
	}
	window := network.Window{Kernel: []int{size, 1}, Pads: []int{(size - 1) / 2, 0, size / 2, 0}}
	squares := n.Reshape(n.Apply(network.Power{Exponent: 2}, x), network.Shape{x.Shape[0], 1, x.Shape[1], -1})
	means := n.Reshape(n.Apply(network.AveragePool{Window: window, CountPads: true}, squares), x.Shape)
	base := n.WithScalar(network.Add, n.Scale(means, n.float("alpha", 1e-4)), n.float("bias", 1))
	return n.Apply(network.Mul, x, n.Apply(network.Power{Exponent: -n.float("beta", 0.75)}, base))
}
