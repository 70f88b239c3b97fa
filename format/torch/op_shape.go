package torch

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// newShape returns the shape that a call gives, or that of its other tensor.
func (c *call) newShape() network.Shape {
	switch {
	case c.has("other"):
		return c.unconverted("other").Shape
	case c.has("shape"):
		return c.integers("shape")
	}
	return c.integers("size")
}

func reshape(c *call) { c.yield(c.Reshape(c.self(), c.newShape())) }

func flatten(c *call) {
	x := c.self()
	if x.Rank() == 0 {
		x = c.Unsqueeze(x, 0)
	}
	first, last := c.axis("start_dim", 0, x.Rank()), c.axis("end_dim", -1, x.Rank())
	if !c.Failed() {
		c.yield(c.Reshape(x, slices.Concat(x.Shape[:first], network.Shape{-1}, x.Shape[last+1:])))
	}
}

func unflatten(c *call) {
	x := c.self()
	if axis := c.axis("dim", 0, x.Rank()); !c.Failed() {
		c.yield(c.Reshape(x, slices.Concat(x.Shape[:axis], c.integers("sizes"), x.Shape[axis+1:])))
	}
}

func squeeze(c *call) {
	x := c.self()
	var axes []int
	if c.has("dim") { // an empty list squeezes nothing
		axes = append([]int{}, c.axes("dim", max(x.Rank(), 1))...)
	}
	c.yield(c.Squeeze(x, axes))
}

func unsqueeze(c *call) {
	x := c.self()
	c.yield(c.Unsqueeze(x, c.axis("dim", 0, x.Rank()+1)))
}

func permute(c *call) {
	x := c.self()
	c.yield(c.Transpose(x, c.axes("dims", x.Rank())...))
}

func transpose(c *call) {
	x := c.self()
	n := x.Rank()
	c.yield(c.Swap(x, c.axis("dim0", c.integer("axis0", 0), n), c.axis("dim1", c.integer("axis1", 0), n)))
}

func expand(c *call) {
	shape := slices.Clone(c.newShape())
	for a, size := range shape {
		if size == -1 { // keeps the size
			shape[a] = 1
		}
	}
	c.ignore("implicit")
	c.yield(c.Expand(c.self(), shape))
}

func repeat(c *call) { c.yield(c.tiled(c.self(), c.integers("repeats"))) }

func (c *call) tiled(x *tensor, repeats []int) *tensor {
	for x.Rank() < len(repeats) && !c.Failed() {
		x = c.Unsqueeze(x, 0)
	}
	return c.Tile(x, repeats)
}

func pixelShuffle(c *call) {
	x, r := c.self(), c.integer("upscale_factor", 1)
	n := x.Rank()
	if n < 3 || r < 1 || x.Shape[n-3]%(r*r) != 0 {
		c.invalid("upscale_factor")
		return
	}
	height, width := x.Shape[n-2], x.Shape[n-1]
	blocks := c.Transpose(c.Reshape(x, network.Shape{-1, r, r, height, width}), 0, 3, 1, 4, 2)
	c.yield(c.Reshape(blocks, append(slices.Clone(x.Shape[:n-3]), -1, height*r, width*r)))
}

// concatenate joins tensors along an axis, which is a new one if stack is set.
func concatenate(stack bool) operator {
	return func(c *call) {
		parts, dim := c.tensors("tensors"), c.integer("dim", 0)
		if stack {
			c.yield(c.Stack(dim, parts...))
		} else {
			c.yield(c.Concat(dim, parts...))
		}
	}
}
