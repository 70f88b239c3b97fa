package build

import "slices"

// Stack joins tensors along a new axis, which counts from the end if it is negative.
func (n *Node) Stack(axis int, parts ...*Tensor) *Tensor {
	if n.Failed() {
		return Unknown(false)
	}
	raised := make([]*Tensor, len(parts))
	for i, x := range parts {
		raised[i] = n.Unsqueeze(x, n.Axis(axis, x.Rank()+1))
	}
	return n.Concat(axis, raised...)
}

// Unstack is the inverse of [Node.Stack].
func (n *Node) Unstack(x *Tensor, axis int) (parts []*Tensor) {
	axis = n.Axis(axis, x.Rank())
	for i := 0; !n.Failed() && i < x.Shape[axis]; i++ {
		n.Spend(layerCost)
		parts = append(parts, n.Squeeze(n.Part(x, axis, i, 1), []int{axis}))
	}
	return parts
}

// layerCost is what a layer with no entries takes from the budget, where a file can ask for many.
const layerCost = 256

// Chunks cuts x into so many equal parts along an axis.
func (n *Node) Chunks(x *Tensor, axis, count int) []*Tensor {
	n.Require(axis < x.Rank() && x.Shape[axis]%count == 0, "a tensor of shape %v has no %d equal parts", x.Shape, count)
	parts := slices.Repeat([]*Tensor{Unknown(false)}, count)
	for i := 0; i < count && !n.Failed(); i++ {
		size := x.Shape[axis] / count
		parts[i] = n.Part(x, axis, i*size, size)
	}
	return parts
}
