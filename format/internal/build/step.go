package build

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// Floor, a comparison and their like jump. On constants such an operator is folded only
// if it gives one result on all that its operands may be, in real arithmetic or in a runtime. No radius
// could hold both results.

// Cast converts x to another type.
func (n *Node) Cast(x *Tensor, to Type) *Tensor {
	switch {
	case to == x.Type:
		return x
	case !to.IsComputable():
		return n.Refuse("%s to %v", n.Op, to)
	case !x.IsConstant:
		return n.Apply(network.Cast{To: to.OfLayer()}, x)
	case to == Bool:
		return n.foldStep(to, x, func(v float64) float64 { return Truth(v != 0) })
	case !to.IsFloat():
		return n.foldStep(to, x, math.Trunc)
	case !n.Reserve(x.Shape):
		return Unknown(true)
	}
	t, err := network.Apply(network.Cast{To: to.Element()}, x.Type.Element(), x.Value)
	n.Check(err)
	return Constant(to, t)
}

// Step applies Sign, Floor, Ceil or Round.
func (n *Node) Step(op network.Activation, x *Tensor) *Tensor {
	switch {
	case x.IsConstant:
		return n.foldStep(x.Type, x, stepFunction(op))
	case op != network.Sign && !x.Type.IsFloat():
		return x
	}
	return n.Apply(op, x)
}

// Not negates a boolean tensor.
func (n *Node) Not(x *Tensor) *Tensor { return n.Compare(network.Xor, x, Scalar(x.Type, 1)) }

// foldStep applies a step function, which must be monotone on each side of zero, to a constant. The result has the
// given type.
func (n *Node) foldStep(typ Type, x *Tensor, f func(float64) float64) *Tensor {
	if !n.Reserve(x.Shape) {
		return Unknown(true)
	}
	if !x.IsExact() && slices.ContainsFunc(x.spans(), func(s span) bool { return !isLevel(f, s) }) {
		return n.refuseStep()
	}
	data := slices.Clone(x.Value.Float64s())
	for i, v := range data {
		data[i] = f(v)
	}
	return n.computed(typ, x.Shape, data)
}

// Compare applies a comparison or a logical operator, with broadcasting.
func (n *Node) Compare(op network.Relation, a, b *Tensor) *Tensor {
	if !a.IsConstant || !b.IsConstant {
		return n.Apply(op, a, b)
	}
	n.SameType(a, b)
	return n.steps(Bool, a, b, func(x, y float64) float64 { return Truth(op.Holds(x, y)) })
}

// Mod returns the rest of a/b, which has the sign of b unless signOfDividend is set.
func (n *Node) Mod(a, b *Tensor, signOfDividend bool) *Tensor {
	n.SameType(a, b)
	if !a.IsConstant && b.IsConstant {
		return n.modComputed(a, b, signOfDividend)
	}
	rest := n.pairs(a.Type, a, b, func(x, y float64) float64 {
		r := math.Mod(x, y)
		if !signOfDividend && r != 0 && r < 0 != (y < 0) {
			r += y
		}
		return r
	})
	if n.Failed() {
		return rest
	}
	for i, operands := range inexactPairs(a, b, rest.Shape) {
		// The rest is x − k·y, and k stays the same while that keeps between 0 and y.
		x, y := operands[0], operands[1]
		r := math.Abs(rest.Value.At(i))
		divisor := max(y.lo, -y.hi)
		k := math.Ceil(max(-x.lo, x.hi) / divisor)
		radius := 2 * (x.hi - x.lo + k*(y.hi-y.lo))
		if !(divisor > 0 && radius < r && r+radius < divisor) {
			return n.refuseStep()
		}
		if rest.Value.Radius == nil {
			rest.Value.Radius = make([]float64, rest.Value.Len())
		}
		rest.Value.Radius[i] = radius + r*epsilon(rest.Type)
	}
	return rest
}

// pairs combines two constants, with broadcasting.
func (n *Node) pairs(typ Type, a, b *Tensor, f func(x, y float64) float64) *Tensor {
	n.requireConstant(a, b)
	shape := n.Broadcast(a.Shape, b.Shape)
	if !n.Reserve(shape) {
		return Unknown(true)
	}
	for _, v := range []*Tensor{a, b} {
		if !v.Type.IsFloat() {
			n.checkIntegers(v.Type, v.Value.F64)
		}
	}
	data := slices.Clone(index.Stretch(a.Value.Float64s(), a.Shape, shape))
	for i, y := range index.Stretch(b.Value.Float64s(), b.Shape, shape) {
		data[i] = f(data[i], y)
	}
	return n.computed(typ, shape, data)
}

// steps is pairs for a step function.
func (n *Node) steps(typ Type, a, b *Tensor, f func(x, y float64) float64) *Tensor {
	y := n.pairs(typ, a, b, f)
	if n.Failed() || a == b && typ == Bool { // a constant compares with itself however it rounds
		return y
	}
	for _, operands := range inexactPairs(a, b, y.Shape) {
		if !isLevelOnBoth(f, operands[0], operands[1]) {
			return n.refuseStep()
		}
	}
	return y
}

func (n *Node) requireConstant(operands ...*Tensor) {
	if !allConstant(operands) {
		n.Refuse("%s of a tensor that depends on the model's input", n.Op)
	}
}

func (n *Node) refuseStep() *Tensor {
	return n.Refuse("%s of a constant whose rounding decides the result (fold the constants before saving)", n.Op)
}
