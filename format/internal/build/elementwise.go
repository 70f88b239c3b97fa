package build

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// WithScalar applies op to x and a number, which is rounded to the type of x.
func (n *Node) WithScalar(op network.Binary, x *Tensor, k float64) *Tensor {
	return n.Apply(op, x, Scalar(x.Type, k))
}

// Scale multiplies x by a number, unless that is 1.
func (n *Node) Scale(x *Tensor, factor float64) *Tensor {
	if factor == 1 {
		return x
	}
	return n.WithScalar(network.Mul, x, factor)
}

// Clamp keeps x between two tensors, either of which may be nil.
func (n *Node) Clamp(x, low, high *Tensor) *Tensor {
	if low != nil {
		x = n.Apply(network.Max, x, low)
	}
	if high != nil {
		x = n.Apply(network.Min, x, high)
	}
	return x
}

// Celu is alpha·elu(x/alpha). For an alpha that is not positive, runtimes compute something else.
func (n *Node) Celu(x *Tensor, alpha float64) *Tensor {
	if !(alpha > 0) {
		return n.Refuse("Celu with an alpha that is not positive")
	}
	k := Scalar(x.Type, alpha)
	return n.Apply(network.Mul, n.Apply(network.Elu{Alpha: 1}, n.Apply(network.Div, x, k)), k)
}

// Mish is x·tanh(softplus(x)).
func (n *Node) Mish(x *Tensor) *Tensor {
	return n.Apply(network.Mul, x, n.Apply(network.Tanh, n.Apply(network.Softplus, x)))
}

// Softsign is x/(|x| + 1).
func (n *Node) Softsign(x *Tensor) *Tensor {
	return n.Apply(network.Div, x, n.WithScalar(network.Add, n.Apply(network.Abs, x), 1))
}

// MinSoftplusThreshold is the least threshold that [Node.LinearPast] takes.
const MinSoftplusThreshold = 20

// LinearPast turns y = softplus(z) into PyTorch's softplus, which is z itself past a threshold. It
// multiplies by 1, with a radius that holds the ratio of the two.
func (n *Node) LinearPast(y *Tensor, threshold float64) *Tensor {
	n.Require(threshold >= MinSoftplusThreshold,
		"a threshold below %d is not supported, because the function then jumps", MinSoftplusThreshold)
	factor := Scalar(y.Type, 1)
	factor.Value.Radius = []float64{math.Exp(-min(threshold, 100)) / (MinSoftplusThreshold - 1)}
	return n.Apply(network.Mul, y, factor)
}

// Pow raises x to a constant. Unless x is constant too, the exponents must all be one number.
func (n *Node) Pow(x, exponent *Tensor) *Tensor {
	exponents := exponent.Value.Float64s()
	several := len(exponents) == 0 || slices.Min(exponents) != slices.Max(exponents)
	switch {
	case x.IsConstant && !x.Type.IsFloat():
		return n.steps(x.Type, x, exponent, func(x, y float64) float64 { return math.Trunc(math.Pow(x, y)) })
	case x.IsConstant && several:
		return n.powers(x, exponent)
	case !x.Type.IsFloat():
		return n.Refuse("Pow of integers that depend on the model's input")
	case several:
		return n.Refuse("Pow with several different exponents")
	}
	shape := n.Broadcast(x.Shape, exponent.Shape)
	y := n.Apply(network.Power{Exponent: exponents[0]}, x)
	if slices.Equal(shape, x.Shape) {
		return y
	}
	return n.Expand(y, shape)
}

// powers folds floating-point constants entry by entry.
func (n *Node) powers(x, exponent *Tensor) *Tensor {
	shape := n.Broadcast(x.Shape, exponent.Shape)
	if !n.Reserve(shape) {
		return Unknown(true)
	}
	data, radius := make([]float64, shape.Size()), make([]float64, shape.Size())
	bases := index.Expand(x.Shape, shape)
	for i, p := range index.Stretch(exponent.Value.Float64s(), exponent.Shape, shape) {
		base := network.Tensor{F64: []float64{x.Value.At(int(bases[i]))}}
		if x.Value.Radius != nil {
			base.Radius = x.Value.Radius[bases[i]:][:1]
		}
		y, err := network.Apply(network.Power{Exponent: p}, x.Type.Element(), base)
		if err != nil {
			return n.Fail("%w", err)
		}
		data[i] = y.At(0)
		copy(radius[i:], y.Radius)
	}
	y := ConstantOf(x.Type, shape, data...)
	y.Value.Radius = radius
	return y
}
