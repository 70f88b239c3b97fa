package torch

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// movingRows are the operators that copy entries to other places. Assignments decompose into some of them.
func movingRows() []row {
	return []row{
		{"triu", triangle(true)},
		{"tril", triangle(false)},
		{"eye", eye},
		{"roll", unary(roll)},
		{"tile", unary(func(c *call, x *tensor) *tensor {
			repeats := c.integers("dims")
			return c.tiled(x, append(slices.Repeat([]int{1}, max(x.Rank()-len(repeats), 0)), repeats...))
		})},
		{"repeat_interleave.self_int", repeatEach},
		{"copy", func(c *call) {
			c.ignore("non_blocking")
			c.yield(c.Expand(c.tensor("src"), c.self().Shape))
		}},
		{"fill", func(c *call) { c.yield(c.Expand(c.tensor("value"), c.self().Shape)) }},
		{"slice_scatter", sliceScatter},
		{"select_scatter", selectScatter},
	}
}

func triangle(upper bool) operator {
	return func(c *call) { c.yield(c.Triangle(c.self(), c.integer("diagonal", 0), upper)) }
}

func eye(c *call) {
	rows := c.integer("n", 0)
	c.ignore("pin_memory")
	c.yield(c.Eye(c.result, rows, c.integer("m", rows), 0))
}

func roll(c *call, x *tensor) *tensor {
	shape, shifts := x.Shape, c.integers("shifts")
	axes := c.axes("dims", x.Rank())
	if len(axes) == 0 {
		x, axes = c.Reshape(x, network.Shape{-1}), []int{0}
	}
	c.Require(len(shifts) == len(axes), "it has %d shifts for %d axes", len(shifts), len(axes))
	for k := 0; k < len(axes) && !c.Failed(); k++ {
		size := x.Shape[axes[k]]
		x = c.Along("Roll", x, axes[k], size, func(i int) int { return build.Circular.Source(i-shifts[k], size) })
	}
	return c.Reshape(x, shape)
}

func repeatEach(c *call) {
	if !c.has("dim") {
		c.args["self"] = c.Reshape(c.self(), network.Shape{-1})
	}
	x, axis, size := c.along()
	repeats := c.integer("repeats", 1)
	c.ignore("output_size")
	c.yield(c.Along("Tile", x, axis, size*repeats, func(i int) int { return i / repeats }))
}

func sliceScatter(c *call) {
	x, axis, size := c.along()
	step := c.integer("step", 1)
	c.Require(step > 0, "its step is %d", step)
	start, count := build.Slice(size, c.integer("start", 0), c.integer("end", size), max(step, 1))
	c.yield(c.overwritten(x, axis, start, step, count, c.tensor("src")))
}

func selectScatter(c *call) {
	x, axis, size := c.along()
	part := c.tensor("src")
	c.Require(part.Rank()+1 == x.Rank(), "a part of shape %v does not fit a tensor of shape %v", part.Shape, x.Shape)
	c.yield(c.overwritten(x, axis, c.axis("index", 0, size), 1, 1, c.Unsqueeze(part, axis)))
}

// overwritten returns x with a part in place of so many evenly spaced positions along an axis.
func (c *call) overwritten(x *tensor, axis, start, step, count int, part *tensor) *tensor {
	if c.Failed() {
		return x
	}
	size := x.Shape[axis]
	return c.Along("Scatter", c.Concat(axis, x, c.Reshape(part, build.With(x.Shape, axis, count))), axis, size,
		func(i int) int {
			if k := (i - start) / step; i >= start && (i-start)%step == 0 && k < count {
				return size + k
			}
			return i
		})
}

// indexed is x[..., i, ..., j, ...] for several tensors of positions, which are broadcast. Their axes take the place
// of those that they index if these are adjacent, and otherwise come first.
func (c *call) indexed(x *tensor, axes []int, positions []*tensor) *tensor {
	var shape network.Shape
	for _, p := range positions {
		shape = c.Broadcast(shape, p.Shape)
	}
	for i, p := range positions {
		positions[i] = c.Expand(p, shape)
	}
	others := slices.DeleteFunc(build.UpTo(x.Rank()), func(a int) bool { return slices.Contains(axes, a) })
	x = c.Transpose(x, slices.Concat(axes, others)...)
	y := c.Pick(x, c.TupleTargets(x, 0, c.Stack(-1, positions...)))
	if first := axes[0]; !c.Failed() && axes[len(axes)-1]-first == len(axes)-1 {
		order := build.UpTo(y.Rank())
		return c.Transpose(y, slices.Concat(order[len(shape):][:first], order[:len(shape)], order[len(shape)+first:])...)
	}
	return y
}
