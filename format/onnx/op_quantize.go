package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// runtimeDomain holds the operators that onnxruntime's quantiser writes where ONNX has none.
const runtimeDomain = "com.microsoft"

// runtimeOperators is sorted by name.
var runtimeOperators = [...]operator{
	{"DequantizeLinear", "XXx", "axis", dequantize},
	{"QGemm", "XXXCCCcxx", "alpha transA transB", quantizedGemm},
	{"QLinearAdd", "XXxXXxXx", "", onGrids(2, chain(network.Add))},
	{"QLinearAveragePool", "XXxXx", windowAttributes + " ceil_mode channels_last count_include_pad",
		onGrids(1, averagePool)},
	{"QLinearConcat", "XXX+", "axis", quantizedConcat},
	{"QLinearGlobalAveragePool", "XXXXX", "channels_last", onGrids(1, func(n *node) *value {
		return n.globalPool(network.Reduce{Mean: true})
	})},
	{"QLinearLeakyRelu", "XXxXx", "alpha", onGrids(1, func(n *node) *value {
		return n.activation(network.LeakyReLU{Alpha: n.float("alpha", 0.01)})
	})},
	{"QLinearMul", "XXxXXxXx", "", onGrids(2, chain(network.Mul))},
	{"QLinearSigmoid", "XXxXx", "", onGrids(1, unary(network.Sigmoid))},
	{"QLinearSoftmax", "XXxXX", "axis opset", onGrids(1, func(n *node) *value {
		return n.softmaxOf(n.int("opset", n.r.opset))
	})},
	{"QuantizeLinear", "XXx", "axis", quantize},
}

// grid returns the scale and the zero point that are inputs i and i+1, shaped for x.
func (n *node) grid(i int, x *value, axis int) build.Grid {
	return n.GridAlong(build.Grid{Scale: n.in[i], Zero: n.in[i+1]}, x, axis, n.int("block_size", 0))
}

// scalarGrid is grid for an operator that takes one for the whole tensor.
func (n *node) scalarGrid(i int) build.Grid { return n.grid(i, build.Scalar(build.Float32, 0), 0) }

func quantize(n *node) *value {
	to := build.Type(n.int("output_dtype", 0))
	switch {
	case n.in[2] != nil:
		n.Require(to == 0 || to == n.in[2].Type, "its zero point is %v, but its output_dtype is %v", n.in[2].Type, to)
		to = n.in[2].Type
	case to == 0:
		to = build.Uint8
	}
	g := n.grid(1, n.in[0], n.int("axis", 1))
	if precision := n.int("precision", 0); precision != 0 {
		g.Scale = n.Cast(g.Scale, build.Type(precision))
	}
	return n.Quantize(n.in[0], g, to)
}

func dequantize(n *node) *value {
	g := n.grid(1, n.integer(0), n.int("axis", 1))
	if to := n.int("output_dtype", 0); to != 0 {
		g.Scale = n.Cast(g.Scale, build.Type(to))
	}
	return n.Dequantize(n.in[0], g)
}

func dynamicQuantize(n *node) *value {
	g := n.FittedGrid(n.in[0])
	n.more = []*value{g.Scale, g.Zero}
	return n.Quantize(n.in[0], g, build.Uint8)
}

// perRow shapes the scale or the zero point of the left factor of a product, which may have one for each row.
func (n *node) perRow(part *value) *value {
	if part != nil && part.Rank() == 1 && part.Shape[0] > 1 {
		return n.Unsqueeze(part, 1)
	}
	return part
}

func matMulInteger(n *node) *value {
	return n.MatMul(n.Centred(n.in[0], n.perRow(n.in[2])), n.Centred(n.in[1], n.in[3]))
}

func quantizedMatMul(n *node) *value {
	sums := n.MatMul(n.Centred(n.in[0], n.perRow(n.in[2])), n.Centred(n.in[3], n.in[5]))
	return n.Requantize(sums, n.perRow(n.in[1]), n.in[4], n.scalarGrid(6), n.in[7].Type)
}

// integerConv convolves x and w, each less its zero point, and adds a bias that may be nil.
func (n *node) integerConv(x, xZero, w, wZero, bias *value) *value {
	xZero = n.GridAlong(build.Grid{Zero: xZero}, build.Scalar(x.Type, 0), 0, 0).Zero
	wZero = n.GridAlong(build.Grid{Zero: wZero}, w, 0, 0).Zero
	return n.with(conv, n.Centred(x, xZero), n.Centred(w, wZero), bias)
}

// with translates the node as another operator, on other inputs.
func (n *node) with(translate translation, inputs ...*value) *value {
	if n.Failed() {
		return build.Unknown(false)
	}
	other := *n
	other.in = inputs
	if y := translate(&other); y != nil {
		return y
	}
	return build.Unknown(false)
}

func convInteger(n *node) *value { return n.integerConv(n.in[0], n.in[2], n.in[1], n.in[3], nil) }

func quantizedConv(n *node) *value {
	sums := n.integerConv(n.in[0], n.in[2], n.in[3], n.in[5], n.in[8])
	perChannel := n.GridAlong(build.Grid{Scale: n.in[4]}, sums, 1, 0).Scale
	return n.Requantize(sums, n.scalarGrid(1).Scale, perChannel, n.scalarGrid(6), n.in[7].Type)
}

func quantizedGemm(n *node) *value {
	left := n.scalarGrid(1)
	n.Require(n.in[0].Rank() == 2 && n.in[3].Rank() == 2, "it needs two matrices")
	a := n.transposeIf(n.flag("transA", false), n.Centred(n.in[0], left.Zero))
	b := n.Centred(n.transposeIf(n.flag("transB", false), n.in[3]), n.in[5])
	sums := n.MatMul(a, b)
	if n.in[6] != nil {
		sums = n.Apply(network.Add, sums, n.in[6])
	}
	left.Scale = n.Scale(left.Scale, n.float("alpha", 1))
	if n.in[7] == nil {
		return n.Dequantize(sums, build.Grid{Scale: n.Apply(network.Mul, left.Scale, n.in[4])})
	}
	return n.Requantize(sums, left.Scale, n.in[4], n.scalarGrid(7), n.typeOfZero(8, n.in[0].Type))
}

// typeOfZero returns the type of the zero point that is input i, or usual if that is left out.
func (n *node) typeOfZero(i int, usual build.Type) build.Type {
	if n.in[i] == nil {
		return usual
	}
	return n.in[i].Type
}

// dequantized returns the numbers of some tensors among the inputs from the first on, each followed by its grid.
func (n *node) dequantized(first, count int) (inputs []*value) {
	for i := first; i < first+3*count; i += 3 {
		inputs = append(inputs, n.Dequantize(n.integer(i), n.scalarGrid(i+1)))
	}
	return inputs
}

// onGrids returns the translation of an operator on so many quantised tensors, which the grid of its result follows.
func onGrids(count int, translate translation) translation {
	return func(n *node) *value {
		if n.flag("channels_last", false) {
			return n.Refuse("%s with channels_last", n.op)
		}
		y := n.with(translate, n.dequantized(0, count)...)
		return n.Quantize(y, n.scalarGrid(3*count), n.typeOfZero(3*count+1, n.in[0].Type))
	}
}

func quantizedConcat(n *node) *value {
	if len(n.in)%3 != 2 || slices.Contains(n.in, nil) {
		return n.Fail("it needs a scale and a zero point for its result and for each tensor")
	}
	return n.Quantize(n.Concat(n.requiredInt("axis"), n.dequantized(2, len(n.in)/3)...), n.scalarGrid(0), n.in[1].Type)
}
