package torch

import (
	"strings"

	"github.com/lodestar-verifier/lodestar/network"
)

// operatorNamed looks up an ATen operator by its name and overload.
func operatorNamed(name, overload string) meaning {
	if view, copies := strings.CutSuffix(name, "_copy"); viewNamed(view) != nil {
		if view == "view" && overload != "default" { // view.dtype reinterprets bits
			return meaning{}
		}
		return meaning{op: viewNamed(view), moves: true, aliases: !copies}
	}
	for _, op := range []operator{layerNamed(name), activationNamed(name), arithmeticNamed(name, overload), spatialNamed(name), copyNamed(name)} {
		if op != nil {
			return meaning{op: op, moves: name == "clone"}
		}
	}
	return meaning{}
}

func viewNamed(name string) operator {
	switch name {
	case "alias", "detach", "contiguous", "lift_fresh", "to", "_to", "type_as":
		return identity
	case "dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout":
		return dropout
	case "view", "_unsafe_view", "reshape", "view_as", "reshape_as":
		return reshape
	case "flatten", "ravel":
		return flatten
	case "unflatten":
		return unflatten
	case "squeeze":
		return squeeze
	case "unsqueeze":
		return unsqueeze
	case "permute":
		return permute
	case "transpose", "swapaxes", "swapdims":
		return transpose
	case "t", "numpy_T":
		return reverseAxes
	case "expand", "expand_as", "broadcast_to":
		return expand
	case "slice":
		return slice
	case "narrow":
		return narrow
	case "select":
		return selectOne
	case "split", "split_with_sizes", "chunk":
		return split
	case "unbind":
		return unbind
	}
	return nil
}

func copyNamed(name string) operator {
	switch name {
	case "clone":
		return identity
	case "cat", "concat", "concatenate":
		return concatenate(false)
	case "stack":
		return concatenate(true)
	case "repeat":
		return repeat
	case "flip":
		return flip
	case "index_select":
		return indexSelect
	case "index":
		return index
	case "pad", "constant_pad_nd":
		return pad("constant")
	case "pixel_shuffle":
		return pixelShuffle
	case "zeros", "zeros_like", "new_zeros", "full", "full_like", "new_full", "scalar_tensor":
		return fill(0, strings.HasSuffix(name, "_like"))
	case "ones", "ones_like", "new_ones":
		return fill(1, strings.HasSuffix(name, "_like"))
	}
	return nil
}

func layerNamed(name string) operator {
	switch name {
	case "linear":
		return linear
	case "matmul", "mm", "bmm", "mv":
		return matmul
	case "layer_norm", "native_layer_norm", "rms_norm":
		return layerNorm(name == "rms_norm")
	case "group_norm", "native_group_norm":
		return unary(groupNorm)
	case "instance_norm":
		return instanceNorm(0)
	case "scaled_dot_product_attention":
		return attention
	case "addmm":
		return addmm
	case "convolution":
		return convolution(false)
	case "batch_norm", "_native_batch_norm_legit_no_training", "_native_batch_norm_legit_functional":
		return batchNorm
	}
	return nil
}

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

func arithmeticNamed(name, overload string) operator {
	switch name {
	case "add":
		return arithmetic(network.Add)
	case "sub", "subtract":
		return arithmetic(network.Sub)
	case "rsub":
		return reverseSubtract
	case "mul", "multiply":
		return arithmetic(network.Mul)
	case "div", "divide", "true_divide":
		return arithmetic(network.Div)
	case "pow", "square":
		return power
	case "sum", "mean":
		return reduce(network.Add, name == "mean")
	case "max", "amax", "maximum":
		return extreme(network.Max, name == "maximum" || overload == "other")
	case "min", "amin", "minimum":
		return extreme(network.Min, name == "minimum" || overload == "other")
	}
	return nil
}
