package build

import (
	"math"

	"github.com/lodestar-verifier/lodestar/network"
)

// This file composes the functions that have no layer of their own.

// pi returns a multiple of π, with a radius that holds its true value.
func pi(typ Type, multiple float64) *Tensor {
	c := Scalar(typ, multiple*math.Pi)
	c.Value.Radius = []float64{math.Abs(multiple) * math.Pi * epsilon(typ)}
	return c
}

// Acos is π/2 − asin(x).
func (n *Node) Acos(x *Tensor) *Tensor {
	return n.Apply(network.Sub, pi(x.Type, 0.5), n.Apply(network.Asin, x))
}

// Hyperbolic is cosh(x) with [network.Add], and sinh(x) with [network.Sub].
func (n *Node) Hyperbolic(op network.Binary, x *Tensor) *Tensor {
	return n.Scale(n.Apply(op, n.Apply(network.Exp, x), n.Apply(network.Exp, n.Apply(network.Neg, x))), 0.5)
}

// Acosh is 2·asinh(√((x − 1)/2)).
func (n *Node) Acosh(x *Tensor) *Tensor {
	return n.Scale(n.Apply(network.Asinh, n.Apply(network.Sqrt, n.Scale(n.WithScalar(network.Sub, x, 1), 0.5))), 2)
}

// Atanh is (log(1 + x) − log(1 − x))/2.
func (n *Node) Atanh(x *Tensor) *Tensor {
	return n.Scale(n.Apply(network.Sub, n.Log1p(x), n.Log1p(n.Apply(network.Neg, x))), 0.5)
}

// Log1p is log(1 + x). That of an exponential is a softplus, which cannot overflow.
func (n *Node) Log1p(x *Tensor) *Tensor {
	if layer := n.Layers.Layer(x.Layer); x.IsVariable() {
		if op, ok := layer.Op.(network.Activation); ok && op == network.Exp {
			return n.Apply(network.Softplus, &Tensor{Type: x.Type, Shape: x.Shape, Layer: layer.Args[0]})
		}
	}
	return n.Apply(network.Log, n.WithScalar(network.Add, x, 1))
}

// Atan2 is the angle of the point (x, y). It goes through half the angle of (|x|, y), so only the origin is undefined.
func (n *Node) Atan2(y, x *Tensor) *Tensor {
	run := n.Apply(network.Add, n.Hypot(x, y), n.Apply(network.Abs, x))
	angle := n.Scale(n.Apply(network.Atan, n.Apply(network.Div, y, run)), 2)
	zero := Scalar(x.Type, 0)
	// Doubling keeps the sign. A proof about an execution lets it underflow to either side, and so covers y = −0.
	halfTurn := n.Where(n.Compare(network.Precedes, n.Scale(y, 2), zero), pi(x.Type, -1), pi(x.Type, 1))
	return n.Where(n.Compare(network.Less, x, zero), n.Apply(network.Sub, halfTurn, angle), angle)
}

// Hypot is √(x² + y²).
func (n *Node) Hypot(x, y *Tensor) *Tensor {
	square := network.Power{Exponent: 2}
	return n.Apply(network.Sqrt, n.Apply(network.Add, n.Apply(square, x), n.Apply(square, y)))
}

// Norm is the p-th root of a sum of |x|ᵖ, for a positive p. sum adds up the terms.
func (n *Node) Norm(x *Tensor, p float64, sum func(terms *Tensor) *Tensor) *Tensor {
	switch {
	case !(p > 0 && p <= math.MaxFloat64):
		return n.Refuse("%s of order %v", n.Op, p)
	case p == 1:
		return sum(n.Apply(network.Abs, x))
	case p == 2:
		return n.Apply(network.Sqrt, sum(n.Apply(network.Power{Exponent: 2}, x)))
	case math.Mod(p, 2) != 0: // one that is visibly not negative, so that its power is defined
		x = n.Apply(network.Add, n.Apply(network.ReLU, x), n.Apply(network.ReLU, n.Apply(network.Neg, x)))
	}
	return n.Apply(network.Power{Exponent: 1 / p}, sum(n.Apply(network.Power{Exponent: p}, x)))
}

// IsNaN is true where x is undefined. No proof covers such inputs, so this matters only to an evaluation.
func (n *Node) IsNaN(x *Tensor) *Tensor {
	if x.IsConstant {
		return n.foldStep(Bool, x, func(v float64) float64 { return Truth(math.IsNaN(v)) })
	}
	bounded := n.Apply(network.Tanh, x)
	return n.Not(n.Compare(network.Less, bounded, Scalar(x.Type, 2)))
}

// IsInfinite is true where x has overflowed with the given sign. It too matters only to an evaluation.
func (n *Node) IsInfinite(x *Tensor, sign float64) *Tensor {
	overflowed := n.IsNaN(n.WithScalar(network.Mul, x, 0))
	return n.Compare(network.And, overflowed, n.Compare(network.Greater, n.Scale(x, sign), Scalar(x.Type, 0)))
}

// Eye returns a matrix with ones on one diagonal.
func (n *Node) Eye(typ Type, rows, cols, diagonal int) *Tensor {
	ones := n.Expand(Scalar(typ, 1), network.Shape{rows, cols})
	return n.Triangle(n.Triangle(ones, diagonal, true), diagonal, false)
}

// ZerosWherePositive returns zeros that are undefined where x is negative.
func (n *Node) ZerosWherePositive(x *Tensor) *Tensor {
	return n.WithScalar(network.Mul, n.Apply(network.Sqrt, x), 0)
}
