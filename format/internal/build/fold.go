package build

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// fold computes op on constants, in their own type, as runtimes do. The result has a radius if it rounds.
func (n *Node) fold(op network.Op, args []*Tensor) *Tensor {
	typ := args[0].Type
	shape, err := network.ShapeOf(op, shapesOf(args)...)
	if err != nil {
		return n.Fail("%w", err)
	}
	if moved, ok := move(op, args); ok {
		moved.Shape = shape
		return Constant(typ, moved)
	}
	operands := make([]network.Tensor, len(args))
	work := shape.Size() + multiplyAdds(op, shape)/Cheap
	for i, a := range args {
		operands[i] = a.Value
		work += a.Value.Len()
	}
	n.Spend(work)
	if n.Failed() {
		return Unknown(true)
	}
	t, err := network.Apply(op, typ.Element(), operands...)
	if err != nil {
		return n.Fail("%w", err)
	}
	if _, moves := op.(network.Select); !moves && !typ.IsFloat() {
		for _, a := range operands {
			n.checkIntegers(typ, a.F64)
		}
		n.truncate(typ, t.F64)
		t.Radius = nil
	}
	y := Constant(typ, t)
	if t.Radius != nil {
		y.unrounded = unrounded(op, operands)
	}
	return n.admit(y)
}

// move returns the entries that op yields if it only rearranges one constant. That spares a
// transposed weight two conversions.
func move(op network.Op, args []*Tensor) (network.Tensor, bool) {
	t := args[0].Value
	s, selects := op.(network.Select)
	switch {
	case !selects || len(args) > 1 || t.Radius != nil:
		_, reshapes := op.(network.Reshape)
		return t, reshapes
	case t.F64 != nil:
		return network.Tensor{F64: index.Pick(s.Index, t.F64)}, true
	}
	return network.Tensor{F32: index.Pick(s.Index, t.F32)}, true
}

// computed returns data as a constant, rounded or truncated to the type.
func (n *Node) computed(typ Type, shape network.Shape, data []float64) *Tensor {
	if !typ.IsFloat() {
		n.truncate(typ, data)
	}
	return ConstantOf(typ, shape, data...)
}

// truncate rounds x towards zero, and checks that the integer type holds the results.
func (n *Node) truncate(typ Type, x []float64) {
	for i, v := range x {
		x[i] = math.Trunc(v) + 0 // no negative zero
	}
	n.checkIntegers(typ, x)
}

func (n *Node) checkIntegers(typ Type, x []float64) {
	switch i := slices.IndexFunc(x, func(v float64) bool { return !typ.holds(v) }); {
	case i < 0:
	case math.IsNaN(x[i]) || math.IsInf(x[i], 0):
		n.Fail("a constant of type %v comes to %v, as when the model divides by zero; mend the model", typ, x[i])
	case typ.Width() == 8 && math.Abs(x[i]) >= 0x1p53:
		n.Fail("a constant of type %v exceeds 2^53, beyond which Lodestar does not compute with integers", typ)
	default:
		n.Fail("a constant comes to %v, which %v cannot hold; clip it in the model, or use a wider type", x[i], typ)
	}
}

// multiplyAdds bounds the work of op beyond reading its arguments and writing its result of shape out.
func multiplyAdds(op network.Op, out network.Shape) int {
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
