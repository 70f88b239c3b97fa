package onnx

import (
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// An operator says how to read one ONNX operator, in all of its versions.
type operator struct {
	name string
	// inputs has a letter for each: X for any tensor and C for a constant, in lower case if it is
	// optional; S for a sequence, and A for a sequence or a tensor. A final + repeats the last.
	inputs     string
	attributes string // all that are known, separated by spaces
	translate  translation
}

// A translation builds a node, and returns its first output.
type translation func(*node) *value

const (
	windowAttributes = "auto_pad dilations kernel_shape pads strides"
	reduceAttributes = "axes keepdims noop_with_empty_axes"
	resizeAttributes = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside " +
		"extrapolation_value keep_aspect_ratio_policy mode nearest_mode"
)

// operators is sorted by name.
var operators = [...]operator{
	{"Abs", "X", "", unary(network.Abs)},
	{"Acos", "X", "", func(n *node) *value { return n.Acos(n.in[0]) }},
	{"Acosh", "X", "", func(n *node) *value { return n.Acosh(n.in[0]) }},
	{"Add", "XX", "", chain(network.Add)},
	{"And", "XX", "", relation(network.And)},
	{"ArgMax", "X", argMaxAttributes, argMax},
	{"ArgMin", "X", argMaxAttributes, argMax},
	{"Asin", "X", "", unary(network.Asin)},
	{"Asinh", "X", "", unary(network.Asinh)},
	{"Atan", "X", "", unary(network.Atan)},
	{"Atanh", "X", "", func(n *node) *value { return n.Atanh(n.in[0]) }},
	{"Attention", "XXXxxxx", attentionAttributes, attention},
	{"AveragePool", "X", windowAttributes + " ceil_mode count_include_pad", averagePool},
	{"BatchNormalization", "XCCCC", "epsilon momentum spatial training_mode", batchNorm},
	{"Cast", "X", "round_mode saturate to", func(n *node) *value {
		return n.Cast(n.in[0], build.Type(n.requiredInt("to")))
	}},
	{"CastLike", "XX", "round_mode saturate", func(n *node) *value { return n.Cast(n.in[0], n.in[1].Type) }},
	{"Ceil", "X", "", step(network.Ceil)},
	{"Celu", "X", "alpha", func(n *node) *value { return n.Celu(n.in[0], n.float("alpha", 1)) }},
	{"CenterCropPad", "XC", "axes", centreCropPad},
	{"Clip", "Xxx", "max min", clip},
	{"Col2Im", "XCC", "dilations pads strides", colToImage},
	{"Concat", "X+", "axis", func(n *node) *value { return n.Concat(n.requiredInt("axis"), n.in...) }},
	{"ConcatFromSequence", "S", "axis new_axis", concatFromSequence},
	{"Constant", "", "value value_float value_floats value_int value_ints", constantNode},
	{"ConstantOfShape", "C", "value", constantOfShape},
	{"Conv", "XCc", windowAttributes + " group", conv},
	{"ConvInteger", "XCxc", windowAttributes + " group", convInteger},
	{"ConvTranspose", "XCc", windowAttributes + " group output_padding output_shape", convTranspose},
	{"Cos", "X", "", unary(network.Cos)},
	{"Cosh", "X", "", func(n *node) *value { return n.Hyperbolic(network.Add, n.in[0]) }},
	{"CumSum", "XC", "exclusive reverse", cumSum},
	{"DepthToSpace", "X", "blocksize mode", depthToSpace},
	{"DequantizeLinear", "XXx", "axis block_size output_dtype", dequantize},
	{"Div", "XX", "", chain(network.Div)},
	{"Dropout", "Xcc", "ratio seed", dropout},
	{"DynamicQuantizeLinear", "X", "", dynamicQuantize},
	{"Einsum", "X+", "equation", einsum},
	{"Elu", "X", "alpha", func(n *node) *value { return n.activation(network.Elu{Alpha: n.float("alpha", 1)}) }},
	{"Equal", "XX", "", relation(network.Equal)},
	{"Erf", "X", "", unary(network.Erf)},
	{"Exp", "X", "", unary(network.Exp)},
	{"Expand", "XC", "", func(n *node) *value { return n.Expand(n.in[0], n.inputInts(1)) }},
	{"EyeLike", "X", "dtype k", eyeLike},
	{"Flatten", "X", "axis", func(n *node) *value { return n.flatten(n.int("axis", 1)) }},
	{"Floor", "X", "", step(network.Floor)},
	{"GRU", "XXXxcx", recurrentAttributes + " linear_before_reset", gru},
	{"Gather", "XX", "axis", gather},
	{"GatherElements", "XX", "axis", func(n *node) *value { return n.Pick(n.in[0], n.elementTargets()) }},
	{"GatherND", "XX", "batch_dims", gatherND},
	{"Gelu", "X", "approximate", gelu},
	{"Gemm", "XXx", "alpha beta transA transB", gemm},
	{"GlobalAveragePool", "X", "", func(n *node) *value { return n.globalPool(network.Reduce{Mean: true}) }},
	{"GlobalLpPool", "X", "p", globalLpPool},
	{"GlobalMaxPool", "X", "", func(n *node) *value { return n.globalPool(network.Reduce{With: network.Max}) }},
	{"Greater", "XX", "", greater},
	{"GreaterOrEqual", "XX", "", relation(network.GreaterOrEqual)},
	{"GroupNormalization", "XXX", "epsilon num_groups stash_type", groupNorm},
	{"HardSigmoid", "X", "alpha beta", hardSigmoid},
	{"HardSwish", "X", "", unary(network.HardSwish)},
	{"Hardmax", "X", "axis", hardmax},
	{"Identity", "A", "", func(n *node) *value { return n.in[0] }},
	{"If", "C", "else_branch then_branch", ifNode},
	{"InstanceNormalization", "XXX", "epsilon", instanceNorm},
	{"IsNaN", "X", "", isNaN},
	{"LRN", "X", "alpha beta bias size", localResponseNorm},
	{"LSTM", "XXXxcxxx", recurrentAttributes + " input_forget", lstm},
	{"LayerNormalization", "XXx", "axis epsilon stash_type", layerNorm},
	{"LeakyRelu", "X", "alpha", func(n *node) *value {
		return n.activation(network.LeakyReLU{Alpha: n.float("alpha", 0.01)})
	}},
	{"Less", "XX", "", relation(network.Less)},
	{"LessOrEqual", "XX", "", relation(network.LessOrEqual)},
	{"Log", "X", "", unary(network.Log)},
	{"LogSoftmax", "X", "axis", softmax},
	{"Loop", "ccA+", "body", loop},
	{"LpNormalization", "X", "axis p", lpNorm},
	{"LpPool", "X", windowAttributes + " ceil_mode p", lpPool},
	{"MatMul", "XX", "", func(n *node) *value { return n.MatMul(n.in[0], n.in[1]) }},
	{"MatMulInteger", "XXxx", "", matMulInteger},
	{"Max", "X+", "", chain(network.Max)},
	{"MaxPool", "X", windowAttributes + " ceil_mode storage_order", maxPool},
	{"Mean", "X+", "", mean},
	{"MeanVarianceNormalization", "X", "axes", meanVarianceNorm},
	{"Min", "X+", "", chain(network.Min)},
	{"Mish", "X", "", func(n *node) *value { return n.Mish(n.in[0]) }},
	{"Mod", "XC", "fmod", func(n *node) *value { return n.Mod(n.in[0], n.in[1], n.flag("fmod", false)) }},
	{"Mul", "XX", "", chain(network.Mul)},
	{"Neg", "X", "", unary(network.Neg)},
	{"Not", "X", "", func(n *node) *value { return n.Not(n.in[0]) }},
	{"OneHot", "XCX", "axis", oneHot},
	{"Or", "XX", "", relation(network.Or)},
	{"PRelu", "XX", "", chain(network.PReLU)},
	{"Pad", "Xcxc", "mode pads value", pad},
	{"Pow", "XC", "", func(n *node) *value { return n.Pow(n.in[0], n.in[1]) }},
	{"QLinearConv", "XXXCXCXXc", windowAttributes + " group", quantizedConv},
	{"QLinearMatMul", "XXXXXXXX", "", quantizedMatMul},
	{"QuantizeLinear", "XXx", "axis block_size output_dtype precision saturate", quantize},
	{"RMSNormalization", "XX", "axis epsilon stash_type", rmsNorm},
	{"RNN", "XXXxcx", recurrentAttributes, rnn},
	{"Range", "CCC", "", func(n *node) *value { return n.Range(n.in[0], n.in[1], n.in[2]) }},
	{"Reciprocal", "X", "", unary(network.Reciprocal)},
	{"ReduceL1", "Xc", reduceAttributes, func(n *node) *value {
		return n.reduce(network.Reduce{}, n.activation(network.Abs))
	}},
	{"ReduceL2", "Xc", reduceAttributes, func(n *node) *value { return n.Apply(network.Sqrt, sumSquare(n)) }},
	{"ReduceLogSum", "Xc", reduceAttributes, func(n *node) *value {
		return n.Apply(network.Log, n.reduce(network.Reduce{}, n.in[0]))
	}},
	{"ReduceLogSumExp", "Xc", reduceAttributes, logSumExp},
	{"ReduceMax", "Xc", reduceAttributes, reduction(network.Reduce{With: network.Max})},
	{"ReduceMean", "Xc", reduceAttributes, reduction(network.Reduce{Mean: true})},
	{"ReduceMin", "Xc", reduceAttributes, reduction(network.Reduce{With: network.Min})},
	{"ReduceProd", "Xc", reduceAttributes, reduction(network.Reduce{With: network.Mul})},
	{"ReduceSum", "Xc", reduceAttributes, reduction(network.Reduce{})},
	{"ReduceSumSquare", "Xc", reduceAttributes, sumSquare},
	{"Relu", "X", "", unary(network.ReLU)},
	{"Reshape", "XC", "allowzero", reshape},
	{"Resize", "Xccc", resizeAttributes, resize},
	{"ReverseSequence", "XC", "batch_axis time_axis", reverseSequence},
	{"RotaryEmbedding", "XXXx", "interleaved num_heads rotary_embedding_dim", rotaryEmbedding},
	{"Round", "X", "", step(network.Round)},
	{"Scan", "x+", scanAttributes, scan},
	{"Scatter", "XXX", "axis", func(n *node) *value { return n.scatter(n.elementTargets()) }},
	{"ScatterElements", "XXX", "axis reduction", func(n *node) *value { return n.scatter(n.elementTargets()) }},
	{"ScatterND", "XXX", "reduction", func(n *node) *value {
		return n.scatter(n.TupleTargets(n.in[0], 0, n.integer(1)))
	}},
	{"Selu", "X", "alpha gamma", selu},
	{"SequenceAt", "SC", "", sequenceAt},
	{"SequenceConstruct", "X+", "", func(n *node) *value { return n.newSequence(n.in) }},
	{"SequenceEmpty", "", "dtype", func(n *node) *value { return n.newSequence(nil) }},
	{"SequenceInsert", "SXc", "", sequenceInsert},
	{"SequenceLength", "S", "", sequenceLength},
	{"Shape", "X", "end start", shapeNode},
	{"Shrink", "X", "bias lambd", shrink},
	{"Sigmoid", "X", "", unary(network.Sigmoid)},
	{"Sign", "X", "", step(network.Sign)},
	{"Sin", "X", "", unary(network.Sin)},
	{"Sinh", "X", "", func(n *node) *value { return n.Hyperbolic(network.Sub, n.in[0]) }},
	{"Size", "X", "", func(n *node) *value { return build.Scalar(build.Int64, float64(n.in[0].Shape.Size())) }},
	{"Slice", "Xxxcc", "axes ends starts", slice},
	{"Softmax", "X", "axis", softmax},
	{"Softplus", "X", "", unary(network.Softplus)},
	{"Softsign", "X", "", func(n *node) *value { return n.Softsign(n.in[0]) }},
	{"SpaceToDepth", "X", "blocksize", spaceToDepth},
	{"Split", "Xc", "axis num_outputs split", split},
	{"SplitToSequence", "Xc", "axis keepdims", splitToSequence},
	{"Sqrt", "X", "", unary(network.Sqrt)},
	{"Squeeze", "Xc", "axes", squeeze},
	{"Sub", "XX", "", chain(network.Sub)},
	{"Sum", "X+", "", chain(network.Add)},
	{"Swish", "X", "alpha", swish},
	{"Tan", "X", "", unary(network.Tan)},
	{"Tanh", "X", "", unary(network.Tanh)},
	{"ThresholdedRelu", "X", "alpha", thresholdedReLU},
	{"Tile", "XC", "", func(n *node) *value { return n.Tile(n.in[0], n.inputInts(1)) }},
	{"Transpose", "X", "perm", func(n *node) *value { return n.Transpose(n.in[0], n.ints("perm")...) }},
	{"Trilu", "Xc", "upper", trilu},
	{"Unsqueeze", "Xc", "axes", unsqueeze},
	{"Upsample", "Xc", "mode scales", resize},
	{"Where", "XXX", "", where},
	{"Xor", "XX", "", relation(network.Xor)},
}

func (r *reader) findOperator(domain, name string) (*operator, bool) {
	var table []operator
	switch {
	case standard(domain):
		table = r.operators
	case domain == mlDomain:
		table = mlOperators[:]
	case domain == runtimeDomain:
		table = runtimeOperators[:]
	}
	i, found := slices.BinarySearchFunc(table, name,
		func(op operator, name string) int { return strings.Compare(op.name, name) })
	if !found {
		return nil, false
	}
	return &table[i], true
}

// Operators returns, in order, the operators that a model may apply to tensors that depend on its input.
func Operators() []string {
	var names []string
	for _, op := range slices.Concat(operators[:], mlOperators[:]) {
		if op.inputs == "" || strings.ContainsAny(op.inputs, "XSA") {
			names = append(names, op.name)
		}
	}
	slices.Sort(names)
	return names
}
