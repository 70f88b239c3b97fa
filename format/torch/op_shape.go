package torch

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/network"
)

// reshaped gives x a shape in which one size may be -1.
func (c *call) reshaped(x *tensor, shape network.Shape) *tensor {
	shape = ops.Infer(shape, x.shape.Size())
	if slices.Equal(shape, x.shape) {
		return x
	}
	return c.add(network.Reshape{Shape: shape}, x)
}

func (c *call) withAxis(x *tensor, axis int) *tensor {
	if !c.ok() {
		return x
	}
	return c.reshaped(x, slices.Insert(slices.Clone(x.shape), axis, 1))
}

func (c *call) withoutAxis(x *tensor, axis int) *tensor {
	if !c.ok() {
		return x
	}
	return c.reshaped(x, slices.Delete(slices.Clone(x.shape), axis, axis+1))
}

// newShape returns the shape that a call gives, or that of its other tensor.
func (c *call) newShape() network.Shape {
	switch {
	case c.has("other"):
		return c.tensor("other").shape
	case c.has("shape"):
		return c.integers("shape")
	}
	return c.integers("size")
}

func reshape(c *call) { c.yield(c.reshaped(c.self(), c.newShape())) }

func flatten(c *call) {
	x := c.self()
	if len(x.shape) == 0 {
		x = c.withAxis(x, 0)
	}
	first, last := c.axis("start_dim", 0, len(x.shape)), c.axis("end_dim", -1, len(x.shape))
	if c.ok() {
		c.yield(c.reshaped(x, slices.Concat(x.shape[:first], network.Shape{-1}, x.shape[last+1:])))
	}
}

func unflatten(c *call) {
	x := c.self()
	if axis := c.axis("dim", 0, len(x.shape)); c.ok() {
		c.yield(c.reshaped(x, slices.Concat(x.shape[:axis], c.integers("sizes"), x.shape[axis+1:])))
	}
}

func squeeze(c *call) {
	x, all := c.self(), !c.has("dim")
	axes := c.axes("dim", max(len(x.shape), 1))
	shape := network.Shape{}
	for a, size := range x.shape {
		if size != 1 || !all && !slices.Contains(axes, a) {
			shape = append(shape, size)
		}
	}
	c.yield(c.reshaped(x, shape))
}

func unsqueeze(c *call) {
	x := c.self()
	c.yield(c.withAxis(x, c.axis("dim", 0, len(x.shape)+1)))
}

// selected applies an index map, as a reshape if it keeps the order.
func (c *call) selected(s network.Select, x *tensor) *tensor {
	if s.KeepsOrder(x.shape.Size()) {
		c.check(c.budget.spend(len(s.Index) / cheap)) // no layer will account for the work
		return c.reshaped(x, s.Shape)
	}
	return c.add(s, x)
}

func (c *call) permuted(x *tensor, order []int) *tensor {
	if !c.fits(x, x.shape) {
		return x
	}
	s, err := network.Transpose(x.shape, order)
	if c.check(err); err != nil {
		return x
	}
	return c.selected(s, x)
}

func (c *call) swapped(x *tensor, a, b int) *tensor {
	if !c.ok() {
		return x
	}
	order := ops.UpTo(len(x.shape))
	order[a], order[b] = b, a
	return c.permuted(x, order)
}

func permute(c *call) {
	x := c.self()
	c.yield(c.permuted(x, c.axes("dims", len(x.shape))))
}

func transpose(c *call) {
	x := c.self()
	n := len(x.shape)
	c.yield(c.swapped(x, c.axis("dim0", c.integer("axis0", 0), n), c.axis("dim1", c.integer("axis1", 0), n)))
}

func reverseAxes(c *call) {
	x := c.self()
	order := ops.UpTo(len(x.shape))
	slices.Reverse(order)
	c.yield(c.permuted(x, order))
}

func (c *call) expanded(x *tensor, shape network.Shape) *tensor {
	shape, err := ops.Broadcast(x.shape, shape)
	if c.check(err); !c.fits(x, shape) {
		return x
	}
	return c.selected(ops.Expand(x.shape, shape), x)
}

func expand(c *call) {
	shape := slices.Clone(c.newShape())
	for a, size := range shape {
		if size == -1 { // keeps the size
			shape[a] = 1
		}
	}
	c.ignore("implicit")
	c.yield(c.expanded(c.self(), shape))
}

func repeat(c *call) {
	x, out := c.self(), network.Shape(c.integers("repeats"))
	for len(x.shape) < len(out) && c.ok() {
		x = c.withAxis(x, 0)
	}
	if len(out) != len(x.shape) {
		c.invalid("repeats")
		return
	}
	for a := range out {
		out[a] *= x.shape[a]
	}
	if c.fits(x, out) {
		c.yield(c.selected(ops.Tile(x.shape, out), x))
	}
}

func pixelShuffle(c *call) {
	x, r := c.self(), c.integer("upscale_factor", 1)
	n := len(x.shape)
	if n < 3 || r < 1 || x.shape[n-3]%(r*r) != 0 {
		c.invalid("upscale_factor")
		return
	}
	height, width := x.shape[n-2], x.shape[n-1]
	blocks := c.permuted(c.reshaped(x, network.Shape{-1, r, r, height, width}), []int{0, 3, 1, 4, 2})
	c.yield(c.reshaped(blocks, append(slices.Clone(x.shape[:n-3]), -1, height*r, width*r)))
}

// concatenate joins tensors along an axis, which is a new one if stack is set.
func concatenate(stack bool) operator {
	return func(c *call) {
		var parts []*tensor
		var shapes []network.Shape
		dim, size := c.integer("dim", 0), 0
		for _, value := range typed[[]any](c, "tensors", nil) {
			x, ok := value.(*tensor)
			if !ok || !c.ok() {
				c.invalid("tensors")
				return
			}
			if stack {
				x = c.withAxis(x, c.wrap(dim, len(x.shape)+1))
			}
			parts, shapes, size = append(parts, x), append(shapes, x.shape), size+x.shape.Size()
		}
		if c.check(checkEntries(network.Shape{size})); c.ok() {
			s, err := network.Concat(c.wrap(dim, len(shapes[0])), shapes...)
			c.check(err)
			c.yield(c.add(s, parts...))
		}
	}
}
