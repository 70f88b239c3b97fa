package torch

import (
	"math"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/network"
)

func activationNamed(name string) operator {
	simple := map[string]network.Activation{
		"relu": network.ReLU, "sigmoid": network.Sigmoid, "tanh": network.Tanh, "abs": network.Abs,
		"neg": network.Neg, "exp": network.Exp, "reciprocal": network.Reciprocal, "log": network.Log, "sqrt": network.Sqrt,
		"sin": network.Sin, "cos": network.Cos, "erf": network.Erf, "hardswish": network.HardSwish,
	}
	if f, ok := simple[name]; ok {
		return unary(func(c *call, x *tensor) *tensor { return c.add(f, x) })
	}
	switch name {
	case "leaky_relu":
		return leakyReLU
	case "prelu":
		return prelu
	case "softmax", "_softmax":
		return softmax(false)
	case "log_softmax", "_log_softmax":
		return softmax(true)
	case "celu":
		return unary(celu)
	case "mish":
		return unary(func(c *call, x *tensor) *tensor { return c.compose().Mish(x) })
	case "log_sigmoid":
		return unary(logSigmoid)
	case "glu":
		return unary(glu)
	case "clamp", "clip", "clamp_min", "clamp_max":
		return unary(clamp)
	case "relu6":
		return unary(func(c *call, x *tensor) *tensor { return c.add(network.Clip{Max: 6}, x) })
	case "hardtanh":
		return unary(func(c *call, x *tensor) *tensor {
			return c.add(network.Clip{Min: c.rounded("min_val", -1), Max: c.rounded("max_val", 1)}, x)
		})
	case "hardsigmoid":
		return unary(hardSigmoid)
	case "gelu":
		return unary(gelu)
	case "softplus":
		return unary(softplus)
	case "silu":
		return unary(func(c *call, x *tensor) *tensor { return c.add(network.Mul, x, c.add(network.Sigmoid, x)) })
	case "softsign":
		return unary(func(c *call, x *tensor) *tensor { return c.compose().Softsign(x, c.scalar(1)) })
	case "rsqrt":
		return unary(func(c *call, x *tensor) *tensor { return c.add(network.Power{Exponent: -0.5}, x) })
	case "elu":
		return elu(1, 1)
	case "selu":
		return elu(1.6732632423543772, 1.0507009873554805)
	}
	return nil
}

func unary(f func(c *call, x *tensor) *tensor) operator {
	return func(c *call) { c.yield(f(c, c.self())) }
}

// identity also stands for conversions: a program is refused if a tensor changes its element type.
func identity(c *call) {
	c.ignore("memory_format", "dtype", "layout", "device", "pin_memory", "non_blocking", "copy", "other")
	c.yield(c.self())
}

func (c *call) refuseTraining(flag string) {
	if c.flag(flag, false) {
		c.check(errTraining)
	}
}

func dropout(c *call) {
	c.refuseTraining("train")
	c.yield(c.add(network.Dropout{Ratio: c.rounded("p", 0.5)}, c.self()))
}

func leakyReLU(c *call) {
	c.yield(c.add(network.LeakyReLU{Alpha: c.rounded("negative_slope", 0.01)}, c.self()))
}

// prelu has one slope, or one for each index of axis 1.
func prelu(c *call) {
	x, slopes := c.self(), c.tensor("weight")
	shape := network.Shape{}
	if n := slopes.shape.Size(); n > 1 {
		shape = append(shape, n)
		for range len(x.shape) - 2 {
			shape = append(shape, 1)
		}
	}
	c.yield(c.add(network.PReLU, x, c.reshaped(slopes, shape)))
}

func softmax(log bool) operator {
	return unary(func(c *call, x *tensor) *tensor {
		usual := 1 // what PyTorch picks for a module that names no axis
		if n := len(x.shape); n <= 1 || n == 3 {
			usual = 0
		}
		c.ignore("half_to_float", "dtype")
		return c.add(network.Softmax{Axis: c.axis("dim", usual, len(x.shape)), Log: log}, x)
	})
}

func clamp(c *call, x *tensor) *tensor {
	_, lowTensor := c.args["min"].(*tensor)
	if _, highTensor := c.args["max"].(*tensor); !lowTensor && !highTensor {
		return c.add(network.Clip{Min: c.rounded("min", math.Inf(-1)), Max: c.rounded("max", math.Inf(1))}, x)
	}
	if c.has("min") {
		x = c.add(network.Max, x, c.tensor("min"))
	}
	if c.has("max") {
		x = c.add(network.Min, x, c.tensor("max"))
	}
	return x
}

func (c *call) scaled(x *tensor, factor float64) *tensor {
	if factor == 1 {
		return x
	}
	return c.add(network.Mul, x, c.scalar(factor))
}

func arithmetic(op network.Binary) operator {
	return func(c *call) { c.yield(c.add(op, c.self(), c.scaled(c.tensor("other"), c.number("alpha", 1)))) }
}

func reverseSubtract(c *call) {
	c.yield(c.add(network.Sub, c.tensor("other"), c.scaled(c.self(), c.number("alpha", 1))))
}

func power(c *call) {
	c.yield(c.add(network.Power{Exponent: c.rounded("exponent", 2)}, c.self()))
}

// extreme is the maximum or minimum of two tensors, or along axes.
func extreme(op network.Binary, pairwise bool) operator {
	if pairwise {
		return arithmetic(op)
	}
	return reduce(op, false)
}

func reduce(with network.Binary, mean bool) operator {
	return unary(func(c *call, x *tensor) *tensor {
		axes := c.axes("dim", len(x.shape))
		if len(axes) == 0 {
			axes = ops.UpTo(len(x.shape))
		}
		c.ignore("dtype")
		return c.add(network.Reduce{With: with, Mean: mean, Axes: axes, KeepDims: c.flag("keepdim", false)}, x)
	})
}

// fill makes a constant of a given shape, or like another tensor.
func fill(usual float64, like bool) operator {
	return func(c *call) {
		shape := network.Shape(c.integers("size"))
		if like {
			shape = c.self().shape
		}
		c.ignore("self", "dtype", "layout", "device", "pin_memory", "memory_format")
		c.yield(c.expanded(c.scalar(c.number("fill_value", c.number("s", usual))), shape))
	}
}
