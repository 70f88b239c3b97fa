package torch

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

func (c *call) sliced(x *tensor, axis, start, end, step int) *tensor {
	if !c.Failed() && (step < 1 || start < 0 || end <= start || end > x.Shape[axis]) {
		c.Fail("the slice %d:%d:%d of an axis of size %d is empty or out of range", start, end, step, x.Shape[axis])
	}
	return c.Along("Slice", x, axis, (end-start-1)/max(step, 1)+1, func(i int) int { return start + i*step })
}

// along returns the call's tensor, its axis and the size of that.
func (c *call) along() (x *tensor, axis, size int) {
	x = c.self()
	axis = c.axis("dim", 0, x.Rank())
	if c.Failed() {
		return x, 0, 1
	}
	return x, axis, x.Shape[axis]
}

func slice(c *call) {
	x, axis, size := c.along()
	start, length := build.Slice(size, c.integer("start", 0), c.integer("end", size), 1)
	c.yield(c.sliced(x, axis, start, start+length, c.integer("step", 1)))
}

func narrow(c *call) {
	x, axis, size := c.along()
	start := c.axis("start", 0, size)
	c.yield(c.sliced(x, axis, start, start+c.integer("length", 0), 1))
}

func selectOne(c *call) {
	x, axis, size := c.along()
	i := c.axis("index", 0, size)
	c.yield(c.Squeeze(c.sliced(x, axis, i, i+1, 1), []int{axis}))
}

// maxParts limits the results of one operator.
const maxParts = 4096

func (c *call) yieldPart(t *tensor) {
	c.yield(t)
	if len(c.results) > maxParts {
		c.Fail("it exceeds the limit of %d parts", maxParts)
	}
}

func unbind(c *call) {
	x, axis, size := c.along()
	for i := 0; i < size && !c.Failed(); i++ {
		c.yieldPart(c.Squeeze(c.sliced(x, axis, i, i+1, 1), []int{axis}))
	}
}

// split cuts into a number of chunks, or parts of one size, or parts of listed sizes.
func split(c *call) {
	x, axis, size := c.along()
	chunks := max(c.integer("chunks", 1), 1)
	sizes := c.integers("split_sizes")
	if _, isList := c.args["split_size"].([]any); isList {
		sizes = c.integers("split_size")
	}
	length := c.integer("split_size", (size+chunks-1)/chunks)
	for start := 0; start < size && !c.Failed(); start += length {
		if len(sizes) > 0 {
			length, sizes = sizes[0], sizes[1:]
		}
		c.yieldPart(c.sliced(x, axis, start, min(start+length, size), 1))
	}
}

func flip(c *call) {
	x := c.self()
	for _, axis := range c.axes("dims", x.Rank()) {
		if !c.Failed() {
			size := x.Shape[axis]
			x = c.Along("Flip", x, axis, size, func(i int) int { return size - 1 - i })
		}
	}
	c.yield(x)
}

func indexSelect(c *call) {
	x, axis, size := c.along()
	c.yield(c.Gather(x, axis, c.Reshape(c.positions("index", size), network.Shape{-1})))
}

// index is x[:, positions, ...], with a tensor of positions for some of the axes.
func index(c *call) {
	x := c.self()
	var axes []int
	var positions []*tensor
	for axis, value := range typed[[]any](c, "indices", nil) {
		if value != nil {
			c.args["indices"] = value
			axes, positions = append(axes, axis), append(positions, c.tensorOf("indices", build.Int64))
		}
	}
	switch {
	case len(axes) == 0 || slices.Max(axes) >= x.Rank():
		c.invalid("indices")
	case len(axes) == 1:
		c.yield(c.Gather(x, axes[0], positions[0]))
	default:
		c.yield(c.indexed(x, axes, positions))
	}
}

// pad takes its sizes in pairs, from the last axis backwards.
func pad(usualMode string) operator {
	return func(c *call) {
		x, pads := c.self(), c.integers("pad")
		var before, after []int
		for i := len(pads) - 2; i >= 0; i -= 2 {
			before, after = append(before, pads[i]), append(after, pads[i+1])
		}
		if len(pads)%2 != 0 {
			c.invalid("pad")
		}
		mode, value := typed(c, "mode", usualMode), c.number("value", 0)
		y := c.padded(x, before, after, mode)
		if value != 0 && mode == "constant" { // add the value where a padded tensor of ones is zero
			inside := c.padded(c.Expand(c.scalar(1), x.Shape), before, after, mode)
			y = c.Apply(network.Add, y, c.Scale(c.Apply(network.Sub, c.scalar(1), inside), value))
		}
		c.yield(y)
	}
}

// padded pads the last axes of x. Negative sizes crop.
func (c *call) padded(x *tensor, before, after []int, mode string) *tensor {
	first := x.Rank() - len(before)
	padding, known := map[string]build.Padding{"constant": build.Filled, "reflect": build.Reflect,
		"replicate": build.Edge, "circular": build.Circular}[mode]
	if first < 0 || !known {
		c.Fail("padding %d axes in mode %q does not fit a tensor of shape %v", len(before), mode, x.Shape)
		return x
	}
	out := slices.Clone(x.Shape)
	for i := range before {
		out[first+i] += before[i] + after[i]
		if mode == "circular" && min(before[i], after[i]) < 0 {
			c.Fail("circular padding cannot crop")
		}
	}
	return c.Take("Pad", x, out, func(a, i int) int {
		if a < first {
			return i
		}
		return padding.Source(i-before[a-first], x.Shape[a])
	}, nil)
}
