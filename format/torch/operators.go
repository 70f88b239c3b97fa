package torch

import (
	"slices"
	"strings"
	"sync"

	"github.com/lodestar-verifier/lodestar/network"
)

// operatorNamed looks up an ATen operator by its name and overload.
func operatorNamed(name, overload string) meaning {
	view, copies := strings.CutSuffix(name, "_copy")
	if op := views()[view]; op != nil {
		if view == "view" && overload != "default" { // view.dtype reinterprets bits
			return meaning{}
		}
		return meaning{op: op, moves: true, aliases: !copies}
	}
	for _, op := range []operator{operators()[name+"."+overload], operators()[name], spatialNamed(name)} {
		if op != nil {
			return meaning{op: op, moves: name == "clone"}
		}
	}
	return meaning{}
}

// A row gives an operator its names, separated by spaces. A name with an overload goes before one without.
type row struct {
	names string
	op    operator
}

func table(rows []row) map[string]operator {
	named := map[string]operator{}
	for _, r := range rows {
		for name := range strings.FieldsSeq(r.names) {
			named[name] = r.op
		}
	}
	return named
}

// views are the operators whose result may share memory with their argument.
var views = sync.OnceValue(func() map[string]operator {
	return table([]row{
		{"alias detach contiguous lift_fresh to _to type_as", identity},
		{"dropout feature_dropout alpha_dropout feature_alpha_dropout", dropout},
		{"view _unsafe_view reshape view_as reshape_as", reshape},
		{"flatten ravel", flatten},
		{"unflatten", unflatten},
		{"squeeze", squeeze},
		{"unsqueeze", unsqueeze},
		{"permute", permute},
		{"transpose swapaxes swapdims", transpose},
		{"t numpy_T", func(c *call) { c.yield(c.Transpose(c.self())) }},
		{"mT", func(c *call) { c.yield(c.Swap(c.self(), -2, -1)) }},
		{"expand expand_as broadcast_to", expand},
		{"slice", slice},
		{"narrow", narrow},
		{"select", selectOne},
		{"split split_with_sizes chunk", split},
		{"unbind", unbind},
	})
})

// operators are the rest, except those whose names give a number of spatial axes.
var operators = sync.OnceValue(func() map[string]operator {
	return table(slices.Concat(stepRows(), mathRows(), movingRows(), recurrentRows(), []row{
		{"clone", identity},
		{"cat concat concatenate", concatenate(false)},
		{"stack", concatenate(true)},
		{"repeat", repeat},
		{"flip", flip},
		{"index_select", indexSelect},
		{"index", index},
		{"pad constant_pad_nd", pad("constant")},
		{"pixel_shuffle", pixelShuffle},

		{"linear", linear},
		{"matmul mm bmm mv", matmul},
		{"group_norm native_group_norm", unary(groupNorm)},
		{"instance_norm", instanceNorm(0)},
		{"scaled_dot_product_attention", attention},
		{"addmm", addmm},
		{"convolution", convolution(false)},
		{"batch_norm _native_batch_norm_legit_no_training _native_batch_norm_legit_functional", batchNorm},

		{"add", arithmetic(network.Add)},
		{"sub subtract", arithmetic(network.Sub)},
		{"rsub", reverseSubtract},
		{"mul multiply", arithmetic(network.Mul)},
		{"div divide true_divide", divide},
		{"pow square", power},
		{"maximum max.other", arithmetic(network.Max)},
		{"minimum min.other", arithmetic(network.Min)},
		{"max amax", reduce(network.Max, false)},
		{"min amin", reduce(network.Min, false)},
		{"sum", reduce(network.Add, false)},
		{"mean", reduce(network.Add, true)},
		{"layer_norm native_layer_norm", layerNorm(false)},
		{"rms_norm", layerNorm(true)},
		{"zeros new_zeros full new_full scalar_tensor", fill(0, false)},
		{"zeros_like full_like", fill(0, true)},
		{"ones new_ones", fill(1, false)},
		{"ones_like", fill(1, true)},

		{"relu", activation(network.ReLU)},
		{"sigmoid", activation(network.Sigmoid)},
		{"tanh", activation(network.Tanh)},
		{"abs", activation(network.Abs)},
		{"neg", activation(network.Neg)},
		{"exp", activation(network.Exp)},
		{"reciprocal", activation(network.Reciprocal)},
		{"log", activation(network.Log)},
		{"sqrt", activation(network.Sqrt)},
		{"sin", activation(network.Sin)},
		{"cos", activation(network.Cos)},
		{"erf", activation(network.Erf)},
		{"hardswish", activation(network.HardSwish)},
		{"relu6", activation(network.Clip{Max: 6})},
		{"rsqrt", activation(network.Power{Exponent: -0.5})},
		{"leaky_relu", leakyReLU},
		{"prelu", prelu},
		{"softmax _softmax", softmax(false)},
		{"_safe_softmax", safeSoftmax},
		{"log_softmax _log_softmax", softmax(true)},
		{"mish", func(c *call) { c.yield(c.Mish(c.self())) }},
		{"softsign", func(c *call) { c.yield(c.Softsign(c.self())) }},
		{"log_sigmoid", unary(logSigmoid)},
		{"clamp clip clamp_min clamp_max", unary(clamp)},
		{"elu", elu(1, 1)},
		{"selu", elu(1.6732632423543772, 1.0507009873554805)},
		{"celu", unary(celu)},
		{"glu", unary(glu)},
		{"hardtanh", unary(hardTanh)},
		{"hardsigmoid", unary(hardSigmoid)},
		{"gelu", unary(gelu)},
		{"softplus", unary(softplus)},
		{"silu", unary(silu)},
	}))
})

func spatialNamed(name string) operator {
	kind, axes := splitRank(strings.TrimPrefix(strings.TrimSuffix(name, "_with_indices"), "_"))
	if axes == 0 {
		return nil
	}
	switch kind {
	case "conv", "conv_transpose":
		return convolution(kind != "conv")
	case "max_pool":
		return maxPool(axes)
	case "avg_pool":
		return averagePool(axes)
	case "adaptive_avg_pool", "adaptive_max_pool":
		return adaptivePool(axes, kind == "adaptive_max_pool")
	case "upsample_nearest", "upsample_linear", "upsample_bilinear", "upsample_trilinear":
		return func(c *call) { upsample(c, kind != "upsample_nearest", false) }
	}
	return nil
}
