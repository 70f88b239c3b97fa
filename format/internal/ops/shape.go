// Package ops holds what the readers of ONNX and of PyTorch's files have in common: the operators that
// both express in the layers of package network.
package ops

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
func Broadcast(a, b network.Shape) (network.Shape, error) { return network.ShapeOf(network.Add, a, b) }

// Infer returns shape with its first −1 replaced so that it has the given size. If nothing fits, the
// result is no valid shape either.
func Infer(shape network.Shape, size int) network.Shape {
	if free := slices.Index(shape, -1); free >= 0 {
		if rest := With(shape, free, 1); rest.Check() == nil && rest.Size() > 0 && size%rest.Size() == 0 {
			return With(shape, free, size/rest.Size())
		}
	}
	return shape
}

// Wrap resolves an index into n entries, which counts from the end if it is negative. One that is out
// of range gives 0.
func Wrap(i, n int) (_ int, ok bool) {
	if i < -n || i >= n {
		return 0, false
	}
	return (i + n) % n, true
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

// MultiplyAdds bounds the work of op beyond reading its arguments and writing its result of shape out.
func MultiplyAdds(op network.Op, out network.Shape) int {
	switch op := op.(type) {
	case network.Dense:
		inputs, _ := op.Sizes()
		return out.Size() * inputs
	case network.Conv:
		return out[0] * out[2:].Size() * op.Weight.Len()
	case network.MaxPool:
		return out.Size() * network.Shape(op.Kernel).Size()
	case network.AveragePool:
		return out.Size() * network.Shape(op.Kernel).Size()
	}
	return 0
}
