package onnx

import (
	"math"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

func (n *node) activation(op network.Op) *value { return n.Apply(op, n.in[0]) }

// unary returns the translation of an operator with one input and no attributes.
func unary(op network.Op) translation { return func(n *node) *value { return n.activation(op) } }

// chain returns the translation that combines all of the inputs from left to right.
func chain(op network.Binary) translation {
	return func(n *node) *value {
		x := n.in[0]
		for _, y := range n.in[1:] {
			x = n.Apply(op, x, y)
		}
		return x
	}
}

func mean(n *node) *value {
	return n.WithScalar(network.Div, chain(network.Add)(n), float64(len(n.in)))
}
func gelu(n *node) *value {
	if n.choice("approximate", "none", "tanh") == "tanh" {
		return n.activation(network.GeluTanh)
	}
	return n.activation(network.Gelu)
}

func hardSigmoid(n *node) *value {
	return n.activation(network.HardSigmoid{Alpha: n.float("alpha", 0.2), Beta: n.float("beta", 0.5)})
}

func selu(n *node) *value {
	y := n.activation(network.Elu{Alpha: n.float("alpha", 1.67326319217681884765625)})
	return n.WithScalar(network.Mul, y, n.float("gamma", 1.05070102214813232421875))
}

func clip(n *node) *value {
	x := n.in[0]
	low := n.in[1]
	high := n.in[2]
	if (low == nil || low.IsExact()) && (high == nil || high.IsExact()) {
		inf := float32(math.Inf(1))
		return n.activation(network.Clip{Min: n.number("min", 1, -inf), Max: n.number("max", 2, inf)})
	}
	n.Require(len(n.attributes) == 0, "it has limits both as attributes and as inputs")
	scalar := func(limit *value) *value {
		if limit == nil {
			return nil
		}
		return n.Reshape(limit, nil)
	}
	return n.Clamp(x, scalar(low), scalar(high))
}

func softmax(n *node) *value { return n.softmaxOf(n.r.opset) }

// softmaxOf translates the Softmax or LogSoftmax of an opset.
func (n *node) softmaxOf(opset int) *value {
	x, log := n.in[0], n.op == "LogSoftmax"
	if opset >= 13 {
		return n.activation(network.Softmax{Axis: n.axis(-1), Log: log})
	}
	// Earlier versions normalise over all the axes from the given one on.
	axis := n.axis(1)
	if axis == x.Rank()-1 {
		return n.activation(network.Softmax{Axis: axis, Log: log})
	}
	return n.Reshape(n.Apply(network.Softmax{Axis: 1, Log: log}, n.flatten(axis)), x.Shape)
}

func dropout(n *node) *value {
	if n.number("training_mode", 2, 0) != 0 {
		return n.Refuse("Dropout in training mode (call model.eval() before exporting)")
	}
	return n.activation(network.Dropout{Ratio: n.number("ratio", 1, 0.5)})
}

// reducedAxes returns the axes of a reduction, and none if it is to do nothing.
func (n *node) reducedAxes(x *value) []int {
	axes := n.list("axes", 1)
	noop := n.flag("noop_with_empty_axes", false)
	switch {
	case len(axes) > 0:
		return n.axes(axes, x.Rank())
	case noop:
		return nil
	}
	return build.UpTo(x.Rank())
}

func (n *node) reduce(op network.Reduce, x *value) *value {
	op.Axes = n.reducedAxes(x)
	op.KeepDims = n.flag("keepdims", true)
	if len(op.Axes) == 0 {
		return x
	}
	return n.Reduce(op, x)
}

// reduction returns the translation that reduces the first input.
func reduction(op network.Reduce) translation {
	return func(n *node) *value { return n.reduce(op, n.in[0]) }
}

func logSumExp(n *node) *value {
	return n.LogSumExp(n.in[0], n.reducedAxes(n.in[0]), n.flag("keepdims", true))
}

func sumSquare(n *node) *value {
	return n.reduce(network.Reduce{}, n.Apply(network.Mul, n.in[0], n.in[0]))
}

func cumSum(n *node) *value {
	axis := n.Axis(build.ClampInt(n.number("axis", 1, 0)), n.in[0].Rank())
	return n.CumSum(n.in[0], axis, n.flag("exclusive", false), n.flag("reverse", false))
}

func swish(n *node) *value {
	x := n.in[0]
	return n.Apply(network.Mul, x, n.Apply(network.Sigmoid, n.Scale(x, n.float("alpha", 1))))
}

func isNaN(n *node) *value {
	test := n.IsNaN(n.in[0])
	n.r.nanTests[test] = n.in[0]
	return test
}
