package build

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// This file has the operators that pick by a value that may depend on the input.

// ArgMax applies op, whose axis counts from the end if it is negative.
func (n *Node) ArgMax(op network.ArgMax, x *Tensor) *Tensor {
	op.Axis = n.Axis(op.Axis, x.Rank())
	return n.decide(op, Int64, x)
}

// decide applies an operator that jumps, and that yields another type. It folds only exact constants.
func (n *Node) decide(op network.Op, typ Type, x *Tensor) *Tensor {
	switch {
	case n.Failed() || !x.IsConstant:
		return n.Apply(op, x)
	case !x.IsExact():
		return n.refuseStep()
	}
	shape, err := network.ShapeOf(op, x.Shape)
	n.Check(err)
	if !n.Reserve(shape) {
		return Unknown(true)
	}
	t, err := network.Apply(op, network.Float64, x.Value)
	n.Check(err)
	return n.computed(typ, shape, t.F64)
}

// Hot turns each position into booleans along a new last axis. See [network.OneHot].
func (n *Node) Hot(positions *Tensor, op network.OneHot) *Tensor {
	if positions.Type.IsFloat() {
		positions = n.Cast(positions, Int64)
	}
	return n.decide(op, Bool, positions)
}

// OneHot inserts an axis of the given depth, which holds on at each position and off elsewhere.
func (n *Node) OneHot(positions *Tensor, depth, axis int, off, on *Tensor) *Tensor {
	axis = n.Axis(axis, positions.Rank()+1)
	hot := n.Hot(positions, network.OneHot{Depth: depth})
	return n.Where(n.moveLast(hot, axis), on, off)
}

// moveLast moves the last axis of x to another place.
func (n *Node) moveLast(x *Tensor, axis int) *Tensor {
	if last := x.Rank() - 1; !n.Failed() && axis != last {
		return n.Transpose(x, slices.Insert(UpTo(last), axis, last)...)
	}
	return x
}

// FromStart moves the negative ones among positions of int64 beyond an axis, for an operator that does not count
// from the end.
func (n *Node) FromStart(positions *Tensor, size int) *Tensor {
	if n.Failed() || positions.IsConstant || n.isRank(positions.Layer) {
		return positions
	}
	negative := n.Cast(n.Compare(network.Less, positions, Scalar(Int64, 0)), Int64)
	return n.Apply(network.Add, n.Apply(network.Abs, positions), n.Scale(negative, float64(size)))
}

// isRank reports whether a layer holds the result of an ArgMax.
func (n *Node) isRank(v network.Value) bool {
	l := n.Layers.Layer(v)
	if _, reshapes := l.Op.(network.Reshape); reshapes {
		return n.isRank(l.Args[0])
	}
	_, ranks := l.Op.(network.ArgMax)
	return ranks
}

// weights returns, along a new last axis, 1 at each position and 0 elsewhere, in a type that can be summed.
func (n *Node) weights(positions *Tensor, size int, typ Type) *Tensor {
	return n.Cast(n.Hot(positions, network.OneHot{Depth: size, Strict: true}), typ)
}

// summable returns x in a type that has sums and products.
func (n *Node) summable(x *Tensor) *Tensor {
	if x.Type == Bool {
		return n.Cast(x, Int32)
	}
	return x
}

// gatherComputed is [Node.Gather] at positions that depend on the input: a product with their one-hot rows.
func (n *Node) gatherComputed(x *Tensor, axis int, positions *Tensor) *Tensor {
	outer, along, inner := x.Shape.Around(axis)
	count := positions.Shape.Size()
	table := n.Reshape(n.summable(x), network.Shape{outer, along, inner})
	table = n.Reshape(n.Swap(table, 0, 1), network.Shape{along, outer * inner})
	rows := n.weights(n.Reshape(positions, network.Shape{count}), along, table.Type)
	y := n.Swap(n.Reshape(n.MatMul(rows, table), network.Shape{count, outer, inner}), 0, 1)
	return n.Cast(n.Reshape(y, slices.Concat(x.Shape[:axis], positions.Shape, x.Shape[axis+1:])), x.Type)
}

// pickComputed is [Node.Pick] where each result has several candidates.
func (n *Node) pickComputed(x *Tensor, t Targets) *Tensor {
	candidates := n.Apply(n.selection(t.chosen.Shape, t.entries), n.summable(x))
	terms := n.Apply(network.Mul, n.Cast(t.chosen, candidates.Type), candidates)
	return n.Cast(n.Apply(network.Reduce{Axes: []int{len(t.shape)}}, terms), x.Type)
}

// computedTargets returns targets of the given shape that are chosen along a last axis. Candidate k of target i is
// the entry first[i] + k·stride.
func (n *Node) computedTargets(shape network.Shape, chosen *Tensor, first []int32, stride int) Targets {
	if n.Failed() {
		return Targets{}
	}
	count := chosen.Shape[chosen.Rank()-1]
	all := append(slices.Clone(shape), count)
	if !n.Reserve(all) {
		return Targets{}
	}
	entries := make([]int32, 0, all.Size())
	for _, at := range first {
		for k := range count {
			entries = append(entries, at+int32(k*stride))
		}
	}
	return Targets{shape: shape, entries: entries, chosen: n.Expand(chosen, all)}
}

// computedTuples is [Node.TupleTargets] for positions that depend on the input.
func (n *Node) computedTuples(x *Tensor, batchDims int, positions *Tensor, shape network.Shape) Targets {
	last := positions.Rank() - 1
	depth, tuples := positions.Shape[last], positions.Shape[:last].Size()
	chosen := n.Expand(Scalar(Bool, 1), network.Shape{tuples, 1, 1})
	for a, size := range x.Shape[batchDims:][:depth] {
		column := n.Reshape(n.Part(positions, last, a, 1), network.Shape{tuples, 1})
		hot := n.Hot(column, network.OneHot{Depth: size, Strict: true})
		chosen = n.Reshape(n.Compare(network.And, chosen, hot), network.Shape{tuples, -1, 1})
	}
	count, inner := x.Shape[batchDims:][:depth].Size(), x.Shape[batchDims+depth:].Size()
	ones := slices.Repeat([]int{1}, x.Rank()-batchDims-depth)
	chosen = n.Reshape(chosen, slices.Concat(positions.Shape[:last], ones, []int{count}))
	perBatch := positions.Shape[batchDims:last].Size()
	first := make([]int32, shape.Size())
	for i := range first {
		first[i] = int32(i/inner/perBatch*count*inner + i%inner)
	}
	return n.computedTargets(shape, chosen, first, inner)
}

// scatterComputed is [Node.Scatter] where each update has several candidates. Of two updates that overwrite one
// entry the later stays, as in runtimes.
func (n *Node) scatterComputed(x *Tensor, t Targets, updates *Tensor, combine network.Op) *Tensor {
	if n.Failed() || len(t.entries) == 0 {
		return x
	}
	count := len(t.entries) / t.shape.Size()
	// Each pass offers at most one update to each entry.
	for pending := UpTo(len(t.entries)); len(pending) > 0 && n.Reserve(x.Shape); {
		offers := slices.Repeat([]int32{-1}, x.Shape.Size())
		sources := slices.Clone(offers)
		pending = slices.DeleteFunc(pending, func(k int) bool {
			at := t.entries[k]
			if offers[at] >= 0 {
				return false
			}
			offers[at], sources[at] = int32(k), int32(k/count)
			return true
		})
		written := n.Apply(n.selection(x.Shape, sources), updates)
		if combine != nil {
			written = n.Apply(combine, x, written)
		}
		x = n.Where(n.Apply(n.selection(x.Shape, offers), t.chosen), written, x)
	}
	return x
}

// modComputed is [Node.Mod] of a tensor that depends on the input.
func (n *Node) modComputed(a, b *Tensor, signOfDividend bool) *Tensor {
	if a.Type.IsFloat() { // runtimes take the rest exactly, which no sum of layers does
		return n.Refuse("%s of floating-point numbers that depend on the model's input", n.Op)
	}
	rest := n.Apply(network.Sub, a, n.Apply(network.Mul, n.Apply(network.Div, a, b), b))
	if signOfDividend {
		return rest
	}
	zero := Scalar(a.Type, 0)
	opposed := n.Compare(network.Less, n.Apply(network.Mul, rest, n.Step(network.Sign, b)), zero)
	return n.Apply(network.Add, rest, n.Where(opposed, b, zero))
}

// stepFunction returns the function of Sign, Floor, Ceil or Round.
func stepFunction(op network.Activation) func(float64) float64 {
	switch op {
	case network.Floor:
		return math.Floor
	case network.Ceil:
		return math.Ceil
	case network.Round:
		return math.RoundToEven
	}
	return func(x float64) float64 { return Truth(x > 0) - Truth(x < 0) }
}
