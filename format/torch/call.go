package torch

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// An operator reads a call's arguments, and adds layers and results.
type operator func(*call)

// A call is one use of an operator. An argument is nil, a bool, an int, a float64, a string, a
// *tensor or a []any of those; the first tensor is always named "self".
type call struct {
	*build.Node
	args    map[string]any // each is removed as it is read
	results []any
	result  build.Type // to which tensors are converted as they are read, as PyTorch promotes them
}

func (g *graph) newCall(op, node string, args map[string]any) *call {
	return &call{Node: g.Node(op, node), args: args, result: g.Type}
}

func (c *call) yield(t *tensor) { c.results = append(c.results, t) }

// take returns an argument, or nil if it is absent.
func (c *call) take(name string) any {
	value := c.args[name]
	delete(c.args, name)
	return value
}

// ignore drops arguments that have no effect on inference.
func (c *call) ignore(names ...string) {
	for _, name := range names {
		c.take(name)
	}
}

func (c *call) has(name string) bool { return c.args[name] != nil }

// typed returns an argument, or usual if it is absent.
func typed[T any](c *call, name string, usual T) T {
	value := c.take(name)
	if v, ok := value.(T); ok {
		return v
	}
	if value != nil {
		c.invalid(name)
	}
	return usual
}

func (c *call) invalid(name string) {
	c.Fail("its argument %q is missing, or of a kind or size that is not supported", name)
}

func (c *call) flag(name string, usual bool) bool {
	if n, ok := c.args[name].(int); ok { // Python takes 0 and 1 too
		c.args[name] = n != 0
	}
	return typed(c, name, usual)
}

// integer clamps its result, so that products of two cannot overflow.
func (c *call) integer(name string, usual int) int {
	return min(max(typed(c, name, usual), -math.MaxInt32), math.MaxInt32)
}

func (c *call) number(name string, usual float64) float64 {
	switch v := c.args[name].(type) {
	case int:
		c.args[name] = float64(v)
	case bool:
		c.args[name] = build.Truth(v)
	}
	return typed(c, name, usual)
}

// rounded returns a number in the network's element type, as PyTorch's kernels use it.
func (c *call) rounded(name string, usual float64) float64 {
	return c.result.Element().Round(c.number(name, usual))
}

// integers returns a list, for which one number may stand. It is empty if the argument is absent.
func (c *call) integers(name string) []int {
	if n, ok := c.args[name].(int); ok {
		c.args[name] = []any{n}
	}
	list, ok := wholeNumbers(typed[[]any](c, name, nil))
	if !ok || slices.ContainsFunc(list, func(n int) bool { return n < -network.MaxSize || n > network.MaxSize }) {
		c.invalid(name)
		return nil
	}
	return list
}

// perAxis returns n numbers, for which one may stand. An absent list is usual, if that is not nil.
func (c *call) perAxis(name string, n int, usual ...int) []int {
	list := c.integers(name)
	if len(list) == 0 {
		list = usual
	}
	if len(list) == 1 {
		list = slices.Repeat(list, n)
	}
	if len(list) != n {
		c.invalid(name)
		return slices.Repeat([]int{1}, n)
	}
	return list
}

// tensor returns a required tensor, for which a number may stand, in the type of the call's result.
func (c *call) tensor(name string) *tensor { return c.tensorOf(name, c.result) }

// tensorOf is tensor for a given type.
func (c *call) tensorOf(name string, t build.Type) *tensor {
	switch value := c.take(name).(type) {
	case *tensor:
		return c.Cast(value, t)
	case bool:
		return build.Scalar(t, build.Truth(value))
	case int:
		return c.numberOf(float64(value), t)
	case float64:
		return c.numberOf(value, t)
	}
	c.invalid(name)
	return build.Scalar(t, 0)
}

func (c *call) numberOf(x float64, t build.Type) *tensor {
	if t.IsFloat() {
		return build.Scalar(t, x)
	}
	return c.Cast(build.Scalar(build.Float64, x), t)
}

// unconverted is tensor, but keeps the type.
func (c *call) unconverted(name string) *tensor {
	if t, ok := c.args[name].(*tensor); ok {
		return c.tensorOf(name, t.Type)
	}
	return c.tensor(name)
}

// optional returns a tensor, or nil if the argument is absent.
func (c *call) optional(name string) *tensor {
	if !c.has(name) {
		return nil
	}
	return c.tensor(name)
}

func (c *call) scalar(x float64) *tensor { return c.numberOf(x, c.result) }

func (c *call) self() *tensor { return c.tensor("self") }

// weights returns a constant, which is empty if the argument is absent.
func (c *call) weights(name string) network.Tensor {
	if !c.has(name) {
		c.ignore(name)
		return network.Tensor{}
	}
	t := c.tensor(name)
	if t.IsConstant {
		return t.Value
	}
	c.Fail("its argument %q depends on the input, but only a constant is supported there", name)
	return network.Tensor{}
}

// axis returns an argument as an axis of a tensor of the given rank.
func (c *call) axis(name string, usual, rank int) int {
	return c.Position(c.integer(name, usual), rank)
}

func (c *call) axes(name string, rank int) []int {
	axes := c.integers(name)
	for i := range axes {
		axes[i] = c.Position(axes[i], rank)
	}
	return axes
}
