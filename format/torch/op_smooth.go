package torch

import (
	"math"

	"github.com/lodestar-verifier/lodestar/network"
)

func hardSigmoid(c *call, x *tensor) *tensor {
	return c.Apply(network.Div, c.Apply(network.Clip{Max: 6}, c.Apply(network.Add, x, c.scalar(3))), c.scalar(6))
}

// elu is scale · (max(x, 0) + alpha · (exp(min(x, 0)) - 1)).
func elu(alpha, scale float64) operator {
	return unary(func(c *call, x *tensor) *tensor {
		inner := c.number("input_scale", 1)
		if inner == 1 {
			return c.Scale(c.Apply(network.Elu{Alpha: c.rounded("alpha", alpha)}, x), c.number("scale", scale))
		}
		below := c.Scale(c.Apply(network.Clip{Min: math.Inf(-1)}, x), inner)
		below = c.Scale(c.Apply(network.Sub, c.Apply(network.Exp, below), c.scalar(1)), c.number("alpha", alpha))
		return c.Scale(c.Apply(network.Add, c.Apply(network.ReLU, x), below), c.number("scale", scale))
	})
}

func gelu(c *call, x *tensor) *tensor {
	switch typed(c, "approximate", "none") {
	case "none":
		return c.Apply(network.Gelu, x)
	case "tanh":
		return c.Apply(network.GeluTanh, x)
	}
	c.invalid("approximate")
	return x
}

func softplus(c *call, x *tensor) *tensor {
	threshold, beta := c.rounded("threshold", 20), c.number("beta", 1)
	y := c.Apply(network.Softplus, c.Scale(x, beta))
	if beta != 1 {
		y = c.Apply(network.Div, y, c.scalar(beta))
	}
	return c.LinearPast(y, threshold)
}

func logSigmoid(c *call, x *tensor) *tensor {
	return c.Apply(network.Neg, c.Apply(network.Softplus, c.Apply(network.Neg, x)))
}

// glu gates the first half of an axis by the second.
func glu(c *call, x *tensor) *tensor {
	axis := c.axis("dim", -1, x.Rank())
	if c.Failed() || x.Shape[axis]%2 != 0 {
		c.Fail("it cannot halve an axis of an input of shape %v", x.Shape)
		return x
	}
	half := x.Shape[axis] / 2
	return c.Apply(network.Mul, c.sliced(x, axis, 0, half, 1),
		c.Apply(network.Sigmoid, c.sliced(x, axis, half, 2*half, 1)))
}

func silu(c *call, x *tensor) *tensor { return c.Apply(network.Mul, x, c.Apply(network.Sigmoid, x)) }

func celu(c *call, x *tensor) *tensor { return c.Celu(x, c.number("alpha", 1)) }
