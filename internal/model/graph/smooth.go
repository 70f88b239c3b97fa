package graph

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// funcOf returns the function that an activation is, or nil if it takes more than one node.
func funcOf(op network.Activation) relax.Func {
	return map[network.Activation]relax.Func{
		network.ReLU: relax.ReLU{}, network.Sigmoid: relax.Sigmoid{}, network.Tanh: relax.Tanh{},
		network.Exp: relax.Exp{}, network.Log: relax.Log{}, network.Sqrt: relax.Power{Exponent: 0.5},
		network.Sin: relax.Wave{}, network.Cos: relax.Wave{Cosine: true}, network.Erf: relax.Erf{},
		network.Gelu: relax.Gelu{}, network.GeluTanh: relax.GeluTanh{},
		network.Softplus: relax.Softplus{}, network.HardSwish: relax.HardSwish{},
		network.Tan: relax.Tan{}, network.Atan: relax.Atan{}, network.Asin: relax.Asin{}, network.Asinh: relax.Asinh{},
	}[op]
}

// argumentOf returns the x of which y is f(x), if it is.
func (l *lowering) argumentOf(f relax.Func, y vector) (x vector, ok bool) {
	if y.isConstant() || l.nodes[y.node].Func != f {
		return x, false
	}
	return vector{node: l.nodes[y.node].Args[0], size: y.size}, true
}

// reciprocal emits 1/x. That of a square root, as in a normalisation, is one function.
func (l *lowering) reciprocal(x vector) vector {
	if square, ok := l.argumentOf(relax.Power{Exponent: 0.5}, x); ok {
		return l.function(relax.Power{Exponent: -0.5}, square)
	}
	return l.function(relax.Reciprocal{}, x)
}

// times emits a·b for two nodes. Where both are functions of one, so is the product.
func (l *lowering) times(a, b vector) vector {
	if a.node == b.node {
		return l.function(relax.Square{}, a)
	}
	for _, pair := range [][2]vector{{a, b}, {b, a}} {
		if x, ok := l.argumentOf(relax.Sigmoid{}, pair[1]); ok && x.node == pair[0].node {
			return l.function(relax.SiLU{}, x)
		}
	}
	return l.product(a, b)
}

func (l *lowering) power(exponent float64, x vector) vector {
	switch {
	case exponent == 0:
		return l.ignoring(x, 1)
	case exponent == 1:
		return x
	case exponent == 2:
		return l.function(relax.Square{}, x)
	case exponent == -1:
		return l.reciprocal(x)
	case math.Abs(exponent) > relax.MaxExponent:
		return l.fail(x.size, "its exponent %v is beyond the limit of ±%d", exponent, relax.MaxExponent)
	}
	return l.function(relax.Power{Exponent: exponent}, x)
}

// ignoring emits a constant that reads x, which so must still be defined.
func (l *lowering) ignoring(x vector, c float64) vector {
	return l.shifted(l.scaled(x, filled(x.size, 0), 0), c)
}

func (l *lowering) shifted(x vector, by float64) vector {
	return l.combine(1, x, 1, constant(filled(x.size, by)))
}

// elu emits α·elu(x) + (1 − α)·relu(x).
func (l *lowering) elu(op network.Elu, x vector) vector {
	y := l.function(relax.Elu{}, x)
	if op.Alpha == 1 {
		return y
	}
	return l.blend(y, x, filled(x.size, op.Alpha))
}

func (l *lowering) hardSigmoid(op network.HardSigmoid, x vector) vector {
	return l.clip(network.Clip{Min: 0, Max: 1}, l.shifted(l.scaled(x, filled(x.size, op.Alpha), 0), op.Beta))
}
