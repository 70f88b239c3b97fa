package torch

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// affine applies the call's weight and bias, where it has them, in the given shape.
func (c *call) affine(x *tensor, shape network.Shape) *tensor {
	shaped := func(name string) *tensor {
		if !c.has(name) {
			return nil
		}
		return c.Reshape(c.tensor(name), shape)
	}
	return c.Affine(x, shaped("weight"), shaped("bias"))
}

// layerNorm is also RMSNorm, which takes off no mean and whose epsilon defaults to that of the element type.
func layerNorm(rms bool) operator {
	return unary(func(c *call, x *tensor) *tensor {
		shape := c.integers("normalized_shape")
		first := x.Rank() - len(shape)
		c.ignore("cudnn_enable")
		if len(shape) == 0 || first < 0 || !slices.Equal(x.Shape[first:], shape) {
			c.Fail("it normalises over the shape %v, but its input has shape %v", network.Shape(shape), x.Shape)
		}
		epsilon := 1e-5
		if rms && c.Type == build.Float64 {
			epsilon = 0x1p-52
		} else if rms {
			epsilon = 0x1p-23
		}
		return c.affine(c.Normalise(x, first, !rms, c.number("eps", epsilon)), shape)
	})
}

func groupNorm(c *call, x *tensor) *tensor {
	c.ignore("cudnn_enabled", "N", "C", "HxW")
	return c.normalisedGroups(x, c.integer("num_groups", c.integer("group", 0)))
}

func (c *call) normalisedGroups(x *tensor, groups int) *tensor {
	y := c.NormaliseGroups(x, groups, c.number("eps", 1e-5))
	if c.Failed() {
		return x
	}
	return c.affine(c.Reshape(y, x.Shape), slices.Concat(x.Shape[1:2], slices.Repeat([]int{1}, x.Rank()-2)))
}

// instanceNorm is batch normalisation if it keeps running statistics. A module gives its number of
// spatial axes, because PyTorch would take an input of one dimension fewer to have no batch.
func instanceNorm(axes int) operator {
	return func(c *call) {
		if x, ok := c.args["self"].(*tensor); !ok || x.Rank() < 3 || axes > 0 && x.Rank() != axes+2 {
			c.Fail("its input needs a batch, channels and each spatial axis")
			return
		}
		if !c.flag("track_running_stats", true) { // a module may have kept them from before it was switched off
			c.ignore("running_mean", "running_var")
		}
		switch own := c.flag("use_input_stats", !c.has("running_mean")); {
		case !own:
			batchNorm(c)
		case c.has("running_mean"):
			c.Fail("it updates its running statistics; call model.eval() before exporting, " +
				"and set running_mean and running_var to None if track_running_stats is off")
		default:
			c.ignore("momentum", "cudnn_enabled")
			x := c.self()
			c.yield(c.normalisedGroups(x, x.Shape[1]))
		}
	}
}
