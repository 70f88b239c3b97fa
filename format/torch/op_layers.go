package torch

import (
	"errors"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
)

var errTraining = errors.New("the model was exported in training mode; call model.eval() first")

func linear(c *call) {
	c.yield(c.Apply(network.Dense{Weight: c.weights("weight"), Bias: c.weights("bias")}, c.self()))
}

func matmul(c *call) {
	name := "other"
	for _, alias := range []string{"mat2", "vec"} {
		if c.has(alias) {
			name = alias
		}
	}
	c.yield(c.MatMul(c.self(), c.tensor(name)))
}

// addmm is beta·self + alpha·(mat1 @ mat2).
func addmm(c *call) {
	bias := c.Scale(c.self(), c.number("beta", 1))
	x := c.tensor("mat1")
	w := c.tensor("mat2")
	alpha := c.number("alpha", 1)
	if alpha == 1 && bias.IsConstant && w.IsConstant && w.Rank() == 2 && slices.Equal(bias.Shape, w.Shape[1:]) {
		c.yield(c.Apply(network.Dense{Weight: w.Value, Bias: bias.Value, InputMajor: true}, x))
		return
	}
	c.yield(c.Apply(network.Add, c.Scale(c.MatMul(x, w), alpha), bias))
}

func batchNorm(c *call) {
	c.refuseTraining("training")
	c.ignore("momentum", "cudnn_enabled")
	norm := network.BatchNorm{
		Mean: c.weights("running_mean"), Variance: c.weights("running_var"), Epsilon: c.rounded("eps", 1e-5),
	}
	if norm.Mean.Len() == 0 {
		c.Err = errors.New("it keeps no running statistics, so its result depends on the batch; " +
			"train it with track_running_stats=True")
		return
	}
	for name, usual := range map[string]float64{"weight": 1, "bias": 0} {
		if !c.has(name) {
			c.args[name] = c.Expand(c.scalar(usual), norm.Mean.Shape)
		}
	}
	norm.Scale, norm.Bias = c.weights("weight"), c.weights("bias")
	c.yield(c.Apply(norm, c.self()))
}

// windowed applies an operator over the given number of spatial axes. PyTorch lets the batch be absent.
func (c *call) windowed(op network.Op, x *tensor, axes int) *tensor {
	if x.Rank() != axes+1 {
		return c.Apply(op, x)
	}
	return c.Squeeze(c.Apply(op, c.Unsqueeze(x, 0)), []int{0})
}

func convolution(transposed bool) operator {
	return func(c *call) {
		x := c.self()
		conv := network.Conv{
			Weight: c.weights("weight"), Bias: c.weights("bias"), Groups: c.integer("groups", 1),
			Transposed: c.flag("transposed", transposed),
		}
		axes := len(conv.Weight.Shape) - 2
		if axes < 1 {
			c.invalid("weight")
			return
		}
		conv.Strides, conv.Dilations = c.perAxis("stride", axes, 1), c.perAxis("dilation", axes, 1)
		if padding := c.perAxis("output_padding", axes, 0); conv.Transposed {
			conv.OutputPadding = padding
		}
		conv.Pads = c.convPads(conv.Weight.Shape[2:], conv.Dilations)
		if mode := typed(c, "padding_mode", "zeros"); mode != "zeros" {
			x, conv.Pads = c.padded(x, conv.Pads[:axes], conv.Pads[axes:], mode), nil
		}
		c.yield(c.windowed(conv, x, axes))
	}
}

func (c *call) convPads(kernel, dilations []int) []int {
	if word, ok := c.args["padding"].(string); ok && (word == "same" || word == "valid") {
		c.ignore("padding")
		if word == "same" {
			return arch.SamePads(kernel, dilations)
		}
	}
	pads := c.perAxis("padding", len(kernel), 0)
	return slices.Concat(pads, pads)
}

func (c *call) poolWindow(axes int) network.Window {
	kernel, pads := c.perAxis("kernel_size", axes), c.perAxis("padding", axes, 0)
	return network.Window{
		Kernel: kernel, Strides: c.perAxis("stride", axes, kernel...),
		Dilations: c.perAxis("dilation", axes, 1), Pads: slices.Concat(pads, pads),
	}
}

func maxPool(axes int) operator {
	return func(c *call) {
		c.yield(c.windowed(network.MaxPool{Window: c.poolWindow(axes), Ceil: c.flag("ceil_mode", false)}, c.self(),
			axes))
	}
}

func averagePool(axes int) operator {
	return func(c *call) {
		pool := network.AveragePool{
			Window: c.poolWindow(axes), Ceil: c.flag("ceil_mode", false), CountPads: c.flag("count_include_pad", true),
		}
		if c.has("divisor_override") {
			c.Fail("divisor_override is not supported; multiply the average instead")
		}
		c.yield(c.windowed(pool, c.self(), axes))
	}
}

// adaptivePool is plain pooling where the windows turn out evenly spaced, and otherwise works axis by axis.
func adaptivePool(axes int, maximum bool) operator {
	return func(c *call) {
		x := c.self()
		first := x.Rank() - axes
		if first < 1 {
			c.invalid("self")
			return
		}
		if sizes, ok := c.args["output_size"].([]any); ok && len(sizes) == axes { // None keeps a size
			sizes = slices.Clone(sizes)
			for a, size := range sizes {
				if size == nil {
					sizes[a] = x.Shape[first+a]
				}
			}
			c.args["output_size"] = sizes
		}
		sizes := c.perAxis("output_size", axes)
		if !c.ReserveFrom(append(slices.Clone(x.Shape[:first]), sizes...), x) || slices.Min(sizes) < 1 {
			c.invalid("output_size")
			return
		}
		window := network.Window{Kernel: slices.Repeat([]int{1}, axes), Strides: slices.Repeat([]int{1}, axes)}
		for a, out := range sizes {
			if in := x.Shape[first+a]; in%out == 0 {
				window.Kernel[a], window.Strides[a] = in/out, in/out
			} else {
				x = c.unevenPool(x, first+a, out, maximum)
			}
		}
		if maximum {
			c.yield(c.windowed(network.MaxPool{Window: window}, x, axes))
		} else {
			c.yield(c.windowed(network.AveragePool{Window: window}, x, axes))
		}
	}
}

func (c *call) unevenPool(x *tensor, axis, out int, maximum bool) *tensor {
	if c.Failed() {
		return x
	}
	in := x.Shape[axis]
	span := func(i int) (start, end int) { return i * in / out, ((i+1)*in + out - 1) / out }
	if maximum { // lay the windows side by side, filling short ones with their last entry
		width := in/out + 2
		laid := c.Along("Gather", x, axis, out*width, func(i int) int {
			start, end := span(i / width)
			return min(start+i%width, end-1)
		})
		shape := slices.Concat(x.Shape[:axis], network.Shape{out, width}, x.Shape[axis+1:])
		return c.Apply(network.Reduce{With: network.Max, Axes: []int{axis + 1}}, c.Reshape(laid, shape))
	}
	return c.resampled("AdaptiveAveragePool", x, axis, out, func(i int) (taps []network.Tap) {
		start, end := span(i)
		for at := start; at < end; at++ {
			taps = append(taps, network.Tap{From: at, Weight: 1 / float64(end-start)})
		}
		return taps
	})
}

func attention(c *call) {
	if c.number("dropout_p", 0) != 0 {
		c.Check(errTraining)
	}
	c.ignore("enable_gqa") // without it the heads must match, or broadcast, and grouping changes nothing
	a := build.Attending{Scale: c.optional("scale"), Causal: c.flag("is_causal", false), Safe: true}
	if c.has("attn_mask") {
		a.Mask = c.unconverted("attn_mask")
	}
	y, _ := c.Attention(c.tensor("query"), c.tensor("key"), c.tensor("value"), a)
	c.yield(y)
}
