package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// position resolves an index into an axis, which counts from the end if it is negative.
func (n *node) position(i, size int) int {
	at, ok := ops.Wrap(i, size)
	if !ok && !n.failed() {
		n.fail("the index %d is outside an axis of %d entries", i, size)
	}
	return at
}

func (n *node) selection(shape network.Shape, index []int32) network.Select {
	return network.Select{Kind: n.op, Shape: shape, Index: index}
}

// entries returns the row-major position of each entry of a tensor.
func (n *node) entries(shape network.Shape) []int32 {
	if !n.room(shape) {
		return nil
	}
	return index.Expand(shape, shape)
}

func gather(n *node) *value {
	x, indices := n.in[0], n.inputInts(1)
	axis := n.axis(n.int("axis", 0), x.rank())
	if n.failed() {
		return nil
	}
	for k, i := range indices {
		indices[k] = n.position(i, x.shape[axis])
	}
	shape := slices.Concat(x.shape[:axis], n.in[1].shape, x.shape[axis+1:])
	if !n.room(shape) {
		return nil
	}
	s := ops.Along(n.op, x.shape, axis, len(indices), func(i int) int { return indices[i] })
	s.Shape = shape
	return n.apply(s, x)
}

// elementTargets returns the entry of the first input that each index of the second points to.
func (n *node) elementTargets() []int32 {
	x, shape, indices := n.in[0], n.in[1].shape, n.inputInts(1)
	axis := n.axis(n.int("axis", 0), x.rank())
	fits := len(shape) == x.rank()
	for a := 0; fits && a < len(shape); a++ {
		fits = a == axis || shape[a] <= x.shape[a]
	}
	if !n.require(fits, "indices of shape %v do not fit a tensor of shape %v", shape, x.shape) {
		return nil
	}
	targets := index.Take(x.shape, shape, func(a, i int) int { return i * int(truth(a != axis)) })
	_, along, inner := x.shape.Around(axis)
	for k, i := range indices {
		targets[k] += int32(n.position(i, along) * inner)
	}
	return targets
}

// tupleTargets returns the entries of the first input that the second input's tuples point to, and
// the shape that they form.
func (n *node) tupleTargets(batchDims int) (network.Shape, []int32) {
	x, tuples, indices := n.in[0].shape, n.in[1].shape, n.inputInts(1)
	last := len(tuples) - 1
	fits := 0 <= batchDims && batchDims <= last && tuples[last] > 0 && batchDims+tuples[last] <= len(x) && slices.Equal(x[:batchDims], tuples[:batchDims])
	if !n.require(fits, "indices of shape %v do not fit a tensor of shape %v", tuples, x) {
		return nil, nil
	}
	depth := tuples[last]
	shape := slices.Concat(tuples[:last], x[batchDims+depth:])
	if !n.room(shape) {
		return nil, nil
	}
	inner, perBatch := x[batchDims+depth:].Size(), tuples[batchDims:last].Size()
	targets := make([]int32, 0, shape.Size())
	for t := range len(indices) / depth {
		at := t / perBatch
		for a, i := range indices[t*depth:][:depth] {
			at = at*x[batchDims+a] + n.position(i, x[batchDims+a])
		}
		for j := range inner {
			targets = append(targets, int32(at*inner+j))
		}
	}
	return shape, targets
}

func gatherElements(n *node) *value {
	return n.apply(n.selection(n.in[1].shape, n.elementTargets()), n.in[0])
}

func gatherND(n *node) *value {
	return n.apply(n.selection(n.tupleTargets(n.int("batch_dims", 0))), n.in[0])
}

func scatterElements(n *node) *value { return n.scatter(n.in[1].shape, n.elementTargets()) }

func scatterND(n *node) *value { return n.scatter(n.tupleTargets(0)) }

// scatter writes the entries of the third input to the given entries of the first, or combines them.
func (n *node) scatter(shape network.Shape, targets []int32) *value {
	x, updates := n.in[0], n.in[2]
	reduction := n.choice("reduction", "none", "add", "mul", "max", "min")
	if !n.require(slices.Equal(shape, updates.shape), "its updates have shape %v, not %v", updates.shape, shape) {
		return nil
	}
	// Each pass takes at most one update for each target.
	for pending := ops.UpTo(len(targets)); len(pending) > 0 && n.room(shape); {
		sources := n.entries(x.shape)
		size, taken := int32(len(sources)), []int32(nil)
		pending = slices.DeleteFunc(pending, func(k int) bool {
			if n.failed() || sources[targets[k]] >= size {
				return false
			}
			sources[targets[k]], taken = size+int32(len(taken)), append(taken, int32(k))
			return true
		})
		written := updates
		if reduction != "none" {
			op := map[string]network.Binary{"add": network.Add, "mul": network.Mul, "max": network.Max, "min": network.Min}[reduction]
			list := network.Shape{len(taken)}
			old := n.apply(n.selection(list, index.Pick(taken, targets)), x)
			written = n.apply(op, old, n.apply(n.selection(list, taken), updates))
		} else if len(pending) > 0 {
			return n.fail("it writes an entry twice, so its result is undefined")
		}
		x = n.apply(n.selection(x.shape, sources), x, written)
	}
	return x
}

func where(n *node) *value {
	condition, x, y := n.in[0], n.in[1], n.in[2]
	shape, err := ops.Broadcast(x.shape, y.shape)
	if err == nil {
		shape, err = ops.Broadcast(condition.shape, shape)
	}
	n.require(condition.typ == boolType, "its condition is %v, not bool", condition.typ)
	if !n.check(err) || !n.room(shape) {
		return nil
	}
	sources, otherwise := index.Expand(x.shape, shape), index.Expand(y.shape, shape)
	for i, holds := range index.Stretch(condition.tensor.F64, condition.shape, shape) {
		if holds == 0 {
			sources[i] = int32(x.shape.Size()) + otherwise[i]
		}
	}
	return n.apply(n.selection(shape, sources), x, y)
}

func trilu(n *node) *value {
	x, diagonal, upper := n.in[0], clampInt(n.number("k", 1, 0)), n.flag("upper", true)
	n.require(x.rank() >= 2, "its input of shape %v is not a matrix", x.shape)
	index := n.entries(x.shape)
	for i := range index {
		rows, cols := x.shape[x.rank()-2], x.shape[x.rank()-1]
		if above := i%cols - i/cols%rows - diagonal; above != 0 && above > 0 != upper {
			index[i] = -1
		}
	}
	return n.apply(n.selection(x.shape, index), x)
}

func pad(n *node) *value {
	x, pads := n.in[0], n.list("pads", 1)
	mode, axes := n.choice("mode", "constant", "reflect", "edge", "wrap"), n.axesOrAll(n.inputInts(3), x.rank())
	if !n.require(len(pads) == 2*len(axes), "it has %d pads for %d axes", len(pads), len(axes)) {
		return nil
	}
	// Negative pads crop first; the rest extend what is kept.
	shape, kept := slices.Clone(x.shape), slices.Clone(x.shape)
	before, cropped := make([]int, x.rank()), make([]int, x.rank())
	for i, a := range axes {
		start, end := pads[i], pads[i+len(axes)]
		shape[a], kept[a] = shape[a]+start+end, kept[a]+min(start, 0)+min(end, 0)
		before[a], cropped[a] = max(start, 0), max(-start, 0)
		n.require(kept[a] > 0 || kept[a] == 0 && (mode == "constant" || shape[a] == 0), "its pads leave nothing of axis %d", a)
	}
	if !n.room(shape) {
		return nil
	}
	padding := map[string]ops.Padding{"constant": ops.Constant, "reflect": ops.Reflect, "edge": ops.Edge, "wrap": ops.Circular}[mode]
	s := network.Take(n.op, x.shape, shape, func(a, i int) int {
		if i = padding.Source(i-before[a], kept[a]); i < 0 {
			return -1
		}
		return cropped[a] + i
	})
	fill := n.in[2]
	if fill == nil || fill.shape.Size() == 0 {
		fill = scalar(x.typ, n.float("value", 0))
	} else {
		n.require(!n.has("value"), "it has value both as an attribute and as an input")
	}
	return n.filled(s, x, fill)
}

// filled applies an index map that yields the scalar fill in place of zeros.
func (n *node) filled(s network.Select, x, fill *value) *value {
	if !n.require(fill.shape.Size() == 1, "its value has shape %v, but must be a scalar", fill.shape) {
		return unknown(false)
	}
	if fill.isExact() && fill.tensor.At(0) == 0 || !slices.Contains(s.Index, -1) {
		return n.apply(s, x)
	}
	for i, at := range s.Index {
		if at < 0 {
			s.Index[i] = int32(x.shape.Size())
		}
	}
	return n.apply(s, x, fill)
}
