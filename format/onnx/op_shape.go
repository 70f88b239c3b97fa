package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/network"
)

func reshape(n *node) *value {
	x, shape := n.in[0], network.Shape(n.inputInts(1))
	allowZero := n.flag("allowzero", false)
	for a, d := range shape {
		if d == 0 && !allowZero && n.require(a < x.rank(), "its shape %v copies an axis that its input lacks", shape) {
			shape[a] = x.shape[a]
		}
	}
	return n.reshape(x, ops.Infer(shape, x.shape.Size()))
}

// flatten makes the first input a matrix, whose columns are the axes from the given one on.
func (n *node) flatten(axis int) *value {
	x := n.in[0]
	if axis != x.rank() {
		axis = n.axis(axis, x.rank())
	}
	return n.reshape(x, network.Shape{x.shape[:axis].Size(), x.shape[axis:].Size()})
}

func squeeze(n *node) *value {
	x, shape := n.in[0], network.Shape{}
	axes := n.axes(n.list("axes", 1), x.rank())
	for a, d := range x.shape {
		if slices.Contains(axes, a) {
			n.require(d == 1, "axis %d of a tensor of shape %v cannot be squeezed", a, x.shape)
		} else if len(axes) > 0 || d != 1 {
			shape = append(shape, d)
		}
	}
	return n.reshape(x, shape)
}

func unsqueeze(n *node) *value {
	x, list := n.in[0], n.list("axes", 1)
	n.require(list != nil, "it has no axes")
	shape := slices.Clone(x.shape)
	for _, a := range slices.Sorted(slices.Values(n.axes(list, x.rank()+len(list)))) {
		shape = slices.Insert(shape, a, 1)
	}
	return n.reshape(x, shape)
}

func transpose(n *node) *value {
	order := n.ints("perm")
	if len(order) == 0 {
		order = ops.UpTo(n.in[0].rank())
		slices.Reverse(order)
	}
	return n.transpose(n.in[0], order...)
}

func expand(n *node) *value { return n.expand(n.in[0], n.inputInts(1)) }

func (n *node) expand(x *value, to network.Shape) *value {
	shape, err := ops.Broadcast(x.shape, to)
	if !n.check(err) || !n.room(shape) {
		return unknown(false)
	}
	if shape.Size() == x.shape.Size() {
		return n.reshape(x, shape)
	}
	return n.apply(ops.Expand(x.shape, shape), x)
}

func tile(n *node) *value {
	x, shape := n.in[0], network.Shape(n.inputInts(1))
	if !n.require(len(shape) == x.rank(), "it has %d repeats for a tensor of shape %v", len(shape), x.shape) {
		return nil
	}
	for a, d := range x.shape {
		shape[a] *= d
	}
	if !n.room(shape) {
		return nil
	}
	return n.apply(ops.Tile(x.shape, shape), x)
}

// image returns the sizes of the first input, which must be NCHW, and the node's block size.
func (n *node) image() (batch, channels, height, width, block int) {
	s, block := n.in[0].shape, n.requiredInt("blocksize")
	if !n.require(len(s) == 4 && block > 0, "it cannot take blocks of %d from a tensor of shape %v", block, s) {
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
	return n.reshape(n.transpose(n.reshape(n.in[0], split), order...), network.Shape{batch, c, h * b, w * b})
}

func spaceToDepth(n *node) *value {
	batch, c, h, w, b := n.image()
	blocks := n.reshape(n.in[0], network.Shape{batch, c, h / b, b, w / b, b})
	return n.reshape(n.transpose(blocks, 0, 3, 5, 1, 2, 4), network.Shape{batch, c * b * b, h / b, w / b})
}

func (n *node) concat(axis int, parts ...*value) *value {
	if !n.require(len(parts) > 0, "it has nothing to join") {
		return unknown(false)
	}
	shapes, total := make([]network.Shape, len(parts)), 0
	for i, p := range parts {
		shapes[i], total = p.shape, total+p.shape.Size()
	}
	if axis = n.axis(axis, parts[0].rank()); !n.room(network.Shape{total}) {
		return unknown(false)
	}
	s, err := network.Concat(axis, shapes...)
	n.check(err)
	return n.apply(s, parts...)
}

// part returns count positions of x along an axis.
func (n *node) part(x *value, axis, start, count int) *value {
	return n.along(x, axis, count, func(i int) int { return start + i })
}

func split(n *node) *value {
	x, sizes, count := n.in[0], n.list("split", 1), len(n.outputs)
	axis := n.axis(n.int("axis", 0), x.rank())
	if !n.require(n.int("num_outputs", count) == count, "num_outputs is not its number of outputs") {
		return nil
	}
	length := x.shape[axis]
	if len(sizes) == 0 {
		each := (length + count - 1) / count
		n.require(n.has("num_outputs") || length%count == 0, "%d entries do not split into %d equal parts", length, count)
		sizes = append(slices.Repeat([]int{each}, count-1), length-each*(count-1))
	}
	parts, start := make([]*value, len(sizes)), 0
	for i, size := range sizes {
		n.require(size >= 0 && start+size <= length, "an axis of %d entries does not split into %v", length, network.Shape(sizes))
		parts[i], start = n.part(x, axis, start, size), start+size
	}
	n.require(start == length && len(sizes) == count, "an axis of %d entries does not split into %v for %d outputs", length, network.Shape(sizes), count)
	n.more = parts[1:]
	return parts[0]
}

func slice(n *node) *value {
	x := n.in[0]
	starts, ends, axes, steps := n.list("starts", 1), n.list("ends", 2), n.list("axes", 3), n.inputInts(4)
	if axes == nil {
		axes = ops.UpTo(len(starts))
	}
	if steps == nil {
		steps = slices.Repeat([]int{1}, len(starts))
	}
	axes = n.axes(axes, x.rank())
	valid := starts != nil && len(ends) == len(starts) && len(axes) == len(starts) && len(steps) == len(starts)
	if !n.require(valid && !slices.Contains(steps, 0), "its starts, ends, axes and nonzero steps must be equally many") {
		return nil
	}
	shape, first, stride := slices.Clone(x.shape), make([]int, x.rank()), slices.Repeat([]int{1}, x.rank())
	for i, a := range axes {
		if steps[i] < 0 && ends[i] == maxInt { // runtimes go back to the start, the specification nowhere
			return n.refuse("Slice with a negative step towards the largest integer")
		}
		first[a], shape[a] = ops.Slice(x.shape[a], starts[i], ends[i], steps[i])
		stride[a] = steps[i]
	}
	if !n.room(shape) {
		return nil
	}
	return n.apply(network.Take(n.op, x.shape, shape, func(a, i int) int { return first[a] + i*stride[a] }), x)
}
