package torch

import (
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/network"
)

// An operator reads a call's arguments, and adds layers and results.
type operator func(*call)

// A call is one use of an operator. An argument is nil, a bool, an int, a float64, a string, a
// *tensor or a []any of those; the first tensor is always named "self".
//
// A call keeps its first error, after which its methods return harmless values. An operator must
// check ok before it uses one as an index or a divisor.
type call struct {
	*graph
	node    string
	args    map[string]any // each is removed as it is read
	results []any
	err     error
}

func (g *graph) newCall(node string, args map[string]any) *call {
	return &call{graph: g, node: node, args: args}
}

func (c *call) ok() bool { return c.err == nil }

func (c *call) check(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *call) fail(format string, values ...any) { c.check(fmt.Errorf(format, values...)) }

func (c *call) yield(t *tensor) { c.results = append(c.results, t) }

// add applies op to args.
func (c *call) add(op network.Op, args ...*tensor) *tensor {
	if c.ok() {
		t, err := c.apply(c.node, op, args)
		if c.check(err); err == nil {
			return t
		}
	}
	return c.scalar(0)
}

// compose returns the operators that take several layers.
func (c *call) compose() ops.Apply[*tensor] { return c.add }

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
	c.fail("its argument %q is missing, or of a kind or size that is not supported", name)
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
	if n, ok := c.args[name].(int); ok {
		c.args[name] = float64(n)
	}
	return typed(c, name, usual)
}

// rounded returns a number in the network's element type, as PyTorch's kernels use it.
func (c *call) rounded(name string, usual float64) float64 { return c.typ.Round(c.number(name, usual)) }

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

// tensor returns a required tensor, for which a number may stand.
func (c *call) tensor(name string) *tensor {
	switch value := c.take(name).(type) {
	case *tensor:
		return value
	case int:
		return c.scalar(float64(value))
	case float64:
		return c.scalar(value)
	}
	c.invalid(name)
	return c.scalar(0)
}

func (c *call) self() *tensor { return c.tensor("self") }

// weights returns a constant, which is empty if the argument is absent.
func (c *call) weights(name string) network.Tensor {
	if !c.has(name) {
		c.ignore(name)
		return network.Tensor{}
	}
	if t := c.tensor(name); t.constant != nil {
		return *t.constant
	}
	c.fail("its argument %q depends on the input, but only a constant is supported there", name)
	return network.Tensor{}
}

// axis returns an argument as an axis of a tensor of the given rank.
func (c *call) axis(name string, usual, rank int) int { return c.wrap(c.integer(name, usual), rank) }

// wrap resolves an index that may count from the end.
func (c *call) wrap(i, n int) int {
	at, ok := ops.Wrap(i, n)
	if !ok {
		c.fail("the index %d is outside a range of %d", i, n)
	}
	return at
}

func (c *call) axes(name string, rank int) []int {
	axes := c.integers(name)
	for i := range axes {
		axes[i] = c.wrap(axes[i], rank)
	}
	return axes
}

// fits reports whether all is well and an index map of the given shape may be made from x.
func (c *call) fits(x *tensor, shape network.Shape) bool {
	if x.constant == nil {
		c.check(checkEntries(shape))
	} else if c.check(shape.Check()); c.ok() {
		c.check(c.budget.spend(shape.Size()))
	}
	return c.ok()
}
