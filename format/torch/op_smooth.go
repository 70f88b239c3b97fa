package torch

import (
	"math"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/network"
)

func hardSigmoid(c *call, x *tensor) *tensor {
	return c.add(network.Div, c.add(network.Clip{Max: 6}, c.add(network.Add, x, c.scalar(3))), c.scalar(6))
}

// elu is scale · (max(x, 0) + alpha · (exp(min(x, 0)) - 1)).
func elu(alpha, scale float64) operator {
	return unary(func(c *call, x *tensor) *tensor {
		inner := c.number("input_scale", 1)
		if inner == 1 {
			return c.scaled(c.add(network.Elu{Alpha: c.rounded("alpha", alpha)}, x), c.number("scale", scale))
		}
		below := c.scaled(c.add(network.Clip{Min: math.Inf(-1)}, x), inner)
		below = c.scaled(c.add(network.Sub, c.add(network.Exp, below), c.scalar(1)), c.number("alpha", alpha))
		return c.scaled(c.add(network.Add, c.add(network.ReLU, x), below), c.number("scale", scale))
	})
}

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

func softplus(c *call, x *tensor) *tensor {
	threshold, beta := c.rounded("threshold", 20), c.number("beta", 1)
	if !(threshold >= ops.MinSoftplusThreshold) {
		c.fail("a threshold below %d is not supported, because the function then jumps", ops.MinSoftplusThreshold)
	}
	y := c.add(network.Softplus, c.scaled(x, beta))
	if beta != 1 {
		y = c.add(network.Div, y, c.scalar(beta))
	}
	return c.add(network.Mul, y, c.constant(ops.SoftplusFactor(c.typ, threshold)))
}

func celu(c *call, x *tensor) *tensor {
	alpha := c.number("alpha", 1)
	if !(alpha > 0) {
		c.fail("an alpha that is not positive is not supported")
	}
	return c.compose().Celu(x, c.scalar(alpha))
}

func logSigmoid(c *call, x *tensor) *tensor {
	return c.add(network.Neg, c.add(network.Softplus, c.add(network.Neg, x)))
}

// glu gates the first half of an axis by the second.
func glu(c *call, x *tensor) *tensor {
	axis := c.axis("dim", -1, len(x.shape))
	if !c.ok() || x.shape[axis]%2 != 0 {
		c.fail("it cannot halve an axis of an input of shape %v", x.shape)
		return x
	}
	half := x.shape[axis] / 2
	return c.add(network.Mul, c.sliced(x, axis, 0, half, 1), c.add(network.Sigmoid, c.sliced(x, axis, half, 2*half, 1)))
}
