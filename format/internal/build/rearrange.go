package build

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// Reshape gives x a shape in which one size may be −1.
func (n *Node) Reshape(x *Tensor, shape network.Shape) *Tensor {
	shape = infer(shape, x.Shape.Size())
	if n.dialect.Terse && slices.Equal(shape, x.Shape) {
		return x
	}
	return n.Apply(network.Reshape{Shape: shape}, x)
}

// Unsqueeze inserts an axis of one entry.
func (n *Node) Unsqueeze(x *Tensor, axis int) *Tensor {
	if n.Failed() {
		return x
	}
	return n.Reshape(x, slices.Insert(slices.Clone(x.Shape), axis, 1))
}

// Squeeze drops the listed axes that have one entry, or all such axes if the list is nil.
func (n *Node) Squeeze(x *Tensor, axes []int) *Tensor {
	shape := network.Shape{}
	for a, size := range x.Shape {
		if size != 1 || axes != nil && !slices.Contains(axes, a) {
			shape = append(shape, size)
		}
	}
	return n.Reshape(x, shape)
}

// Select applies an index map to x.
func (n *Node) Select(s network.Select, x *Tensor) *Tensor {
	if n.dialect.Terse {
		return n.selectOrReshape(s, x)
	}
	return n.Apply(s, x)
}

func (n *Node) selectOrReshape(s network.Select, x *Tensor) *Tensor {
	if !s.KeepsOrder(x.Shape.Size()) {
		return n.Apply(s, x)
	}
	n.Spend(len(s.Index) / Cheap) // no layer will account for the work
	return n.Reshape(x, s.Shape)
}

// Take returns the tensor of the given shape whose position i along axis a is position source(a, i) of x.
// Where that is −1 it holds the scalar fill, or zero if fill is nil.
func (n *Node) Take(kind string, x *Tensor, shape network.Shape, source func(a, i int) int, fill *Tensor) *Tensor {
	if fill != nil && fill.Shape.Size() != 1 {
		return n.Fail("its value has shape %v, but must be a scalar", fill.Shape)
	}
	if !n.ReserveFrom(shape, x) {
		return Unknown(false)
	}
	s := network.Take(kind, x.Shape, shape, source)
	if fill == nil || fill.IsExact() && fill.Value.At(0) == 0 || !slices.Contains(s.Index, -1) {
		return n.Select(s, x)
	}
	for i, at := range s.Index {
		if at < 0 {
			s.Index[i] = int32(x.Shape.Size())
		}
	}
	return n.Apply(s, x, fill)
}

// Along returns the tensor whose position i along one axis, of the given size, is position source(i) of x.
func (n *Node) Along(kind string, x *Tensor, axis, size int, source func(i int) int) *Tensor {
	if n.Failed() {
		return x
	}
	return n.Take(kind, x, With(x.Shape, axis, size), onAxis(axis, source), nil)
}

func onAxis(axis int, source func(i int) int) func(a, i int) int {
	return func(a, i int) int {
		if a == axis {
			return source(i)
		}
		return i
	}
}

// Part returns count positions of x along an axis.
func (n *Node) Part(x *Tensor, axis, start, count int) *Tensor {
	return n.Along(n.Op, x, axis, count, func(i int) int { return start + i })
}

// Transpose permutes the axes of x, or reverses them if no order is given.
func (n *Node) Transpose(x *Tensor, order ...int) *Tensor {
	if !n.ReserveFrom(x.Shape, x) {
		return Unknown(false)
	}
	if len(order) == 0 {
		order = UpTo(x.Rank())
		slices.Reverse(order)
	}
	s, err := network.Transpose(x.Shape, order)
	if err != nil {
		return n.Fail("%w", err)
	}
	return n.selectOrReshape(s, x)
}

// Swap exchanges two axes, which count from the end if they are negative.
func (n *Node) Swap(x *Tensor, a, b int) *Tensor {
	a, b = n.Axis(a, x.Rank()), n.Axis(b, x.Rank())
	if n.Failed() {
		return x
	}
	order := UpTo(x.Rank())
	order[a], order[b] = b, a
	return n.Transpose(x, order...)
}

// Expand broadcasts x with a shape.
func (n *Node) Expand(x *Tensor, with network.Shape) *Tensor {
	shape := n.Broadcast(x.Shape, with)
	switch {
	case !n.ReserveFrom(shape, x):
		return Unknown(false)
	case shape.Size() == x.Shape.Size():
		return n.Reshape(x, shape)
	}
	return n.Apply(network.Select{Kind: "Expand", Shape: shape, Index: index.Expand(x.Shape, shape)}, x)
}

// Tile repeats x along each axis.
func (n *Node) Tile(x *Tensor, repeats []int) *Tensor {
	if len(repeats) != x.Rank() {
		return n.Fail("it has %d repeats for a tensor of shape %v", len(repeats), x.Shape)
	}
	shape := slices.Clone(x.Shape)
	for a, times := range repeats {
		shape[a] *= times
	}
	return n.Take("Tile", x, shape, func(a, i int) int { return i % x.Shape[a] }, nil)
}

// Concat joins tensors along an axis, which counts from the end if it is negative.
func (n *Node) Concat(axis int, parts ...*Tensor) *Tensor {
	if len(parts) == 0 {
		return n.Fail("it has nothing to join")
	}
	axis = n.Axis(axis, parts[0].Rank())
	total := 0
	for _, p := range parts {
		total += p.Shape.Size()
	}
	if !n.ReserveFrom(network.Shape{total}, parts...) {
		return Unknown(false)
	}
	s, err := network.Concat(axis, shapesOf(parts)...)
	n.Check(err)
	return n.Apply(s, parts...)
}

// A Padding says what lies beyond the ends of an axis.
type Padding int

// The kinds of padding.
const (
	Filled  Padding = iota
	Reflect         // the axis backwards, without repeating its end
	Edge
	Circular
)

// Source returns the position that stands for position i of a padded axis, or −1 for the filling.
func (p Padding) Source(i, size int) int {
	switch {
	case 0 <= i && i < size:
		return i
	case p == Filled:
		return -1
	case p == Edge || size == 1:
		return min(max(i, 0), size-1)
	case p == Circular:
		return (i%size + size) % size
	}
	period := 2 * (size - 1)
	i = (i%period + period) % period
	return min(i, period-i)
}
