package onnx

import (
	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// PyTorch exports its softplus as Where(z > threshold, x, Softplus(z)/β), with z = x·β. The jump is far
// too small to matter, so this file reads the whole as one smooth function.

// A threshold is the condition that a tensor exceeds a number.
type threshold struct {
	of    *value
	limit float64
}

// greater also remembers a comparison that may belong to that pattern.
func greater(n *node) *value {
	z, limit := n.in[0], n.in[1]
	condition := n.Compare(network.Greater, z, limit)
	if z.IsVariable() && limit.IsExact() && limit.Rank() == 0 && limit.Value.At(0) >= build.MinSoftplusThreshold {
		n.r.thresholds[condition] = &threshold{z, limit.Value.At(0)}
	}
	return condition
}

func where(n *node) *value {
	condition := n.r.thresholds[n.in[0]]
	x, y := n.in[1], n.in[2]
	if condition != nil && x.IsVariable() && y.IsVariable() && n.r.isSoftplus(y.Layer, condition.of.Layer, x.Layer) {
		return n.LinearPast(y, condition.limit)
	}
	if n.r.nanTests[n.in[0]] == y && x.IsExact() && x.Shape.Size() == 1 && x.Rank() <= y.Rank() && x.Value.At(0) == 0 {
		if safe, ok := n.SafeSoftmax(y); ok { // PyTorch exports its own as Where(IsNaN(p), 0, p)
			return safe
		}
	}
	return n.Where(n.in[0], x, y)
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
