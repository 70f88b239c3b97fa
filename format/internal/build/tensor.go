package build

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Tensor is a constant, the result of a layer, or unknown.
type Tensor struct {
	Type       Type
	Shape      network.Shape
	IsConstant bool
	Value      network.Tensor // of a constant
	Layer      network.Value  // Invalid for a constant that no layer has needed yet
	// IsUnknown tells that the tensor follows from a failure or a refusal, so only IsConstant is known.
	IsUnknown bool

	// unrounded computes the constant in float64, if it is one step of arithmetic on exact operands.
	// Every runtime rounds that alike. It is nil otherwise.
	unrounded func() network.Tensor
	// mask tells which entries of a variable are so low that a softmax would ignore them. It may be nil.
	mask *mask
	// levels tells that a variable is on a grid. It may be nil.
	levels *levelled
}

// Constant returns t as a constant of the given type.
func Constant(typ Type, t network.Tensor) *Tensor {
	return &Tensor{Type: typ, Shape: t.Shape, IsConstant: true, Value: t, Layer: network.Invalid}
}

// ConstantOf returns a constant with a copy of data, rounded to the type.
func ConstantOf(typ Type, shape network.Shape, data ...float64) *Tensor {
	return Constant(typ, network.NewTensor(typ.Element(), shape, data))
}

// Scalar returns a constant with no axes.
func Scalar(typ Type, x float64) *Tensor { return ConstantOf(typ, network.Shape{}, x) }

// Unknown returns a stand-in with no axes.
func Unknown(isConstant bool) *Tensor {
	return &Tensor{IsUnknown: true, IsConstant: isConstant, Layer: network.Invalid}
}

// Rank returns the number of axes.
func (t *Tensor) Rank() int { return len(t.Shape) }

// IsVariable reports whether t is the result of a layer that depends on the input.
func (t *Tensor) IsVariable() bool { return !t.IsConstant && !t.IsUnknown }

// IsExact reports whether t is a constant that no rounding has touched.
func (t *Tensor) IsExact() bool { return t.IsConstant && t.Value.Radius == nil }

func allConstant(tensors []*Tensor) bool {
	return !slices.ContainsFunc(tensors, func(t *Tensor) bool { return !t.IsConstant })
}

func shapesOf(tensors []*Tensor) []network.Shape {
	shapes := make([]network.Shape, len(tensors))
	for i, t := range tensors {
		shapes[i] = t.Shape
	}
	return shapes
}

// Truth returns the entry that stands for a boolean.
func Truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
