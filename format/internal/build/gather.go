package build

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// Integers returns the entries of a constant that lists positions or sizes, limited by [ClampInt].
func (n *Node) Integers(x *Tensor) []int {
	n.requireConstant(x)
	if !n.Reserve(x.Shape) {
		return nil
	}
	list := make([]int, x.Value.Len())
	for k := range list {
		list[k] = ClampInt(x.Value.At(k))
	}
	return list
}

func (n *Node) selection(shape network.Shape, index []int32) network.Select {
	return network.Select{Kind: n.Op, Shape: shape, Index: index}
}

// entries returns the row-major position of each entry of a tensor.
func (n *Node) entries(shape network.Shape) []int32 {
	if !n.Reserve(shape) {
		return nil
	}
	return index.Expand(shape, shape)
}

// Gather replaces an axis of x by the shape of a tensor of positions along it.
func (n *Node) Gather(x *Tensor, axis int, positions *Tensor) *Tensor {
	if !n.Failed() && !positions.IsConstant {
		return n.gatherComputed(x, axis, positions)
	}
	list := n.Integers(positions)
	if n.Failed() {
		return x
	}
	for k, i := range list {
		list[k] = n.Position(i, x.Shape[axis])
	}
	shape := slices.Concat(x.Shape[:axis], positions.Shape, x.Shape[axis+1:])
	if !n.ReserveFrom(shape, x) {
		return x
	}
	s := network.Take("Gather", x.Shape, With(x.Shape, axis, len(list)),
		onAxis(axis, func(i int) int { return list[i] }))
	s.Shape = shape
	return n.Select(s, x)
}

// Targets are entries of a tensor, by their row-major positions, and the shape that they form.
type Targets struct {
	shape   network.Shape
	entries []int32
	// chosen is nil unless the targets depend on the input. Then it has a further axis, along which one candidate is
	// true, and entries lists all the candidates.
	chosen *Tensor
}

// ElementTargets returns the entries of x that each position points to, along one axis from its own place.
func (n *Node) ElementTargets(x *Tensor, axis int, positions *Tensor) Targets {
	shape := positions.Shape
	fits := len(shape) == x.Rank()
	for a := 0; fits && a < len(shape); a++ {
		fits = a == axis || shape[a] <= x.Shape[a]
	}
	n.Require(fits, "indices of shape %v do not fit a tensor of shape %v", shape, x.Shape)
	if !n.Reserve(shape) {
		return Targets{}
	}
	entries := index.Take(x.Shape, shape, onAxis(axis, func(int) int { return 0 }))
	_, along, inner := x.Shape.Around(axis)
	if !positions.IsConstant {
		return n.computedTargets(shape, n.Hot(positions, network.OneHot{Depth: along, Strict: true}), entries, inner)
	}
	for k, i := range n.Integers(positions) {
		entries[k] += int32(n.Position(i, along) * inner)
	}
	return Targets{shape: shape, entries: entries}
}

// TupleTargets returns the entries of x that the tuples along the last axis of positions point to. The
// first batchDims axes of the two go together.
func (n *Node) TupleTargets(x *Tensor, batchDims int, positions *Tensor) Targets {
	tuples := positions.Shape
	last := len(tuples) - 1
	fits := 0 <= batchDims && batchDims <= last && tuples[last] > 0 && batchDims+tuples[last] <= x.Rank() &&
		slices.Equal(x.Shape[:batchDims], tuples[:batchDims])
	n.Require(fits, "indices of shape %v do not fit a tensor of shape %v", tuples, x.Shape)
	if n.Failed() {
		return Targets{}
	}
	depth := tuples[last]
	shape := slices.Concat(tuples[:last], x.Shape[batchDims+depth:])
	if !n.Reserve(shape) {
		return Targets{}
	}
	if !positions.IsConstant {
		return n.computedTuples(x, batchDims, positions, shape)
	}
	list := n.Integers(positions)
	inner, perBatch := x.Shape[batchDims+depth:].Size(), tuples[batchDims:last].Size()
	entries := make([]int32, 0, shape.Size())
	for t := range len(list) / depth {
		at := t / perBatch
		for a, i := range list[t*depth:][:depth] {
			size := x.Shape[batchDims+a]
			at = at*size + n.Position(i, size)
		}
		for j := range inner {
			entries = append(entries, int32(at*inner+j))
		}
	}
	return Targets{shape: shape, entries: entries}
}

// Pick returns the targeted entries of x.
func (n *Node) Pick(x *Tensor, t Targets) *Tensor {
	if t.chosen != nil {
		return n.pickComputed(x, t)
	}
	return n.Apply(n.selection(t.shape, t.entries), x)
}

// Scatter combines the targeted entries of x with the updates, or overwrites them if combine is nil.
func (n *Node) Scatter(x *Tensor, t Targets, updates *Tensor, combine network.Op) *Tensor {
	n.Require(slices.Equal(t.shape, updates.Shape), "its updates have shape %v, not %v", updates.Shape, t.shape)
	if t.chosen != nil {
		return n.scatterComputed(x, t, updates, combine)
	}
	// Each pass takes at most one update for each target.
	for pending := UpTo(len(t.entries)); len(pending) > 0 && n.Reserve(t.shape); {
		sources := n.entries(x.Shape)
		size := int32(len(sources))
		var taken []int32
		pending = slices.DeleteFunc(pending, func(k int) bool {
			if n.Failed() || sources[t.entries[k]] >= size {
				return false
			}
			sources[t.entries[k]] = size + int32(len(taken))
			taken = append(taken, int32(k))
			return true
		})
		written := updates
		if combine != nil {
			list := network.Shape{len(taken)}
			old := n.Pick(x, Targets{shape: list, entries: index.Pick(taken, t.entries)})
			written = n.Apply(combine, old, n.Pick(updates, Targets{shape: list, entries: taken}))
		} else if len(pending) > 0 {
			return n.Fail("it writes an entry twice, so its result is undefined")
		}
		x = n.Apply(n.selection(x.Shape, sources), x, written)
	}
	return x
}

// Where takes x where a condition holds, and y elsewhere.
func (n *Node) Where(condition, x, y *Tensor) *Tensor {
	n.Require(condition.Type == Bool, "its condition is %v, not bool", condition.Type)
	if !condition.IsConstant {
		n.SameType(x, y)
		return n.addLayer(network.Where{}, []*Tensor{condition, x, y})
	}
	shape := n.Broadcast(condition.Shape, n.Broadcast(x.Shape, y.Shape))
	if !n.Reserve(shape) {
		return Unknown(false)
	}
	sources, otherwise := index.Expand(x.Shape, shape), index.Expand(y.Shape, shape)
	for i, holds := range index.Stretch(condition.Value.F64, condition.Shape, shape) {
		if holds == 0 {
			sources[i] = int32(x.Shape.Size()) + otherwise[i]
		}
	}
	return n.Apply(n.selection(shape, sources), x, y)
}

// Triangle keeps a diagonal of each matrix in x and what lies above or below it, and zeroes the rest.
func (n *Node) Triangle(x *Tensor, diagonal int, upper bool) *Tensor {
	n.Require(x.Rank() >= 2, "its input of shape %v is not a matrix", x.Shape)
	sources := n.entries(x.Shape)
	for i := range sources {
		rows, cols := x.Shape[x.Rank()-2], x.Shape[x.Rank()-1]
		if above := i%cols - i/cols%rows - diagonal; above != 0 && above > 0 != upper {
			sources[i] = -1
		}
	}
	return n.Apply(n.selection(x.Shape, sources), x)
}
