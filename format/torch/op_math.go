package torch

import (
	"math"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// mathRows are the functions, norms and statistics that control and signal models use.
func mathRows() []row {
	return []row{
		{"tan", activation(network.Tan)},
		{"atan arctan", activation(network.Atan)},
		{"asin arcsin", activation(network.Asin)},
		{"asinh arcsinh", activation(network.Asinh)},
		{"acos arccos", composed((*build.Node).Acos)},
		{"acosh arccosh", composed((*build.Node).Acosh)},
		{"atanh arctanh", composed((*build.Node).Atanh)},
		{"log1p", composed((*build.Node).Log1p)},
		{"cosh", func(c *call) { c.yield(c.Hyperbolic(network.Add, c.self())) }},
		{"sinh", func(c *call) { c.yield(c.Hyperbolic(network.Sub, c.self())) }},
		{"expm1", func(c *call) { c.yield(c.WithScalar(network.Sub, c.Apply(network.Exp, c.self()), 1)) }},
		{"log2", logarithm(2)},
		{"log10", logarithm(10)},
		{"atan2 arctan2", func(c *call) { c.yield(c.Atan2(c.self(), c.tensor("other"))) }},
		{"hypot", func(c *call) { c.yield(c.Hypot(c.self(), c.tensor("other"))) }},
		{"isnan", func(c *call) { c.yield(c.IsNaN(c.tensorOf("self", c.Type))) }},
		{"softshrink", unary(softShrink)},
		{"lerp", unary(interpolate)},
		{"addcmul", accumulate(network.Mul)},
		{"addcdiv", accumulate(network.Div)},

		{"linalg_vector_norm", norm("ord", false)},
		{"linalg_norm", norm("ord", true)},
		{"norm", norm("p", false)},
		{"var", unary(variance)},
		{"std", func(c *call) { c.yield(c.Apply(network.Sqrt, variance(c, c.self()))) }},
		{"logsumexp", unary(func(c *call, x *tensor) *tensor {
			return c.LogSumExp(x, c.reducedAxes(x), c.flag("keepdim", false))
		})},
		{"prod", reduce(network.Mul, false)},
		{"cumsum", cumulativeSum},
		{"_native_batch_norm_legit.no_stats", unary(ownStatistics)},

		{"einsum", func(c *call) {
			c.ignore("path")
			c.yield(c.Einsum(typed(c, "equation", ""), c.tensors("tensors")...))
		}},
		{"dot", func(c *call) { c.yield(c.MatMul(c.self(), c.tensor("tensor"))) }},
		{"outer", func(c *call) {
			c.yield(c.Apply(network.Mul, c.Reshape(c.self(), network.Shape{-1, 1}), c.tensor("vec2")))
		}},
		{"baddbmm", unary(func(c *call, x *tensor) *tensor {
			product := c.Scale(c.MatMul(c.tensor("batch1"), c.tensor("batch2")), c.number("alpha", 1))
			return c.Apply(network.Add, product, c.Scale(x, c.number("beta", 1)))
		})},
	}
}

func composed(f func(*build.Node, *tensor) *tensor) operator {
	return func(c *call) { c.yield(f(c.Node, c.self())) }
}

func logarithm(base float64) operator {
	return unary(func(c *call, x *tensor) *tensor {
		return c.Apply(network.Div, c.Apply(network.Log, x), c.Apply(network.Log, c.scalar(base)))
	})
}

func softShrink(c *call, x *tensor) *tensor {
	limit := c.rounded("lambd", 0.5)
	return c.Apply(network.Sub, x, c.Apply(network.Clip{Min: -limit, Max: limit}, x))
}

func interpolate(c *call, x *tensor) *tensor {
	return c.Apply(network.Add, x, c.Apply(network.Mul, c.Apply(network.Sub, c.tensor("end"), x), c.tensor("weight")))
}

func accumulate(op network.Binary) operator {
	return unary(func(c *call, x *tensor) *tensor {
		return c.Apply(network.Add, x, c.Scale(c.Apply(op, c.tensor("tensor1"), c.tensor("tensor2")), c.number("value", 1)))
	})
}

// norm is that of the entries along some axes as one vector. With ofMatrices, an order over two axes means
// another norm.
func norm(order string, ofMatrices bool) operator {
	return unary(func(c *call, x *tensor) *tensor {
		op := network.Reduce{Axes: c.reducedAxes(x), KeepDims: c.flag("keepdim", false)}
		c.ignore("dtype")
		if c.args[order] == "fro" {
			c.ignore(order)
		}
		if ofMatrices && c.has(order) && len(op.Axes) > 1 {
			return c.Refuse("a matrix norm other than Frobenius's")
		}
		p := c.number(order, 2)
		if math.IsInf(p, 0) {
			op.With = network.Max
			if p < 0 {
				op.With = network.Min
			}
			return c.Apply(op, c.Apply(network.Abs, x))
		}
		return c.Norm(x, p, func(terms *tensor) *tensor { return c.Apply(op, terms) })
	})
}

func variance(c *call, x *tensor) *tensor {
	axes := c.reducedAxes(x)
	correction := c.number("correction", build.Truth(c.flag("unbiased", true)))
	mean := c.Apply(network.Reduce{Mean: true, Axes: axes, KeepDims: true}, x)
	squares := c.Apply(network.Power{Exponent: 2}, c.Apply(network.Sub, x, mean))
	meanSquare := c.Apply(network.Reduce{Mean: true, Axes: axes, KeepDims: c.flag("keepdim", false)}, squares)
	count := float64(x.Shape.Size() / max(mean.Shape.Size(), 1))
	c.Require(count > correction, "it takes the variance of too few entries")
	if correction == 0 {
		return meanSquare
	}
	return c.Apply(network.Div, c.Scale(meanSquare, count), c.scalar(count-correction))
}

func cumulativeSum(c *call) {
	x, axis, _ := c.along()
	c.ignore("dtype")
	c.yield(c.CumSum(x, axis, false, false))
}

// ownStatistics normalises each channel by its own mean and variance. An instance norm decomposes into it.
func ownStatistics(c *call, x *tensor) *tensor {
	c.ignore("training", "momentum")
	if x.Rank() < 3 || x.Shape[0] != 1 {
		return c.Fail("it keeps no running statistics, so its result depends on the batch; " +
			"train it with track_running_stats=True")
	}
	return c.normalisedGroups(x, x.Shape[1])
}

// reducedAxes returns those that the call names, or else all.
func (c *call) reducedAxes(x *tensor) []int {
	if axes := c.axes("dim", x.Rank()); len(axes) > 0 {
		return axes
	}
	return build.UpTo(x.Rank())
}
