package torch

import "strings"

// A stock describes a module of torch.nn by the operator that it calls.
type stock struct {
	op         operator
	attributes string // those that become arguments, each as "name" or "argument=attribute"
	spatial    bool   // it works on positions, so the layers after it do not settle its input's shape
}

// stockModule looks up a class of torch.nn.
func stockModule(class string) (stock, bool) {
	if kind, axes := splitRank(class); axes > 0 {
		s := spatialModule(kind, axes)
		s.spatial = class != "BatchNorm1d"
		return s, s.op != nil
	}
	s := plainModule(class)
	return s, s.op != nil
}

// splitRank cuts a name such as "conv2d" into its kind and its number of spatial axes, or 0.
func splitRank(name string) (kind string, axes int) {
	for axes, suffix := range []string{"1d", "2d", "3d"} {
		if kind, ok := strings.CutSuffix(name, suffix); ok {
			return kind, axes + 1
		}
	}
	return name, 0
}

const normAttributes = "weight bias running_mean running_var eps"

func plainModule(class string) stock {
	switch class {
	case "Linear":
		return stock{op: linear, attributes: "weight bias"}
	case "Identity":
		return stock{op: identity}
	case "Dropout", "AlphaDropout", "FeatureAlphaDropout":
		return stock{op: dropout, attributes: "p"}
	case "SyncBatchNorm":
		return stock{op: batchNorm, attributes: normAttributes, spatial: true}
	case "ReLU", "Sigmoid", "Tanh", "SiLU", "SELU", "Hardsigmoid", "Hardswish", "Softsign", "Mish":
		return stock{op: operators()[strings.ToLower(class)]}
	case "GELU":
		return stock{op: unary(gelu), attributes: "approximate"}
	case "Softplus":
		return stock{op: unary(softplus), attributes: "beta threshold"}
	case "LayerNorm", "RMSNorm":
		return stock{op: layerNorm(class == "RMSNorm"), attributes: "normalized_shape weight bias eps"}
	case "GroupNorm":
		return stock{op: unary(groupNorm), attributes: "num_groups weight bias eps", spatial: true}
	case "LogSigmoid":
		return stock{op: unary(logSigmoid)}
	case "GLU":
		return stock{op: unary(glu), attributes: "dim", spatial: true}
	case "LeakyReLU":
		return stock{op: leakyReLU, attributes: "negative_slope"}
	case "PReLU":
		return stock{op: prelu, attributes: "weight"}
	case "ELU", "CELU":
		return stock{op: operators()[strings.ToLower(class)], attributes: "alpha"}
	case "Hardtanh", "ReLU6":
		return stock{op: operators()["hardtanh"], attributes: "min_val max_val"}
	case "Softmax", "LogSoftmax":
		return stock{op: softmax(class == "LogSoftmax"), attributes: "dim"}
	case "Flatten":
		return stock{op: flatten, attributes: "start_dim end_dim"}
	case "Unflatten":
		return stock{op: unflatten, attributes: "dim sizes=unflattened_size", spatial: true}
	case "Upsample":
		return stock{op: upsampleModule, attributes: upsampleAttributes, spatial: true}
	case "PixelShuffle":
		return stock{op: pixelShuffle, attributes: "upscale_factor", spatial: true}
	}
	return stock{}
}

const upsampleAttributes = "output_size=size scale_factors=scale_factor mode align_corners recompute_scale_factor"

func spatialModule(kind string, axes int) stock {
	const (
		conv = "weight bias stride padding dilation groups padding_mode"
		pool = "kernel_size stride padding ceil_mode"
	)
	switch kind {
	case "Conv":
		return stock{op: convolution(false), attributes: conv}
	case "ConvTranspose":
		return stock{op: convolution(true), attributes: conv + " output_padding"}
	case "BatchNorm":
		return stock{op: batchNorm, attributes: normAttributes}
	case "InstanceNorm":
		return stock{op: instanceNorm(axes), attributes: normAttributes + " track_running_stats"}
	case "Dropout":
		return stock{op: dropout, attributes: "p"}
	case "MaxPool":
		return stock{op: maxPool(axes), attributes: pool + " dilation"}
	case "AvgPool":
		return stock{op: averagePool(axes), attributes: pool + " count_include_pad divisor_override"}
	case "AdaptiveAvgPool", "AdaptiveMaxPool":
		return stock{op: adaptivePool(axes, kind == "AdaptiveMaxPool"), attributes: "output_size"}
	case "ZeroPad", "ConstantPad":
		return stock{op: pad("constant"), attributes: "pad=padding value"}
	case "ReflectionPad":
		return stock{op: pad("reflect"), attributes: "pad=padding"}
	case "ReplicationPad":
		return stock{op: pad("replicate"), attributes: "pad=padding"}
	case "CircularPad":
		return stock{op: pad("circular"), attributes: "pad=padding"}
	case "UpsamplingNearest", "UpsamplingBilinear":
		return stock{op: upsampleModule, attributes: upsampleAttributes}
	}
	return stock{}
}
