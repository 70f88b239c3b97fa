package graph

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// A lowerer lowers one layer, in real arithmetic or as it runs in float32.
type lowerer func(layer *network.Layer, args []vector, shapes []network.Shape) vector

// lpNorm lowers a normalisation as its steps. It jumps where a norm is zero, so no line bounds it
// there, and the division keeps such a region from being proved.
func (l *lowering) lpNorm(op network.LpNorm, layer *network.Layer, x vector, lower lowerer) vector {
	if layer.Shape.Size() == 0 {
		return constant(nil)
	}
	whole, norms := layer.Shape, slices.Clone(layer.Shape)
	norms[op.Axis] = 1
	step := func(op network.Op, out network.Shape, args []vector, shapes ...network.Shape) vector {
		if l.err != nil {
			return x
		}
		return lower(&network.Layer{Op: op, Shape: out, Type: layer.Type}, args, shapes)
	}
	var terms vector
	if op.P == 1 {
		terms = step(network.Abs, whole, []vector{x}, whole)
	} else {
		terms = step(network.Mul, whole, []vector{x, x}, whole, whole)
	}
	norm := step(network.Reduce{Axes: []int{op.Axis}, KeepDims: true}, norms, []vector{terms}, whole)
	if l.err != nil {
		return x
	}
	// With this bias the graph evaluates to 0 at zero, as the network does, so a search can find a
	// counterexample there. Its radius holds the true bias, and its inverse has a slope within float32.
	nudge := [...]float64{1: 0x1p-60, 2: 0x1p-80}[op.P]
	l.nodes[norm.node].Bias, l.nodes[norm.node].BiasRadius = filled(norm.size, nudge), filled(norm.size, nudge)
	if op.P == 2 {
		norm = step(network.Sqrt, norms, []vector{norm}, norms)
	}
	return step(network.Div, whole, []vector{x, norm}, whole, norms)
}
