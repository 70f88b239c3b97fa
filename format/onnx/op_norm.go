package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/network"
)

// normalised normalises x over the axes from first on, in float32 at least.
func (n *node) normalised(x *value, first int, centre bool) *value {
	typ, epsilon := x.typ, n.float("epsilon", 1e-5)
	if stash := dataType(n.int("stash_type", int(float32Type))); stash != float32Type && stash != typ {
		n.refuse("%s that stashes %v", n.op, stash)
	}
	if n.failed() {
		return x
	}
	if typ.element() == network.Float16 {
		x = n.apply(network.Cast{To: network.Float32}, x)
	}
	y := n.compose().Normalised(x, ops.UpTo(x.rank())[first:], centre, scalar(x.typ, epsilon))
	if x.typ != typ {
		y = n.apply(network.Cast{To: typ.element()}, y)
	}
	return y
}

// affine returns x·scale + bias, which must have the shape of x. The bias may be nil.
func (n *node) affine(x, scale, bias *value) *value {
	y := n.apply(network.Mul, x, scale)
	if bias != nil {
		y = n.apply(network.Add, y, bias)
	}
	n.require(slices.Equal(y.shape, x.shape), "its scale and bias do not broadcast to %v", x.shape)
	return y
}

func layerNorm(n *node) *value {
	x := n.in[0]
	return n.affine(n.normalised(x, n.axis(n.int("axis", -1), x.rank()), true), n.in[1], n.in[2])
}

func rmsNorm(n *node) *value {
	x := n.in[0]
	return n.affine(n.normalised(x, n.axis(n.int("axis", -1), x.rank()), false), n.in[1], nil)
}

func instanceNorm(n *node) *value { return n.normalisedGroups(n.in[1].shape.Size()) }

func groupNorm(n *node) *value { return n.normalisedGroups(n.requiredInt("num_groups")) }

// normalisedGroups normalises groups of channels. The scale and the bias have an entry for each
// channel, except that GroupNormalization had one for each group before opset 21.
func (n *node) normalisedGroups(groups int) *value {
	x := n.in[0]
	fits := x.rank() >= 2 && groups > 0 && x.shape[1]%groups == 0 && (n.op == "GroupNormalization" || x.shape[1] == groups)
	if !n.require(fits, "the channels of an input of shape %v do not form %d groups", x.shape, groups) {
		return nil
	}
	split := func(x *value, parts int) *value {
		return n.reshape(x, ops.Infer(network.Shape{n.in[0].shape[0], parts, -1}, x.shape.Size()))
	}
	y, parts := n.normalised(split(x, groups), 2, true), x.shape[1]
	if n.op == "GroupNormalization" && n.r.opset < 21 {
		parts = groups
	}
	column := network.Shape{parts, 1}
	return n.reshape(n.affine(split(y, parts), n.reshape(n.in[1], column), n.reshape(n.in[2], column)), x.shape)
}

func lpNorm(n *node) *value {
	return n.activation(network.LpNorm{Axis: n.axis(n.int("axis", -1), n.in[0].rank()), P: n.int("p", 2)})
}
