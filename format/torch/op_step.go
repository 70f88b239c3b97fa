package torch

import (
	"math"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// stepRows are the operators that jump.
func stepRows() []row {
	return []row{
		{"sign sgn", step(network.Sign)},
		{"floor", step(network.Floor)},
		{"ceil", step(network.Ceil)},
		{"round", step(network.Round)},
		{"trunc fix", unary((*call).truncated)},
		{"floor_divide", func(c *call) { c.yield(c.floorQuotient(c.self(), c.tensor("other"))) }},
		{"remainder", func(c *call) { c.yield(c.Mod(c.self(), c.tensor("other"), false)) }},
		{"fmod", func(c *call) { c.yield(c.Mod(c.self(), c.tensor("other"), true)) }},
		{"heaviside", unary(heaviside)},
		{"threshold", unary(threshold)},
		{"hardshrink", unary(hardShrink)},

		{"eq", comparison(network.Equal)},
		{"ne not_equal", func(c *call) { c.yield(c.Not(c.compared(network.Equal))) }},
		{"lt less", comparison(network.Less)},
		{"le less_equal", comparison(network.LessOrEqual)},
		{"gt greater", comparison(network.Greater)},
		{"ge greater_equal", comparison(network.GreaterOrEqual)},
		{"logical_and", logical(network.And)},
		{"logical_or", logical(network.Or)},
		{"logical_xor", logical(network.Xor)},
		{"logical_not", func(c *call) { c.yield(c.Not(c.tensorOf("self", build.Bool))) }},
		{"bitwise_and __and__", bitwise(network.And)},
		{"bitwise_or __or__", bitwise(network.Or)},
		{"bitwise_xor __xor__", bitwise(network.Xor)},
		{"bitwise_not __invert__", unary(func(c *call, x *tensor) *tensor { return c.Not(x) })},
		{"any", quantifier(network.Max)},
		{"all", quantifier(network.Min)},
		{"where", func(c *call) { c.yield(c.Where(c.tensorOf("condition", build.Bool), c.self(), c.tensor("other"))) }},
		{"masked_fill", func(c *call) { c.yield(c.Where(c.tensorOf("mask", build.Bool), c.tensor("value"), c.self())) }},

		{"argmax", argMax(false)},
		{"argmin", argMax(true)},
		{"max.dim", extreme(network.Max)},
		{"min.dim", extreme(network.Min)},
		{"one_hot", oneHot},
		{"gather", gatherElements},
		{"embedding", embedding},
		{"arange", arange},

		{"fake_quantize_per_tensor_affine fake_quantize_per_tensor_affine_cachemask", unary(fakeQuantize)},
		{"fake_quantize_per_channel_affine fake_quantize_per_channel_affine_cachemask", unary(fakeQuantize)},
	}
}

func step(op network.Activation) operator {
	return unary(func(c *call, x *tensor) *tensor { return c.Step(op, x) })
}

func (c *call) truncated(x *tensor) *tensor {
	if !x.Type.IsFloat() {
		return x
	}
	part := func(x *tensor) *tensor { return c.Step(network.Floor, c.Apply(network.ReLU, x)) }
	return c.Apply(network.Sub, part(x), part(c.Apply(network.Neg, x)))
}

// divide is a quotient, which may be rounded.
func divide(c *call) {
	a, b := c.self(), c.tensor("other")
	switch typed(c, "rounding_mode", "") {
	case "floor":
		c.yield(c.floorQuotient(a, b))
	case "trunc":
		c.yield(c.truncated(c.Apply(network.Div, a, b)))
	default:
		c.yield(c.Apply(network.Div, a, b))
	}
}

// floorQuotient is a // b. PyTorch takes it from the exact rest, which only a division that does not round can match.
func (c *call) floorQuotient(a, b *tensor) *tensor {
	if !a.Type.IsFloat() {
		return c.Apply(network.Div, c.Apply(network.Sub, a, c.Mod(a, b, false)), b)
	}
	exact := b.IsExact()
	for _, divisor := range b.Value.Float64s() {
		fraction, _ := math.Frexp(divisor)
		exact = exact && math.Abs(fraction) == 0.5
	}
	c.Require(exact, "a floor division of floating-point numbers is supported only by a power of two; "+
		"write torch.floor(x / y)")
	return c.Step(network.Floor, c.Apply(network.Div, a, b))
}

func heaviside(c *call, x *tensor) *tensor {
	zero := c.scalar(0)
	above := c.Cast(c.Compare(network.Greater, x, zero), x.Type)
	return c.Where(c.Compare(network.Equal, x, zero), c.tensor("values"), above)
}

func threshold(c *call, x *tensor) *tensor {
	return c.Where(c.Compare(network.LessOrEqual, x, c.tensor("threshold")), c.tensor("value"), x)
}

func hardShrink(c *call, x *tensor) *tensor {
	small := c.Compare(network.LessOrEqual, c.Apply(network.Abs, x), c.scalar(c.number("lambd", 0.5)))
	return c.Where(small, c.scalar(0), x)
}

func comparison(op network.Relation) operator { return func(c *call) { c.yield(c.compared(op)) } }

// compared compares as floating-point numbers if either operand is one, and otherwise as integers.
func (c *call) compared(op network.Relation) *tensor {
	common := build.Int64
	for _, name := range []string{"self", "other"} {
		_, fraction := c.args[name].(float64)
		if t, ok := c.args[name].(*tensor); fraction || ok && t.Type.IsFloat() {
			common = c.Type
		}
	}
	a, b := c.tensorOf("self", common), c.tensorOf("other", common)
	if op == network.Equal && a.IsVariable() && b.IsConstant && b.Rank() == 0 && math.IsInf(b.Value.At(0), 0) {
		return c.IsInfinite(a, math.Copysign(1, b.Value.At(0))) // as in the parts of logsumexp
	}
	return c.Compare(op, a, b)
}

func logical(op network.Relation) operator {
	return func(c *call) { c.yield(c.Compare(op, c.tensorOf("self", build.Bool), c.tensorOf("other", build.Bool))) }
}

func bitwise(op network.Relation) operator {
	return func(c *call) {
		c.Require(c.result == build.Bool, "it is supported only on booleans")
		logical(op)(c)
	}
}

func quantifier(with network.Binary) operator {
	return func(c *call) {
		c.result = build.Bool
		reduce(with, false)(c)
	}
}

// argMax ranks along an axis, or else all entries.
func argMax(least bool) operator {
	return func(c *call) {
		x, whole := c.unconverted("self"), !c.has("dim")
		op := network.ArgMax{Axis: c.integer("dim", 0), Min: least, KeepDims: c.flag("keepdim", false)}
		if !whole {
			c.yield(c.ArgMax(op, x))
			return
		}
		shape := network.Shape{}
		for range x.Rank() * int(build.Truth(op.KeepDims)) {
			shape = append(shape, 1)
		}
		c.yield(c.Reshape(c.ArgMax(op, c.Reshape(x, network.Shape{-1})), shape))
	}
}

// A deferred is a result that is built only if something reads it.
type deferred func() (*tensor, error)

// extreme yields the greatest or the least entries along an axis, and their positions.
func extreme(with network.Binary) operator {
	return func(c *call) {
		x := c.self()
		axis, keep := c.axis("dim", 0, x.Rank()), c.flag("keepdim", false)
		c.yield(c.Apply(network.Reduce{With: with, Axes: []int{axis}, KeepDims: keep}, x))
		c.results = append(c.results, deferred(func() (*tensor, error) {
			positions := c.ArgMax(network.ArgMax{Axis: axis, Min: with == network.Min, KeepDims: keep}, x)
			return positions, c.Err
		}))
	}
}

// positions returns an argument that indexes an axis of a size, from its start alone.
func (c *call) positions(name string, size int) *tensor {
	return c.FromStart(c.tensorOf(name, build.Int64), size)
}

func oneHot(c *call) {
	classes := c.integer("num_classes", -1)
	c.Require(classes > 0, "its number of classes depends on the input; give num_classes")
	c.yield(c.Hot(c.positions("self", classes), network.OneHot{Depth: classes, Strict: true}))
}

func gatherElements(c *call) {
	x, axis, size := c.along()
	c.ignore("sparse_grad")
	c.yield(c.Pick(x, c.ElementTargets(x, axis, c.positions("index", size))))
}

func embedding(c *call) {
	table := c.tensor("weight")
	c.ignore("padding_idx", "scale_grad_by_freq", "sparse")
	if table.Rank() != 2 {
		c.invalid("weight")
		return
	}
	c.yield(c.Gather(table, 0, c.positions("indices", table.Shape[0])))
}

func arange(c *call) {
	c.ignore("layout", "device", "pin_memory")
	c.yield(c.Range(c.scalar(c.number("start", 0)), c.tensor("end"), c.scalar(c.number("step", 1))))
}
