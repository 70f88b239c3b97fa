package ops

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Multiplier is what a reader lends to [Multiplier.MatMul]. After a failure, which the reader keeps,
// its functions may return any tensor.
type Multiplier[T any] struct {
	Apply Apply[T]
	// Describe returns the shape of a tensor, and its value if it is a constant.
	Describe  func(T) (network.Shape, *network.Tensor)
	Reshape   func(T, network.Shape) T
	Transpose func(T) T // swaps the last two axes
	// Stacked, if set, multiplies each matrix of x by its own matrix of the constant w, as dense layers.
	Stacked func(x, w T, inputMajor bool, batch network.Shape) T
}

// MatMul returns a @ b, with NumPy's rules for vectors and batches. A constant matrix becomes a dense layer.
func (m Multiplier[T]) MatMul(a, b T) (y T, _ error) {
	left, fixedLeft := m.Describe(a)
	right, fixedRight := m.Describe(b)
	switch {
	case len(left) == 0 || len(right) == 0 || left[len(left)-1] != right[max(len(right)-2, 0)]:
		return y, fmt.Errorf("it cannot multiply the shapes %v and %v", left, right)
	case fixedRight != nil && len(right) == 2:
		return m.Apply(network.Dense{Weight: *fixedRight, InputMajor: true}, a), nil
	case fixedLeft != nil && len(left) == 2 && len(right) == 1:
		return m.Apply(network.Dense{Weight: *fixedLeft}, b), nil
	}
	batch, err := Broadcast(left[:max(len(left)-2, 0)], right[:max(len(right)-2, 0)])
	if err != nil {
		return y, err
	}
	// A vector counts as a row on the left and as a column on the right, and loses that axis again.
	shape := slices.Clone(batch)
	if len(left) == 1 {
		a = m.Reshape(a, network.Shape{1, left[0]})
	} else {
		shape = append(shape, left[len(left)-2])
	}
	if len(right) == 1 {
		b = m.Reshape(b, network.Shape{right[0], 1})
	} else {
		shape = append(shape, right[len(right)-1])
	}
	y = m.matrices(a, b, batch)
	if got, _ := m.Describe(y); !slices.Equal(got, shape) {
		y = m.Reshape(y, shape)
	}
	return y, nil
}

// matrices multiplies two stacks of matrices.
func (m Multiplier[T]) matrices(a, b T, batch network.Shape) T {
	left, fixedLeft := m.Describe(a)
	right, fixedRight := m.Describe(b)
	switch {
	case len(left) < 2 || len(right) < 2: // the reader has failed
		return a
	case fixedRight != nil && (len(right) == 2 || m.Stacked != nil):
		return m.dense(a, b, true, batch)
	case fixedLeft != nil && (len(left) == 2 || m.Stacked != nil): // A·B is the transpose of Bᵀ·Aᵀ
		return m.Transpose(m.dense(m.Transpose(b), a, false, batch))
	}
	// Take every product of two entries that meet, laid out as [..., row, term, column], and sum the terms.
	a = m.Reshape(a, append(slices.Clone(left), 1))
	b = m.Reshape(b, slices.Insert(slices.Clone(right), len(right)-2, 1))
	return m.Apply(network.Reduce{Axes: []int{len(batch) + 1}}, m.Apply(network.Mul, a, b))
}

func (m Multiplier[T]) dense(x, w T, inputMajor bool, batch network.Shape) T {
	if shape, weight := m.Describe(w); len(shape) == 2 {
		return m.Apply(network.Dense{Weight: *weight, InputMajor: inputMajor}, x)
	}
	return m.Stacked(x, w, inputMajor, batch)
}
