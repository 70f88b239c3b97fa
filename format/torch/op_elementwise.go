package torch

import (
	"math"

	"github.com/lodestar-verifier/lodestar/network"
)

func unary(f func(c *call, x *tensor) *tensor) operator {
	return func(c *call) { c.yield(f(c, c.self())) }
}

// identity also stands for conversions, since a tensor is read in the type of the result.
func identity(c *call) {
	c.ignore("memory_format", "dtype", "layout", "device", "pin_memory", "non_blocking", "copy", "other")
	c.yield(c.self())
}

func (c *call) refuseTraining(flag string) {
	if c.flag(flag, false) {
		c.Check(errTraining)
	}
}

func dropout(c *call) {
	c.refuseTraining("train")
	c.yield(c.Apply(network.Dropout{Ratio: c.rounded("p", 0.5)}, c.self()))
}

func leakyReLU(c *call) {
	c.yield(c.Apply(network.LeakyReLU{Alpha: c.rounded("negative_slope", 0.01)}, c.self()))
}

// prelu has one slope, or one for each index of axis 1.
func prelu(c *call) {
	x, slopes := c.self(), c.tensor("weight")
	shape := network.Shape{}
	if n := slopes.Shape.Size(); n > 1 {
		shape = append(shape, n)
		for range x.Rank() - 2 {
			shape = append(shape, 1)
		}
	}
	c.yield(c.Apply(network.PReLU, x, c.Reshape(slopes, shape)))
}

func softmax(log bool) operator {
	return unary(func(c *call, x *tensor) *tensor {
		usual := 1 // what PyTorch picks for a module that names no axis
		if n := x.Rank(); n <= 1 || n == 3 {
			usual = 0
		}
		c.ignore("half_to_float", "dtype")
		return c.Apply(network.Softmax{Axis: c.axis("dim", usual, x.Rank()), Log: log}, x)
	})
}

// safeSoftmax gives zeros where a whole line is −Inf.
func safeSoftmax(c *call) {
	x, axis, _ := c.along()
	c.ignore("half_to_float", "dtype")
	p, _ := c.SafeSoftmax(c.Apply(network.Softmax{Axis: axis}, x))
	c.yield(p)
}

func clamp(c *call, x *tensor) *tensor {
	_, lowTensor := c.args["min"].(*tensor)
	if _, highTensor := c.args["max"].(*tensor); !lowTensor && !highTensor {
		return c.Apply(network.Clip{Min: c.rounded("min", math.Inf(-1)), Max: c.rounded("max", math.Inf(1))}, x)
	}
	return c.Clamp(x, c.optional("min"), c.optional("max"))
}

func arithmetic(op network.Binary) operator {
	return func(c *call) { c.yield(c.Apply(op, c.self(), c.Scale(c.tensor("other"), c.number("alpha", 1)))) }
}

func reverseSubtract(c *call) {
	c.yield(c.Apply(network.Sub, c.tensor("other"), c.Scale(c.self(), c.number("alpha", 1))))
}

func power(c *call) {
	c.yield(c.Apply(network.Power{Exponent: c.rounded("exponent", 2)}, c.self()))
}

func reduce(with network.Binary, mean bool) operator {
	return unary(func(c *call, x *tensor) *tensor {
		axes := c.reducedAxes(x)
		c.ignore("dtype")
		return c.Apply(network.Reduce{With: with, Mean: mean, Axes: axes, KeepDims: c.flag("keepdim", false)}, x)
	})
}

// fill makes a constant of a given shape, or like another tensor.
func fill(usual float64, like bool) operator {
	return func(c *call) {
		shape := network.Shape(c.integers("size"))
		if like {
			shape = c.unconverted("self").Shape
		}
		c.ignore("self", "dtype", "layout", "device", "pin_memory", "memory_format")
		c.yield(c.Expand(c.scalar(c.number("fill_value", c.number("s", usual))), shape))
	}
}

// activation returns the operator that applies one layer.
func activation(op network.Op) operator { return func(c *call) { c.yield(c.Apply(op, c.self())) } }

func hardTanh(c *call, x *tensor) *tensor {
	return c.Apply(network.Clip{Min: c.rounded("min_val", -1), Max: c.rounded("max_val", 1)}, x)
}
