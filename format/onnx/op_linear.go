package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/network"
)

func gemm(n *node) *value {
	a, b, c := n.in[0], n.in[1], n.in[2]
	alpha, beta := n.float("alpha", 1), n.float("beta", 1)
	transA, transB := n.flag("transA", false), n.flag("transB", false)
	n.sameType(a, b)
	if !n.require(a.rank() == 2 && b.rank() == 2, "it needs two matrices, but has shapes %v and %v", a.shape, b.shape) {
		return nil
	}
	var y *value
	if b.isConstant {
		op := network.Dense{Weight: b.tensor, InputMajor: !transB}
		if _, outputs := op.Sizes(); c != nil && c.isConstant && alpha == 1 && beta == 1 && isRow(c.shape, outputs) {
			op.Bias, c = n.weight(2), nil
		}
		y = n.apply(op, n.transposeIf(transA, a))
	} else if !a.isConstant {
		y = n.matMul(n.transposeIf(transA, a), n.transposeIf(transB, b))
	} else { // A·B is the transpose of Bᵀ·Aᵀ
		y = n.transposeIf(true, n.apply(network.Dense{Weight: a.tensor, InputMajor: transA}, n.transposeIf(!transB, b)))
	}
	if y = n.scale(y, alpha); c == nil || beta == 0 && c.isConstant { // any other must still be defined
		return y
	}
	total := n.apply(network.Add, y, n.scale(c, beta))
	n.require(slices.Equal(total.shape, y.shape), "its third input of shape %v does not broadcast to %v", c.shape, y.shape)
	return total
}

func isRow(shape network.Shape, size int) bool {
	return slices.Equal(shape, []int{size}) || slices.Equal(shape, []int{1, size})
}

// scale multiplies by an attribute. It never folds, because a runtime would not round the product.
func (n *node) scale(x *value, factor float64) *value {
	if factor == 1 || n.failed() {
		return x
	}
	k := constant(x.typ, network.Tensor{Shape: network.Shape{}, F32: []float32{float32(factor)}})
	if x.typ.element() == network.Float64 {
		k = scalar(x.typ, factor)
	}
	if !n.in[0].isConstant || !n.in[1].isConstant {
		layer, err := n.r.layerOf(k)
		n.check(err)
		k = &value{typ: k.typ, layer: layer}
	}
	return n.apply(network.Mul, x, k)
}

// transposeIf swaps the last two axes if asked.
func (n *node) transposeIf(swap bool, x *value) *value {
	if !swap || n.failed() {
		return x
	}
	last := x.rank() - 1
	return n.transpose(x, append(ops.UpTo(last-1), last, last-1)...)
}

func (n *node) matMul(a, b *value) *value {
	n.sameType(a, b)
	if n.failed() {
		return unknown(false)
	}
	y, err := ops.Multiplier[*value]{
		Apply: n.apply, Reshape: n.reshape, Stacked: n.batchedDense,
		Transpose: func(x *value) *value { return n.transposeIf(true, x) },
		Describe: func(x *value) (network.Shape, *network.Tensor) {
			if x.isConstant {
				return x.shape, &x.tensor
			}
			return x.shape, nil
		},
	}.MatMul(a, b)
	if !n.check(err) {
		return unknown(false)
	}
	return y
}

// batchedDense multiplies each matrix of x by its own matrix of the constant w.
func (n *node) batchedDense(x, w *value, inputMajor bool, batch network.Shape) *value {
	if n.failed() {
		return x
	}
	dense := func(x, w *value, shape network.Shape) *value {
		return n.apply(network.Dense{Weight: n.reshape(w, shape).tensor, InputMajor: inputMajor}, x)
	}
	xShape, wShape := x.shape[x.rank()-2:], w.shape[w.rank()-2:]
	if w.shape.Size() == wShape.Size() {
		return dense(x, w, wShape)
	}
	stack := func(v *value, matrix network.Shape) *value {
		return n.reshape(n.expand(v, slices.Concat(batch, matrix)), slices.Concat([]int{batch.Size()}, matrix))
	}
	x, w = stack(x, xShape), stack(w, wShape)
	var parts []*value
	for i := 0; i < batch.Size() && !n.failed(); i++ {
		parts = append(parts, dense(n.part(x, 0, i, 1), n.part(w, 0, i, 1), wShape))
	}
	return n.concat(0, parts...)
}

func batchNorm(n *node) *value {
	if n.flag("training_mode", false) || len(n.outputs) > 1 && slices.Max(n.outputs[1:]) != "" {
		return n.refuse("BatchNormalization in training mode (call model.eval() before exporting)")
	}
	x := n.in[0]
	op := network.BatchNorm{
		Scale: n.in[1].tensor, Bias: n.in[2].tensor, Mean: n.in[3].tensor, Variance: n.in[4].tensor,
		Epsilon: n.float("epsilon", 1e-5),
	}
	if spatial := n.flag("spatial", true); x.rank() == 0 || spatial && x.rank() > 1 {
		return n.apply(op, x)
	}
	// Each entry of a sample has statistics of its own. A vector is a batch with one channel.
	return n.reshape(n.apply(op, n.flatten(1)), x.shape)
}
