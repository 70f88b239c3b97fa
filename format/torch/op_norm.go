package torch

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/network"
)

// normalised normalises x over the axes from first on.
func (c *call) normalised(x *tensor, first int, centre bool, epsilon float64) *tensor {
	if !c.ok() {
		return x
	}
	return c.compose().Normalised(x, ops.UpTo(len(x.shape))[first:], centre, c.scalar(c.number("eps", epsilon)))
}

// affine applies the call's weight and bias, where it has them, in the given shape.
func (c *call) affine(x *tensor, shape network.Shape) *tensor {
	if c.has("weight") {
		x = c.add(network.Mul, x, c.reshaped(c.tensor("weight"), shape))
	}
	if c.has("bias") {
		x = c.add(network.Add, x, c.reshaped(c.tensor("bias"), shape))
	}
	return x
}

// layerNorm is also RMSNorm, which takes off no mean and whose epsilon defaults to that of the element type.
func layerNorm(rms bool) operator {
	return unary(func(c *call, x *tensor) *tensor {
		shape := c.integers("normalized_shape")
		first := len(x.shape) - len(shape)
		if c.ignore("cudnn_enable"); len(shape) == 0 || first < 0 || !slices.Equal(x.shape[first:], shape) {
			c.fail("it normalises over the shape %v, but its input has shape %v", network.Shape(shape), x.shape)
		}
		epsilon := 1e-5
		if rms && c.typ == network.Float64 {
			epsilon = 0x1p-52
		} else if rms {
			epsilon = 0x1p-23
		}
		return c.affine(c.normalised(x, first, !rms, epsilon), shape)
	})
}

func groupNorm(c *call, x *tensor) *tensor {
	c.ignore("cudnn_enabled", "N", "C", "HxW")
	return c.normalisedGroups(x, c.integer("num_groups", c.integer("group", 0)))
}

func (c *call) normalisedGroups(x *tensor, groups int) *tensor {
	if len(x.shape) < 2 || groups < 1 || x.shape[1]%groups != 0 {
		c.fail("the channels of an input of shape %v do not form %d groups", x.shape, groups)
		return x
	}
	y := c.normalised(c.reshaped(x, network.Shape{x.shape[0], groups, -1}), 2, true, 1e-5)
	return c.affine(c.reshaped(y, x.shape), slices.Concat(x.shape[1:2], slices.Repeat([]int{1}, len(x.shape)-2)))
}

// instanceNorm is batch normalisation if it keeps running statistics. A module gives its number of
// spatial axes, because PyTorch would take an input of one dimension fewer to have no batch.
func instanceNorm(axes int) operator {
	return func(c *call) {
		if x, ok := c.args["self"].(*tensor); !ok || len(x.shape) < 3 || axes > 0 && len(x.shape) != axes+2 {
			c.fail("its input needs a batch, channels and each spatial axis")
			return
		}
		if !c.flag("track_running_stats", true) { // a module may have kept them from before it was switched off
			c.ignore("running_mean", "running_var")
		}
		switch own := c.flag("use_input_stats", !c.has("running_mean")); {
		case !own:
			batchNorm(c)
		case c.has("running_mean"):
			c.fail("it updates its running statistics; call model.eval() before exporting, " +
				"and set running_mean and running_var to None if track_running_stats is off")
		default:
			c.ignore("momentum", "cudnn_enabled")
			x := c.self()
			c.yield(c.normalisedGroups(x, x.shape[1]))
		}
	}
}
