package onnx

import (
	"math"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/network"
)

// An operator says how to read one ONNX operator, in all of its versions.
type operator struct {
	name string
	// inputs has a letter for each: X for any tensor and C for a constant, in lower case if it is
	// optional. A final + repeats the last.
	inputs     string
	attributes string // all that are known, separated by spaces
	translate  func(*node) *value
}

const (
	windowAttributes = "auto_pad dilations kernel_shape pads strides"
	reduceAttributes = "axes keepdims noop_with_empty_axes"
	resizeAttributes = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside " +
		"extrapolation_value keep_aspect_ratio_policy mode nearest_mode"
)

// operators is sorted by name.
var operators = [...]operator{
	{"Abs", "X", "", func(n *node) *value { return n.activation(network.Abs) }},
	{"Add", "XX", "", func(n *node) *value { return n.chain(network.Add) }},
	{"And", "CC", "", func(n *node) *value { return n.compare(func(x, y float64) bool { return x*y != 0 }) }},
	{"Attention", "XXXxxxx", "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap", attention},
	{"AveragePool", "X", windowAttributes + " ceil_mode count_include_pad", averagePool},
	{"BatchNormalization", "XCCCC", "epsilon momentum spatial training_mode", batchNorm},
	{"Cast", "X", "round_mode saturate to", func(n *node) *value { return n.cast(dataType(n.requiredInt("to"))) }},
	{"CastLike", "XX", "round_mode saturate", func(n *node) *value { return n.cast(n.in[1].typ) }},
	{"Ceil", "C", "", func(n *node) *value { return n.each(math.Ceil) }},
	{"Celu", "X", "alpha", celu},
	{"Clip", "Xxx", "max min", clip},
	{"Concat", "X+", "axis", func(n *node) *value { return n.concat(n.requiredInt("axis"), n.in...) }},
	{"Constant", "", "value value_float value_floats value_int value_ints", constantNode},
	{"ConstantOfShape", "C", "value", constantOfShape},
	{"Conv", "XCc", windowAttributes + " group", conv},
	{"ConvTranspose", "XCc", windowAttributes + " group output_padding output_shape", convTranspose},
	{"Cos", "X", "", func(n *node) *value { return n.activation(network.Cos) }},
	{"CumSum", "XC", "exclusive reverse", cumSum},
	{"DepthToSpace", "X", "blocksize mode", depthToSpace},
	{"Div", "XX", "", func(n *node) *value { return n.chain(network.Div) }},
	{"Dropout", "Xcc", "ratio seed", dropout},
	{"Einsum", "X+", "equation", einsumNode},
	{"Elu", "X", "alpha", func(n *node) *value { return n.activation(network.Elu{Alpha: n.float("alpha", 1)}) }},
	{"Equal", "CC", "", func(n *node) *value { return n.compare(func(x, y float64) bool { return x == y }) }},
	{"Erf", "X", "", func(n *node) *value { return n.activation(network.Erf) }},
	{"Exp", "X", "", func(n *node) *value { return n.activation(network.Exp) }},
	{"Expand", "XC", "", expand},
	{"Flatten", "X", "axis", func(n *node) *value { return n.flatten(n.int("axis", 1)) }},
	{"Floor", "C", "", func(n *node) *value { return n.each(math.Floor) }},
	{"Gather", "XC", "axis", gather},
	{"GatherElements", "XC", "axis", gatherElements},
	{"GatherND", "XC", "batch_dims", gatherND},
	{"Gelu", "X", "approximate", gelu},
	{"Gemm", "XXx", "alpha beta transA transB", gemm},
	{"GlobalAveragePool", "X", "", func(n *node) *value { return n.globalPool(network.Reduce{Mean: true}) }},
	{"GlobalMaxPool", "X", "", func(n *node) *value { return n.globalPool(network.Reduce{With: network.Max}) }},
	{"Greater", "CC", "", func(n *node) *value { return n.compare(func(x, y float64) bool { return x > y }) }},
	{"GreaterOrEqual", "CC", "", func(n *node) *value { return n.compare(func(x, y float64) bool { return x >= y }) }},
	{"GroupNormalization", "XXX", "epsilon num_groups stash_type", groupNorm},
	{"HardSigmoid", "X", "alpha beta", hardSigmoid},
	{"HardSwish", "X", "", func(n *node) *value { return n.activation(network.HardSwish) }},
	{"Identity", "X", "", func(n *node) *value { return n.in[0] }},
	{"If", "C", "else_branch then_branch", ifNode},
	{"InstanceNormalization", "XXX", "epsilon", instanceNorm},
	{"LayerNormalization", "XXx", "axis epsilon stash_type", layerNorm},
	{"LeakyRelu", "X", "alpha", func(n *node) *value { return n.activation(network.LeakyReLU{Alpha: n.float("alpha", 0.01)}) }},
	{"Less", "CC", "", func(n *node) *value { return n.compare(func(x, y float64) bool { return x < y }) }},
	{"LessOrEqual", "CC", "", func(n *node) *value { return n.compare(func(x, y float64) bool { return x <= y }) }},
	{"Log", "X", "", func(n *node) *value { return n.activation(network.Log) }},
	{"LogSoftmax", "X", "axis", softmax},
	{"LpNormalization", "X", "axis p", lpNorm},
	{"MatMul", "XX", "", func(n *node) *value { return n.matMul(n.in[0], n.in[1]) }},
	{"Max", "X+", "", func(n *node) *value { return n.chain(network.Max) }},
	{"MaxPool", "X", windowAttributes + " ceil_mode storage_order", maxPool},
	{"Mean", "X+", "", mean},
	{"Min", "X+", "", func(n *node) *value { return n.chain(network.Min) }},
	{"Mish", "X", "", func(n *node) *value { return n.compose().Mish(n.in[0]) }},
	{"Mod", "CC", "fmod", mod},
	{"Mul", "XX", "", func(n *node) *value { return n.chain(network.Mul) }},
	{"Neg", "X", "", func(n *node) *value { return n.activation(network.Neg) }},
	{"Not", "C", "", func(n *node) *value { return n.each(func(x float64) float64 { return truth(x == 0) }) }},
	{"Or", "CC", "", func(n *node) *value { return n.compare(func(x, y float64) bool { return x != 0 || y != 0 }) }},
	{"PRelu", "XX", "", func(n *node) *value { return n.chain(network.PReLU) }},
	{"Pad", "Xcxc", "mode pads value", pad},
	{"Pow", "XC", "", pow},
	{"RMSNormalization", "XX", "axis epsilon stash_type", rmsNorm},
	{"Range", "CCC", "", rangeNode},
	{"Reciprocal", "X", "", func(n *node) *value { return n.activation(network.Reciprocal) }},
	{"ReduceL1", "Xc", reduceAttributes, func(n *node) *value { return n.reduce(network.Reduce{}, n.activation(network.Abs)) }},
	{"ReduceL2", "Xc", reduceAttributes, func(n *node) *value { return n.apply(network.Sqrt, sumSquare(n)) }},
	{"ReduceLogSumExp", "Xc", reduceAttributes, logSumExp},
	{"ReduceMax", "Xc", reduceAttributes, func(n *node) *value { return n.reduce(network.Reduce{With: network.Max}, n.in[0]) }},
	{"ReduceMean", "Xc", reduceAttributes, func(n *node) *value { return n.reduce(network.Reduce{Mean: true}, n.in[0]) }},
	{"ReduceMin", "Xc", reduceAttributes, func(n *node) *value { return n.reduce(network.Reduce{With: network.Min}, n.in[0]) }},
	{"ReduceProd", "Xc", reduceAttributes, func(n *node) *value { return n.reduce(network.Reduce{With: network.Mul}, n.in[0]) }},
	{"ReduceSum", "Xc", reduceAttributes, func(n *node) *value { return n.reduce(network.Reduce{}, n.in[0]) }},
	{"ReduceSumSquare", "Xc", reduceAttributes, sumSquare},
	{"Relu", "X", "", func(n *node) *value { return n.activation(network.ReLU) }},
	{"Reshape", "XC", "allowzero", reshape},
	{"Resize", "Xccc", resizeAttributes, resize},
	{"Round", "C", "", func(n *node) *value { return n.each(math.RoundToEven) }},
	{"ScatterElements", "XCX", "axis reduction", scatterElements},
	{"ScatterND", "XCX", "reduction", scatterND},
	{"Selu", "X", "alpha gamma", selu},
	{"Shape", "X", "end start", shapeNode},
	{"Sigmoid", "X", "", func(n *node) *value { return n.activation(network.Sigmoid) }},
	{"Sin", "X", "", func(n *node) *value { return n.activation(network.Sin) }},
	{"Size", "X", "", func(n *node) *value { return scalar(int64Type, float64(n.in[0].shape.Size())) }},
	{"Slice", "Xcccc", "axes ends starts", slice},
	{"Softmax", "X", "axis", softmax},
	{"Softplus", "X", "", func(n *node) *value { return n.activation(network.Softplus) }},
	{"Softsign", "X", "", func(n *node) *value { return n.compose().Softsign(n.in[0], scalar(n.in[0].typ, 1)) }},
	{"SpaceToDepth", "X", "blocksize", spaceToDepth},
	{"Split", "Xc", "axis num_outputs split", split},
	{"Sqrt", "X", "", func(n *node) *value { return n.activation(network.Sqrt) }},
	{"Squeeze", "Xc", "axes", squeeze},
	{"Sub", "XX", "", func(n *node) *value { return n.chain(network.Sub) }},
	{"Sum", "X+", "", func(n *node) *value { return n.chain(network.Add) }},
	{"Tanh", "X", "", func(n *node) *value { return n.activation(network.Tanh) }},
	{"Tile", "XC", "", tile},
	{"Transpose", "X", "perm", transpose},
	{"Trilu", "Xc", "upper", trilu},
	{"Unsqueeze", "Xc", "axes", unsqueeze},
	{"Upsample", "Xc", "mode scales", resize},
	{"Where", "CXX", "", where},
	{"Xor", "CC", "", func(n *node) *value { return n.compare(func(x, y float64) bool { return x != y }) }},
}

func (r *reader) findOperator(name string) (*operator, bool) {
	i, found := slices.BinarySearchFunc(r.operators, name, func(op operator, name string) int { return strings.Compare(op.name, name) })
	if !found {
		return nil, false
	}
	return &r.operators[i], true
}

// Operators returns, in order, the operators that a model may apply to tensors that depend on its input.
func Operators() []string {
	var names []string
	for _, op := range &operators {
		if op.inputs == "" || strings.Contains(op.inputs, "X") {
			names = append(names, op.name)
		}
	}
	return names
}
