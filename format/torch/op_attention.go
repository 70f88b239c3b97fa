package torch

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

func gelu(c *call, x *tensor) *tensor {
	switch typed(c, "approximate", "none") {
	case "none":
		return c.add(network.Gelu, x)
	case "tanh":
		return c.add(network.GeluTanh, x)
	}
	c.invalid("approximate")
	return x
}

// softplus takes the function that PyTorch approximates: past its usual threshold that is z to float32's precision.
func softplus(c *call, x *tensor) *tensor {
	if c.number("threshold", 20) < 20 {
		c.fail("a threshold below 20 is not supported, because the function then jumps")
	}
	beta := c.number("beta", 1)
	if beta == 1 {
		return c.add(network.Softplus, x)
	}
	return c.add(network.Div, c.add(network.Softplus, c.scaled(x, beta)), c.scalar(beta))
}

func layerNorm(c *call, x *tensor) *tensor {
	shape := c.integers("normalized_shape")
	first := len(x.shape) - len(shape)
	if c.ignore("cudnn_enable"); len(shape) == 0 || first < 0 || !slices.Equal(x.shape[first:], shape) {
		c.fail("it normalises over the shape %v, but its input has shape %v", network.Shape(shape), x.shape)
		return x
	}
	mean := network.Reduce{Mean: true, KeepDims: true, Axes: axesOf(x)[first:]}
	centred := c.add(network.Sub, x, c.add(mean, x))
	variance := c.add(mean, c.add(network.Power{Exponent: 2}, centred))
	y := c.add(network.Div, centred, c.add(network.Sqrt, c.add(network.Add, variance, c.scalar(c.number("eps", 1e-5)))))
	if c.has("weight") {
		y = c.add(network.Mul, y, c.tensor("weight"))
	}
	if c.has("bias") {
		y = c.add(network.Add, y, c.tensor("bias"))
	}
	c.ignore("weight", "bias")
	return y
}

// attention is softmax(scale·query·keyᵀ)·value, with no mask.
func attention(c *call) {
	query, key, value := c.tensor("query"), c.tensor("key"), c.tensor("value")
	if c.number("dropout_p", 0) != 0 {
		c.check(errTraining)
	}
	if c.has("attn_mask") || c.flag("is_causal", false) || c.flag("enable_gqa", false) {
		c.fail("attention with a mask or with grouped queries is not supported")
	}
	rank := len(key.shape)
	if c.ignore("attn_mask"); rank < 2 {
		c.invalid("key")
		return
	}
	scores := c.scaled(c.product(query, c.swapped(key, rank-2, rank-1)), c.number("scale", 1/math.Sqrt(float64(key.shape[rank-1]))))
	c.yield(c.product(c.add(network.Softmax{Axis: len(scores.shape) - 1}, scores), value))
}
