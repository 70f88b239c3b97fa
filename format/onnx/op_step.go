package onnx

import (
	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

const argMaxAttributes = "axis keepdims select_last_index"

// step returns the translation of Sign, Floor, Ceil or Round.
func step(op network.Activation) translation {
	return func(n *node) *value { return n.Step(op, n.in[0]) }
}

// relation returns the translation of a comparison or a logical operator.
func relation(op network.Relation) translation {
	return func(n *node) *value { return n.Compare(op, n.in[0], n.in[1]) }
}

func argMax(n *node) *value {
	return n.ArgMax(network.ArgMax{
		Axis: n.int("axis", 0), Min: n.op == "ArgMin",
		Last: n.flag("select_last_index", false), KeepDims: n.flag("keepdims", true),
	}, n.in[0])
}

func oneHot(n *node) *value {
	depth, values := n.Integers(n.in[1]), n.Reshape(n.in[2], network.Shape{2})
	n.Require(len(depth) == 1, "its depth has shape %v, but must be a scalar", n.in[1].Shape)
	if n.Failed() {
		return nil
	}
	return n.OneHot(n.in[0], depth[0], n.int("axis", -1), n.Part(values, 0, 0, 1), n.Part(values, 0, 1, 1))
}

func hardmax(n *node) *value {
	x, axis := n.in[0], 1
	if n.r.opset >= 13 {
		axis = n.axis(-1)
	} else {
		x = n.flatten(n.axis(1))
	}
	top := n.ArgMax(network.ArgMax{Axis: axis}, x)
	if n.Failed() {
		return nil
	}
	return n.Reshape(n.OneHot(top, x.Shape[axis], axis, build.Scalar(x.Type, 0), build.Scalar(x.Type, 1)), n.in[0].Shape)
}

func thresholdedReLU(n *node) *value {
	x := n.in[0]
	return n.Where(n.Compare(network.Greater, x, build.Scalar(x.Type, n.float("alpha", 1))), x, build.Scalar(x.Type, 0))
}

func shrink(n *node) *value {
	x := n.in[0]
	bias, limit := n.float("bias", 0), n.float("lambd", 0.5)
	n.Require(x.Type.IsFloat(), "its input is %v, not floating-point", x.Type)
	above := n.Compare(network.Greater, x, build.Scalar(x.Type, limit))
	below := n.Compare(network.Less, x, build.Scalar(x.Type, -limit))
	rest := n.Where(above, n.WithScalar(network.Sub, x, bias), build.Scalar(x.Type, 0))
	return n.Where(below, n.WithScalar(network.Add, x, bias), rest)
}
