package onnx

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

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
	return n.apply(network.Mul, y, scalar(n.in[0].typ, n.float("gamma", 1.05070102214813232421875)))
}

func celu(n *node) *value {
	alpha := n.float("alpha", 1)
	if !(alpha > 0) {
		return n.refuse("Celu with an alpha that is not positive")
	}
	return n.compose().Celu(n.in[0], scalar(n.in[0].typ, alpha))
}

func pow(n *node) *value {
	x, exponents := n.in[0], n.in[1].tensor.Float64s()
	switch several := len(exponents) == 0 || slices.Min(exponents) != slices.Max(exponents); {
	case x.isConstant && !x.typ.isFloat():
		return n.steps(x.typ, func(x, y float64) float64 { return math.Trunc(math.Pow(x, y)) })
	case x.isConstant && several:
		return n.powers()
	case several:
		return n.refuse("Pow with several different exponents")
	}
	shape, err := ops.Broadcast(x.shape, n.in[1].shape)
	if !n.check(err) {
		return nil
	}
	y := n.activation(network.Power{Exponent: exponents[0]})
	if slices.Equal(shape, x.shape) {
		return y
	}
	return n.expand(y, shape)
}

// powers folds a Pow of floating-point constants entry by entry.
func (n *node) powers() *value {
	x, exponent := n.in[0], n.in[1]
	shape, err := ops.Broadcast(x.shape, exponent.shape)
	if !n.check(err) || !n.room(shape) {
		return nil
	}
	data, radius := make([]float64, shape.Size()), make([]float64, shape.Size())
	bases := index.Expand(x.shape, shape)
	for i, p := range index.Stretch(exponent.tensor.Float64s(), exponent.shape, shape) {
		base := network.Tensor{F64: []float64{x.tensor.At(int(bases[i]))}}
		if x.tensor.Radius != nil {
			base.Radius = x.tensor.Radius[bases[i]:][:1]
		}
		y, err := network.Apply(network.Power{Exponent: p}, x.typ.element(), base)
		if !n.check(err) {
			return nil
		}
		data[i], radius[i] = y.At(0), append(y.Radius, 0)[0]
	}
	y := constantOf(x.typ, shape, data...)
	y.tensor.Radius = radius
	return y
}

// logSumExp takes off the greatest entry first, as runtimes do. Any other would swamp the result if it were far below.
func logSumExp(n *node) *value {
	x := n.in[0]
	axes := n.reducedAxes(x)
	top := n.apply(network.Reduce{With: network.Max, Axes: axes, KeepDims: true}, x)
	total := n.apply(network.Reduce{Axes: axes, KeepDims: true}, n.apply(network.Exp, n.apply(network.Sub, x, top)))
	return n.apply(network.Reduce{Axes: axes, KeepDims: n.flag("keepdims", true)}, n.apply(network.Add, n.apply(network.Log, total), top))
}

// attention takes a query, a key and a value of shape [batch, heads, length, size], and no mask.
func attention(n *node) *value {
	query, key, v := n.in[0], n.in[1], n.in[2]
	switch {
	case slices.ContainsFunc(n.in[3:], func(v *value) bool { return v != nil }) || n.flag("is_causal", false) || n.float("softcap", 0) != 0:
		return n.refuse("Attention with a mask, a cache or softcap")
	case query.rank() != 4 || key.rank() != 4 || v.rank() != 4 || query.shape[1] != key.shape[1]:
		return n.refuse("Attention with grouped queries, or with its heads not on an axis of their own")
	}
	scale := scalar(query.typ, n.float("scale", 0))
	if !n.has("scale") {
		scale = n.apply(network.Power{Exponent: -0.5}, scalar(query.typ, float64(query.shape[3])))
	}
	scores := n.apply(network.Mul, n.matMul(query, n.transposeIf(true, key)), scale)
	return n.matMul(n.apply(network.Softmax{Axis: 3}, scores), v)
}
