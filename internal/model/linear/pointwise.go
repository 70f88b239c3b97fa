package linear

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/network"
)

// IsPointwise reports whether m is a convolution that mixes all channels of each position, and nothing else.
func IsPointwise(m Map) bool {
	c, ok := m.(*Conv)
	if !ok || len(c.slots) != 1 || c.op.Groups != 1 || c.op.Transposed || !slices.Equal(c.in[2:], c.out[2:]) {
		return false
	}
	moves := func(p position) bool { return p.in != p.out }
	return len(c.positions) == c.outArea && !slices.ContainsFunc(c.positions, moves)
}

// Compose returns outer·inner, or nil unless they are pointwise and meet in one shape. Each weight is a sum of
// [LongestSum](outer) rounded products.
func Compose(outer, inner Map) Map {
	if !IsPointwise(outer) || !IsPointwise(inner) {
		return nil
	}
	a, b := outer.(*Conv), inner.(*Conv)
	if !slices.Equal(a.in, b.out) {
		return nil
	}
	weights := make([]float64, a.outputs*b.inputs)
	for o := range a.outputs {
		for i, w := range a.weights[o*a.inputs:][:a.inputs] {
			kernel.Active[float64]().Axpy(weights[o*b.inputs:][:b.inputs], b.weights[i*b.inputs:], w)
		}
	}
	op, shape := b.op, slices.Clone(b.op.Weight.Shape)
	shape[0] = a.outputs
	op.Weight = network.NewTensor(network.Float64, shape, weights)
	return NewConv(op, b.in, a.out)
}
