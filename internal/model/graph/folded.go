package graph

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// This file lowers the constants that a reader computed from others, with the radii that hold their
// values in real arithmetic.

// folded returns a tensor as a constant vector.
func folded(t network.Tensor) vector {
	v := constant(t.Float64s())
	v.radius = t.Radius
	return v
}

// tensor is the inverse of folded, less the shape.
func (v vector) tensor() network.Tensor {
	return network.Tensor{Shape: network.Shape{v.size}, F64: v.data, Radius: v.radius}
}

// checkFolded fails if a layer's constants have radii that it cannot carry.
func (l *lowering) checkFolded(layer *network.Layer) bool {
	_, isNorm := layer.Op.(network.BatchNorm)
	for _, t := range layer.Tensors() {
		if isNorm && t.Radius != nil || slices.ContainsFunc(t.Radius, func(r float64) bool { return !(r < 1/tiny) }) {
			l.fail(0, "a constant of it is computed from others, with a rounding error that has no bound here; "+
				"fold the model's constants before saving it")
		}
	}
	return l.err == nil
}

// widestShare limits the relative radius that all of a node's weights get for the sake of a few.
const widestShare = 0x1p-20

// leastShare stands for any that is smaller, and may have underflowed.
const leastShare = 0x1p-60

// weighted emits the linear node that build makes of weights w, and lets them move by their radii.
func (l *lowering) weighted(w network.Tensor, build func(w network.Tensor) vector) vector {
	y := build(w)
	if w.Radius == nil || l.err != nil {
		return y
	}
	// A weight that is mostly error, after a cancellation, gets two more that cancel up to that error.
	relative, pair := 0.0, [2][]float64{}
	for i, r := range w.Radius {
		share := r / math.Abs(w.At(i)) * (1 + roundingRadius)
		if r == 0 {
			continue
		}
		relative = max(relative, min(share, widestShare), leastShare)
		if share > widestShare {
			if pair[0] == nil {
				pair = [2][]float64{make([]float64, w.Len()), make([]float64, w.Len())}
			}
			pair[0][i], pair[1][i] = r/widestShare/2, -r/widestShare/2
		}
	}
	for i := 0; i < 2 && pair[0] != nil; i++ {
		if more := build(network.Tensor{Shape: w.Shape, F64: pair[i]}); l.err == nil {
			l.nodes[y.node].Terms = append(l.nodes[y.node].Terms, l.nodes[more.node].Terms...)
			l.nodes = l.nodes[:more.node]
		}
	}
	l.nodes[y.node].Radius = relative
	return y
}

// biased gives y, which has just been emitted, a bias with each entry repeated inner times and the whole outer times.
func (l *lowering) biased(y vector, bias network.Tensor, outer, inner int) vector {
	if n := &l.nodes[y.node]; l.err == nil && bias.Len() > 0 {
		n.Bias = spread(bias.Float64s(), outer, inner)
		if bias.Radius != nil {
			n.BiasRadius = spread(bias.Radius, outer, inner)
		}
	}
	return y
}
