package onnx

import (
	"errors"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

func reshape(n *node) *value {
	x, shape := n.in[0], network.Shape(n.inputInts(1))
	allowZero := n.flag("allowzero", false)
	for a, d := range shape {
		if d == 0 && !allowZero {
			if a >= x.Rank() {
				return n.Fail("its shape %v copies an axis that its input lacks", shape)
			}
			shape[a] = x.Shape[a]
		}
	}
	return n.Reshape(x, shape)
}

// flatten makes the first input a matrix, whose columns are the axes from the given one on.
func (n *node) flatten(axis int) *value {
	x := n.in[0]
	if axis != x.Rank() {
		axis = n.Axis(axis, x.Rank())
	}
	return n.Reshape(x, network.Shape{x.Shape[:axis].Size(), x.Shape[axis:].Size()})
}

func squeeze(n *node) *value {
	x := n.in[0]
	axes := n.axes(n.list("axes", 1), x.Rank())
	if len(axes) == 0 {
		return n.Squeeze(x, nil)
	}
	for _, a := range axes {
		n.Require(x.Shape[a] == 1, "axis %d of a tensor of shape %v cannot be squeezed", a, x.Shape)
	}
	return n.Squeeze(x, axes)
}

func unsqueeze(n *node) *value {
	x, list := n.in[0], n.list("axes", 1)
	n.Require(list != nil, "it has no axes")
	shape := slices.Clone(x.Shape)
	for _, a := range slices.Sorted(slices.Values(n.axes(list, x.Rank()+len(list)))) {
		shape = slices.Insert(shape, a, 1)
	}
	return n.Reshape(x, shape)
}

// image returns the sizes of the first input, which must be NCHW, and the node's block size.
func (n *node) image() (batch, channels, height, width, block int) {
	s, block := n.in[0].Shape, n.requiredInt("blocksize")
	n.Require(len(s) == 4 && block > 0, "it cannot take blocks of %d from a tensor of shape %v", block, s)
	if n.Failed() {
		return 0, 0, 0, 0, 1
	}
	return s[0], s[1], s[2], s[3], block
}

func depthToSpace(n *node) *value {
	batch, c, h, w, b := n.image()
	c /= b * b
	split, order := network.Shape{batch, b, b, c, h, w}, []int{0, 3, 4, 1, 5, 2}
	if n.choice("mode", "DCR", "CRD") == "CRD" {
		split, order = network.Shape{batch, c, b, b, h, w}, []int{0, 1, 4, 2, 5, 3}
	}
	return n.Reshape(n.Transpose(n.Reshape(n.in[0], split), order...), network.Shape{batch, c, h * b, w * b})
}

func spaceToDepth(n *node) *value {
	batch, c, h, w, b := n.image()
	blocks := n.Reshape(n.in[0], network.Shape{batch, c, h / b, b, w / b, b})
	return n.Reshape(n.Transpose(blocks, 0, 3, 5, 1, 2, 4), network.Shape{batch, c * b * b, h / b, w / b})
}

func split(n *node) *value {
	x := n.in[0]
	sizes := n.list("split", 1)
	count := len(n.outputs)
	axis := n.axis(0)
	n.Require(n.int("num_outputs", count) == count, "num_outputs is not its number of outputs")
	if n.Failed() {
		return nil
	}
	length := x.Shape[axis]
	if len(sizes) == 0 {
		each := (length + count - 1) / count
		n.Require(n.has("num_outputs") || length%count == 0, "%d entries do not split into %d equal parts", length,
			count)
		sizes = append(slices.Repeat([]int{each}, count-1), length-each*(count-1))
	}
	n.Require(len(sizes) == count, "an axis of %d entries does not split into %v for %d outputs", length,
		network.Shape(sizes), count)
	return n.yield(n.parts(x, axis, sizes))
}

// parts cuts an axis of x into the given sizes.
func (n *node) parts(x *value, axis int, sizes []int) []*value {
	parts, start := make([]*value, len(sizes)), 0
	fits := func(ok bool) {
		n.Require(ok, "an axis of %d entries does not split into %v", x.Shape[axis], network.Shape(sizes))
	}
	for i, size := range sizes {
		fits(size >= 0 && start+size <= x.Shape[axis])
		parts[i] = n.Part(x, axis, start, size)
		start += size
	}
	fits(start == x.Shape[axis])
	return parts
}

// sliceAxes returns the axes and the steps of a Slice with so many starts.
func (n *node) sliceAxes(count int) (axes, steps []int) {
	axes, steps = n.list("axes", 3), n.inputInts(4)
	if axes == nil {
		axes = build.UpTo(count)
	}
	if steps == nil {
		steps = slices.Repeat([]int{1}, count)
	}
	axes = n.axes(axes, n.in[0].Rank())
	n.Require(len(axes) == count && len(steps) == count && !slices.Contains(steps, 0), "%w", errSliceLists)
	return axes, steps
}

var errSliceLists = errors.New("its starts, ends, axes and nonzero steps must be equally many")

func slice(n *node) *value {
	if n.in[1] != nil && n.in[2] != nil && !(n.in[1].IsConstant && n.in[2].IsConstant) {
		return computedSlice(n)
	}
	x := n.in[0]
	starts := n.list("starts", 1)
	ends := n.list("ends", 2)
	axes, steps := n.sliceAxes(len(starts))
	n.Require(starts != nil && len(ends) == len(starts), "%w", errSliceLists)
	if n.Failed() {
		return nil
	}
	shape := slices.Clone(x.Shape)
	first := make([]int, x.Rank())
	stride := slices.Repeat([]int{1}, x.Rank())
	for i, a := range axes {
		if steps[i] < 0 && ends[i] == build.MaxInt { // runtimes go back to the start, the specification nowhere
			return n.Refuse("Slice with a negative step towards the largest integer")
		}
		first[a], shape[a] = build.Slice(x.Shape[a], starts[i], ends[i], steps[i])
		stride[a] = steps[i]
	}
	return n.Take(n.op, x, shape, func(a, i int) int { return first[a] + i*stride[a] }, nil)
}
