package onnx

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

func gemm(n *node) *value {
	a := n.in[0]
	b := n.in[1]
	c := n.in[2]
	alpha, beta := n.float("alpha", 1), n.float("beta", 1)
	transA, transB := n.flag("transA", false), n.flag("transB", false)
	n.SameType(a, b)
	n.Require(a.Rank() == 2 && b.Rank() == 2, "it needs two matrices, but has shapes %v and %v", a.Shape, b.Shape)
	if n.Failed() {
		return nil
	}
	var y *value
	if b.IsConstant {
		op := network.Dense{Weight: b.Value, InputMajor: !transB}
		if _, outputs := op.Sizes(); c != nil && c.IsConstant && alpha == 1 && beta == 1 && isRow(c.Shape, outputs) {
			op.Bias = n.weight(2)
			c = nil
		}
		y = n.Apply(op, n.transposeIf(transA, a))
	} else if !a.IsConstant {
		y = n.MatMul(n.transposeIf(transA, a), n.transposeIf(transB, b))
	} else { // A·B is the transpose of Bᵀ·Aᵀ
		y = n.transposeIf(true, n.Apply(network.Dense{Weight: a.Value, InputMajor: transA}, n.transposeIf(!transB, b)))
	}
	y = n.scale(y, alpha)
	if c == nil || beta == 0 && c.IsConstant { // any other must still be defined
		return y
	}
	total := n.Apply(network.Add, y, n.scale(c, beta))
	n.Require(slices.Equal(total.Shape, y.Shape), "its third input of shape %v does not broadcast to %v", c.Shape,
		y.Shape)
	return total
}

func isRow(shape network.Shape, size int) bool {
	return slices.Equal(shape, []int{size}) || slices.Equal(shape, []int{1, size})
}

// scale multiplies by an attribute. It never folds, because a runtime would not round the product.
func (n *node) scale(x *value, factor float64) *value {
	if factor == 1 || n.Failed() {
		return x
	}
	n.Require(x.Type.IsFloat() || factor == math.Trunc(factor), "it scales integers by %v", factor)
	k := build.Constant(x.Type, network.Tensor{Shape: network.Shape{}, F32: []float32{float32(factor)}})
	if x.Type.Element() == network.Float64 {
		k = build.Scalar(x.Type, factor)
	}
	if !n.in[0].IsConstant || !n.in[1].IsConstant {
		layer, err := n.r.graph.LayerOf(k)
		n.Check(err)
		k = &value{Type: k.Type, Layer: layer}
	}
	return n.Apply(network.Mul, x, k)
}

// transposeIf transposes a matrix if asked.
func (n *node) transposeIf(swap bool, x *value) *value {
	if swap {
		return n.Swap(x, 0, 1)
	}
	return x
}

func einsum(n *node) *value {
	equation := n.attribute("equation", kindString)
	if equation == nil {
		return n.Fail("it has no equation")
	}
	return n.Einsum(string(equation.data), n.in...)
}
