package onnx

import (
	"errors"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// A value is a tensor of the model: a constant, or the result of a layer.
type value struct {
	typ        dataType
	shape      network.Shape
	isConstant bool
	tensor     network.Tensor // of a constant
	layer      network.Value  // Invalid for a constant that no layer has needed yet
	// unrounded computes the constant in float64, if it is one step of arithmetic on exact operands.
	// Every runtime rounds that alike. It is nil otherwise.
	unrounded func() network.Tensor

	unknown bool        // it follows from a refusal, so only isConstant is known
	refusal unsupported // why it may not be used at all
	exceeds *threshold  // what it is, if a refused comparison
}

func constant(typ dataType, t network.Tensor) *value {
	return &value{typ: typ, shape: t.Shape, isConstant: true, tensor: t, layer: network.Invalid}
}

// constantOf returns a constant with a copy of data, rounded to the type.
func constantOf(typ dataType, shape network.Shape, data ...float64) *value {
	return constant(typ, network.NewTensor(typ.element(), shape, data))
}

func scalar(typ dataType, x float64) *value { return constantOf(typ, network.Shape{}, x) }

func unknown(isConstant bool) *value { return &value{unknown: true, isConstant: isConstant} }

func (v *value) rank() int { return len(v.shape) }

// isVariable reports whether v is the result of a layer that depends on the input.
func (v *value) isVariable() bool { return !v.isConstant && !v.unknown }

// isExact reports whether v is a constant that no rounding has touched.
func (v *value) isExact() bool { return v.isConstant && v.tensor.Radius == nil }

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// layerOf returns the layer that yields v, adding one for a constant.
func (r *reader) layerOf(v *value) (_ network.Value, err error) {
	if v.layer != network.Invalid {
		return v.layer, nil
	}
	if v.layer, err = r.builder.Try(network.Constant{Value: v.tensor}); err == nil && r.builder.Layer(v.layer).Type != v.typ.element() {
		v.layer, err = r.builder.Try(network.Cast{To: v.typ.element()}, v.layer)
	}
	return v.layer, err
}

// apply folds op if its arguments are all constant, and otherwise adds a layer.
func (n *node) apply(op network.Op, args ...*value) *value {
	shapes, folds := make([]network.Shape, len(args)), true
	for i, a := range args {
		n.sameType(args[0], a)
		shapes[i], folds = a.shape, folds && a.isConstant
	}
	if n.failed() {
		return unknown(false)
	}
	if folds {
		return n.fold(op, args, shapes)
	}
	layers := make([]network.Value, len(args))
	for i, a := range args {
		var err error
		if layers[i], err = n.r.layerOf(a); !n.check(err) {
			return unknown(false)
		}
	}
	v, err := n.r.builder.Try(op, layers...)
	if !n.check(err) {
		return unknown(false)
	}
	n.r.builder.Name(v, "", n.label())
	l := n.r.builder.Layer(v)
	if _, free := op.(network.Reshape); !free {
		n.check(n.r.spend(l.Shape.Size() + l.Parameters()))
	}
	return &value{typ: dataTypeOf(l.Type), shape: l.Shape, layer: v}
}

func (n *node) sameType(a, b *value) {
	n.require(a.typ == b.typ, "its inputs mix %v and %v", a.typ, b.typ)
}

// multiplyAddsPerEntry is how many of those count as one entry of work.
const multiplyAddsPerEntry = 16

// fold computes op on constants.
func (n *node) fold(op network.Op, args []*value, shapes []network.Shape) *value {
	typ := args[0].typ
	shape, err := network.ShapeOf(op, shapes...)
	if !n.check(err) {
		return unknown(true)
	}
	if moved, ok := move(op, args); ok {
		moved.Shape = shape
		return constant(typ, moved)
	}
	tensors, work := make([]network.Tensor, len(args)), shape.Size()
	for i, a := range args {
		tensors[i], work = a.tensor, work+a.tensor.Len()
	}
	if !n.check(n.r.spend(work + ops.MultiplyAdds(op, shape)/multiplyAddsPerEntry)) {
		return unknown(true)
	}
	t, err := network.Apply(op, typ.element(), tensors...)
	if !n.check(err) {
		return unknown(true)
	}
	if _, moves := op.(network.Select); !moves && !typ.isFloat() {
		for _, a := range tensors {
			n.checkIntegers(typ, a.F64)
		}
		n.truncate(typ, t.F64)
		t.Radius = nil
	}
	y := constant(typ, t)
	if t.Radius != nil {
		y.unrounded = unrounded(op, tensors)
	}
	return y
}

// move returns the entries that op yields if it only rearranges one constant. That spares a
// transposed weight two conversions.
func move(op network.Op, args []*value) (t network.Tensor, ok bool) {
	s, selects := op.(network.Select)
	switch t = args[0].tensor; {
	case !selects || len(args) > 1 || t.Radius != nil:
		_, ok = op.(network.Reshape)
		return t, ok
	case t.F64 != nil:
		return network.Tensor{F64: index.Pick(s.Index, t.F64)}, true
	}
	return network.Tensor{F32: index.Pick(s.Index, t.F32)}, true
}

// truncate rounds x towards zero, and checks that the integer type holds the results.
func (n *node) truncate(typ dataType, x []float64) {
	for i, v := range x {
		x[i] = math.Trunc(v) + 0 // no negative zero
	}
	n.checkIntegers(typ, x)
}

func (n *node) checkIntegers(typ dataType, x []float64) {
	if slices.ContainsFunc(x, func(v float64) bool { return !typ.holds(v) }) {
		n.check(errors.New("its integer arithmetic overflows, exceeds 2^53 or divides by zero"))
	}
}

func (n *node) reshape(x *value, shape network.Shape) *value {
	return n.apply(network.Reshape{Shape: shape}, x)
}

// room reports whether an index map or a constant of the given shape may be allocated.
func (n *node) room(shape network.Shape) bool {
	if n.check(shape.Check()) && shape.Size() > network.MaxNeurons {
		n.fail("a tensor of shape %v exceeds the limit of %d entries", shape, network.MaxNeurons)
	}
	return !n.failed() && n.check(n.r.spend(shape.Size()))
}

// along applies [ops.Along].
func (n *node) along(x *value, axis, size int, source func(i int) int) *value {
	if n.failed() || !n.room(ops.With(x.shape, axis, size)) {
		return unknown(false)
	}
	return n.apply(ops.Along(n.op, x.shape, axis, size, source), x)
}

// compose returns the operators that take several layers.
func (n *node) compose() ops.Apply[*value] { return n.apply }

// transpose permutes the axes of x. If no entry moves, it only reshapes.
func (n *node) transpose(x *value, order ...int) *value {
	if !n.room(x.shape) {
		return unknown(false)
	}
	s, err := network.Transpose(x.shape, order)
	if n.check(err) && s.KeepsOrder(x.shape.Size()) {
		return n.reshape(x, s.Shape)
	}
	return n.apply(s, x)
}
