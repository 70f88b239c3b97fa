package forward

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// In a linear bottleneck, as MobileNetV2 has, one pointwise convolution follows another with only sums in between.
// Errors grow several times less through the product of the two than through each in turn. So a node in between
// keeps a trace of where its errors came from.

// A trace splits the errors of a node into a rest, and some maps times the errors of what they read.
type trace struct {
	parts []tracePart
	rest  []float64
}

type tracePart struct {
	m   linear.Map
	err []float64
}

// mostTraced limits the parts of a trace, each of which costs a product in every reader.
const mostTraced = 6

// startTrace returns the trace of node k, but for its own rounding. It returns nil if that would be of no use.
func (p *condensation) startTrace(k int) *trace {
	n, t := &p.g.Nodes[k], new(trace)
	inherits := func(term graph.Term) bool {
		return term.Matrix == nil && term.Scale == nil && p.values[term.From].trace != nil
	}
	traced := func(term graph.Term) bool { return inherits(term) || linear.IsPointwise(term.Matrix) }
	if p.gated[k] || !slices.ContainsFunc(n.Terms, traced) {
		return nil
	}
	t.rest = kernel.Resize(t.rest, n.Size)
	for _, term := range n.Terms {
		switch from := p.values[term.From]; {
		case inherits(term) && len(t.parts)+len(from.trace.parts) <= mostTraced:
			t.parts = append(t.parts, from.trace.parts...)
			kernel.Active[float64]().Axpy(t.rest, from.trace.rest, 1)
		case linear.IsPointwise(term.Matrix):
			t.parts = append(t.parts, tracePart{term.Matrix, slices.Clone(from.err)})
		default:
			p.multiplier.AddAbs(t.rest, term.Map(n.Size), from.err)
		}
	}
	return t
}

// followTrace lowers the errors v.err of node k, which are so far the magnitudes of its weights times those of what
// it reads. It can if the node is the argument of a ReLU, and one pointwise convolution of a node with a trace.
func (p *condensation) followTrace(k int, v *nodeForms) {
	n := &p.g.Nodes[k]
	if !p.gated[k] || len(n.Terms) != 1 || p.values[n.Terms[0].From].trace == nil || n.Terms[0].Matrix == nil {
		return
	}
	m, t := n.Terms[0].Matrix, p.values[n.Terms[0].From].trace
	traced, roundings := p.zeros(n.Size), 2*linear.LongestSum(m)+8
	defer p.recycle(traced)
	for _, part := range t.parts {
		both := linear.Compose(m, part.m)
		if both == nil {
			return
		}
		p.multiplier.AddAbs(traced, both, part.err)
		roundings += linear.LongestSum(both)
	}
	p.multiplier.AddAbs(traced, m, t.rest)
	// The product's weights are off by a share of the magnitudes of its factors.
	share := float64(roundings)*roundoff.Ops1 + 2*n.Radius
	for i, untraced := range v.err {
		v.err[i] = min(untraced, traced[i]+share*untraced)
	}
}
