package graph

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// binary lowers an operator on vectors of equal size.
func (l *lowering) binary(op network.Binary, a, b vector) vector {
	if a.isConstant() && b.isConstant() {
		a = l.variable(a)
	}
	switch op {
	case network.Add:
		return l.combine(1, a, 1, b)
	case network.Sub:
		return l.combine(1, a, -1, b)
	case network.Mul:
		return l.multiply(a, b)
	case network.Div:
		return l.divide(a, b)
	case network.PReLU:
		a = l.variable(a)
		if b.isConstant() && b.radius == nil {
			return l.leaky(a, b.data)
		}
		positive := l.function(relax.ReLU{}, a)
		return l.combine(1, positive, 1, l.multiply(b, l.combine(1, a, -1, positive)))
	}
	return l.extreme(op, a, b)
}

// combine emits p·a + q·b, for factors that scale exactly. At most one vector may be constant.
func (l *lowering) combine(p float64, a vector, q float64, b vector) vector {
	n := Node{Kind: Linear, Size: a.size}
	add := func(factor float64, x vector) {
		switch {
		case x.isConstant():
			n.Bias, n.BiasRadius = memory.Make[float64](x.size), x.radius
			for i, c := range x.data {
				n.Bias[i] = factor * c
			}
		case factor == 1:
			n.Terms = append(n.Terms, Term{From: x.node})
		default:
			n.Terms = append(n.Terms, Term{From: x.node, Scale: filled(x.size, factor)})
		}
	}
	if a.node == b.node {
		add(p+q, a)
	} else {
		add(p, a)
		add(q, b)
	}
	return l.emit(n)
}

func (l *lowering) scaled(x vector, scale []float64, radius float64) vector {
	return l.emit(Node{Kind: Linear, Size: x.size, Terms: []Term{{From: x.node, Scale: scale}}, Radius: radius})
}

func (l *lowering) multiply(a, b vector) vector {
	if a.isConstant() {
		a, b = b, a
	}
	if !b.isConstant() {
		return l.times(a, b)
	}
	return l.weighted(b.tensor(), func(w network.Tensor) vector { return l.scaled(a, w.F64, 0) })
}

// divide emits a/b for a constant b.
func (l *lowering) divide(a, b vector) vector {
	scale, exact := make([]float64, b.size), true
	for i, c := range b.data {
		q, ok := quotient(1, c)
		if !inRange(q) || b.radius != nil && b.radius[i] > math.Abs(c)/2 {
			return l.fail(a.size, "it divides by %v", c)
		}
		scale[i], exact = q, exact && ok
	}
	if b.radius != nil {
		inverse, _ := network.Apply(network.Reciprocal, network.Float64, b.tensor()) // it takes any shape
		return l.multiply(a, folded(inverse))
	}
	return l.scaled(a, scale, radiusUnless(exact))
}

// direction is 1 for a maximum and -1 for a minimum.
func direction(op network.Binary) float64 {
	if op == network.Min {
		return -1
	}
	return 1
}

// extreme emits max(a, b) = b + relu(a - b) or min(a, b) = b - relu(b - a).
func (l *lowering) extreme(op network.Binary, a, b vector) vector {
	if a.isConstant() {
		a, b = b, a
	}
	// With a constant as b, the result is visibly on its side of it. But a huge one, which stands
	// for no limit, would swamp the other operand.
	const huge = 1 << 16
	if slices.ContainsFunc(b.data, func(c float64) bool { return math.Abs(c) > huge }) {
		a, b = b, a
	}
	sign := direction(op)
	return l.combine(1, b, sign, l.function(relax.ReLU{}, l.combine(sign, a, -sign, b)))
}

func (l *lowering) batchNorm(op network.BatchNorm, x vector, shape network.Shape) vector {
	outer, channels, inner := shape.Around(1)
	scale := make([]float64, channels)
	bias := make([]float64, channels)
	slack := make([]float64, channels)
	exactScales := true
	for c := range channels {
		variance, exactSum := sum(op.Variance.At(c), op.Epsilon)
		root := math.Sqrt(variance)
		s, exactQuotient := quotient(op.Scale.At(c), root)
		shift := float64(op.Mean.At(c) * s)
		b, exactBias := sum(op.Bias.At(c), -shift)
		if op.Scale.At(c) != 0 && !inRange(s) || b-b != 0 {
			return l.fail(x.size, "the statistics of channel %d are beyond the range of float64", c)
		}
		exact := exactSum && isProduct(root, root, variance) && exactQuotient
		if !exact || !exactBias || !isProduct(op.Mean.At(c), s, shift) {
			slack[c] = roundingRadius*math.Abs(shift) + roundingRadius*math.Abs(b) + roundoff.Tiny
		}
		scale[c] = s
		bias[c] = b
		exactScales = exactScales && exact
	}
	y := l.scaled(x, spread(scale, outer, inner), radiusUnless(exactScales))
	l.nodes[y.node].Bias = spread(bias, outer, inner)
	if slices.Max(slack) > 0 {
		l.nodes[y.node].BiasRadius = spread(slack, outer, inner)
	}
	return y
}
