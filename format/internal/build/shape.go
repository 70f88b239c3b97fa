package build

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// UpTo returns 0, 1, ..., n−1.
func UpTo(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

// With returns a copy of shape with another size along an axis.
func With(shape network.Shape, axis, size int) network.Shape {
	shape = slices.Clone(shape)
	shape[axis] = size
	return shape
}

// Broadcast returns the shape to which a and b broadcast.
func (n *Node) Broadcast(a, b network.Shape) network.Shape {
	shape, err := network.ShapeOf(network.Add, a, b)
	n.Check(err)
	return shape
}

// infer returns shape with its first −1 replaced so that it has the given size. If nothing fits, the
// result is no valid shape either.
func infer(shape network.Shape, size int) network.Shape {
	if free := slices.Index(shape, -1); free >= 0 {
		if rest := With(shape, free, 1); rest.Check() == nil && rest.Size() > 0 && size%rest.Size() == 0 {
			return With(shape, free, size/rest.Size())
		}
	}
	return shape
}

// Axis resolves an axis, which counts from the end if it is negative.
func (n *Node) Axis(a, rank int) int {
	n.Require(-rank <= a && a < rank, "a tensor of %d dimensions has no axis %d", rank, a)
	return n.Position(a, rank)
}

// Position resolves an index into an axis, which counts from the end if it is negative.
func (n *Node) Position(i, size int) int {
	if -size <= i && i < size {
		return (i + size) % size
	}
	n.Require(false, "the index %d is outside an axis of %d entries", i, size)
	return 0
}

// Slice resolves start:end:step on an axis of the given size, as NumPy does. The step must not be zero.
func Slice(size, start, end, step int) (first, count int) {
	resolve := func(i, low, high int) int {
		if i < 0 {
			i += size
		}
		return min(max(i, low), high)
	}
	if step > 0 {
		start, end = resolve(start, 0, size), resolve(end, 0, size)
		return start, max(0, (end-start+step-1)/step)
	}
	start, end = resolve(start, 0, size-1), resolve(end, -1, size-1)
	return start, max(0, (start-end-step-1)/-step)
}
