package build

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// MatMul returns a @ b, with NumPy's rules for vectors and batches. A constant matrix becomes a dense layer.
func (n *Node) MatMul(a, b *Tensor) *Tensor {
	n.SameType(a, b)
	left, right := a.Shape, b.Shape
	switch {
	case len(left) == 0 || len(right) == 0 || left[len(left)-1] != right[max(len(right)-2, 0)]:
		return n.Fail("it cannot multiply the shapes %v and %v", left, right)
	case b.IsConstant && len(right) == 2:
		return n.Apply(network.Dense{Weight: b.Value, InputMajor: true}, a)
	case a.IsConstant && len(left) == 2 && len(right) == 1:
		return n.Apply(network.Dense{Weight: a.Value}, b)
	}
	batch := n.Broadcast(left[:max(len(left)-2, 0)], right[:max(len(right)-2, 0)])
	// A vector counts as a row on the left and as a column on the right, and loses that axis again.
	shape := slices.Clone(batch)
	if len(left) == 1 {
		a = n.Unsqueeze(a, 0)
	} else {
		shape = append(shape, left[len(left)-2])
	}
	if len(right) == 1 {
		b = n.Unsqueeze(b, 1)
	} else {
		shape = append(shape, right[len(right)-1])
	}
	y := n.matrices(a, b, batch)
	if slices.Equal(y.Shape, shape) {
		return y
	}
	return n.Reshape(y, shape)
}

// matrices multiplies two stacks of matrices.
func (n *Node) matrices(a, b *Tensor, batch network.Shape) *Tensor {
	isWeight := func(w *Tensor) bool { return w.IsConstant && (w.Rank() == 2 || n.dialect.StackedWeights) }
	switch {
	case n.Failed():
		return a
	case isWeight(b):
		return n.weighted(a, b, true, batch)
	case isWeight(a): // A·B is the transpose of Bᵀ·Aᵀ
		return n.Swap(n.weighted(n.Swap(b, -2, -1), a, false, batch), -2, -1)
	}
	// Take every product of two entries that meet, laid out as [..., row, term, column], and sum the terms.
	products := n.Apply(network.Mul, n.Unsqueeze(a, a.Rank()), n.Unsqueeze(b, b.Rank()-2))
	return n.Apply(network.Reduce{Axes: []int{len(batch) + 1}}, products)
}

// weighted multiplies each matrix of x by its own matrix of the constant w.
func (n *Node) weighted(x, w *Tensor, inputMajor bool, batch network.Shape) *Tensor {
	if n.Failed() {
		return x
	}
	xShape, wShape := x.Shape[x.Rank()-2:], w.Shape[w.Rank()-2:]
	dense := func(x, w *Tensor) *Tensor {
		return n.Apply(network.Dense{Weight: n.Reshape(w, wShape).Value, InputMajor: inputMajor}, x)
	}
	if w.Shape.Size() == wShape.Size() {
		return dense(x, w)
	}
	stack := func(v *Tensor, matrix network.Shape) *Tensor {
		return n.Reshape(n.Expand(v, slices.Concat(batch, matrix)), slices.Concat([]int{batch.Size()}, matrix))
	}
	x, w = stack(x, xShape), stack(w, wShape)
	var parts []*Tensor
	for i := 0; i < batch.Size() && !n.Failed(); i++ {
		parts = append(parts, dense(n.Part(x, 0, i, 1), n.Part(w, 0, i, 1)))
	}
	return n.Concat(0, parts...)
}
