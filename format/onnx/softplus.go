package onnx

import (
	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// PyTorch exports its softplus as Where(z > threshold, x, Softplus(z)/β), with z = x·β. Neither the
// comparison nor the choice can be read alone, so this file takes the two together.

// A threshold is the condition that a tensor exceeds a number.
type threshold struct {
	of    *value
	limit float64
}

// softplusPart returns the result of the node if it is the Greater or the Where of that pattern, and else nil.
func (n *node) softplusPart() *value {
	if n.op != "Greater" && n.op != "Where" || !standard(n.domain) || len(n.attributes) > 0 || len(n.outputs) != 1 {
		return nil
	}
	in := make([]*value, len(n.inputs))
	for i, name := range n.inputs {
		in[i], _ = n.r.lookup(name) // any error recurs when the node is read as usual
		if in[i] == nil {
			return nil
		}
	}
	switch {
	case n.op == "Greater" && len(in) == 2 && !in[0].IsConstant && in[1].IsExact() && !in[1].IsUnknown &&
		in[1].Rank() == 0:
		if limit := in[1].Value.At(0); limit >= build.MinSoftplusThreshold {
			condition := build.Unknown(false)
			n.r.refusals[condition] = "Greater whose input 1 depends on the model's input"
			n.r.thresholds[condition] = &threshold{in[0], limit}
			return condition
		}
	case n.op != "Where" || len(in) != 3 || n.r.thresholds[in[0]] == nil:
	case n.r.thresholds[in[0]].of.IsUnknown: // an earlier node was refused
		return build.Unknown(false)
	case in[1].IsVariable() && in[2].IsVariable():
		if y, condition := in[2], n.r.thresholds[in[0]]; n.r.isSoftplus(y.Layer, condition.of.Layer, in[1].Layer) {
			return n.LinearPast(y, condition.limit)
		}
	}
	return nil
}

// isSoftplus reports whether z is x·β and y is Softplus(z)/β, for some β.
func (r *reader) isSoftplus(y, z, x network.Value) bool {
	y, divisor := r.unscaled(network.Div, y)
	from, factor := z, 1.0
	if z != x {
		from, factor = r.unscaled(network.Mul, z)
	}
	l := r.graph.Layers.Layer(y)
	op, ok := l.Op.(network.Activation)
	return ok && op == network.Softplus && l.Args[0] == z && from == x && factor == divisor
}

// unscaled returns x and c if v is op of x and one exact number c, and otherwise v and 1.
func (r *reader) unscaled(op network.Binary, v network.Value) (network.Value, float64) {
	l := r.graph.Layers.Layer(v)
	if own, ok := l.Op.(network.Binary); ok && own == op {
		if c, ok := r.graph.Layers.Layer(l.Args[1]).Op.(network.Constant); ok && len(c.Value.Shape) == 0 &&
			c.Value.Radius == nil {
			return l.Args[0], c.Value.At(0)
		}
	}
	return v, 1
}
