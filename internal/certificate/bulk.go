package certificate

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// The kinds of step that work on many neurons at once. They have the checker find the bounds for itself. Carry and
// Lift need a graph with no products, and Narrow, Span, Sieve and Thin a [Plain] one.
const (
	// Narrow is a Bound by Rule, as far as that goes, on both sides of Marks, which lie in one node. A mark is Set if
	// the prover's bounds give the lower line z by the rule Lines, and Far if they do by Wary too. The bounds of an
	// unstable ReLU are loosened until they agree.
	Narrow Kind = 40 + iota
	// Widen loosens each side in Claims to its value, if it is tighter. Later passes then take the prover's lines.
	Widen
	// Span narrows every neuron of node Other by interval arithmetic.
	Span
	// Carry narrows every neuron of node Other by the sheet's zonotope.
	Carry
	// Lift sends the zonotope through the function of node Other, which it was carried to, and gives the error of each
	// of Marks a symbol. Terms are slopes, for any function but ReLU. On the inputs it starts a new zonotope.
	Lift
	// Exclude refutes each case that has a margin whose lower bound is positive.
	Exclude
	// Sieve refutes the problems Marks, each by a zonotope that has symbols only for the inputs.
	Sieve
	// Thin rewrites the net of the scope in terms of its inputs and its unstable ReLUs. Marks are pairs, each a ReLU
	// and an earlier one that stands in for it. The second is set if that reads the negative of the first's sum.
	Thin
)

// Plain reports whether g has only sums and ReLUs.
func Plain(g *graph.Graph) bool {
	return !slices.ContainsFunc(g.Nodes, func(n graph.Node) bool {
		return n.Kind == graph.Product || n.Kind == graph.Function && n.Func != (relax.ReLU{})
	})
}

// A Mark is the number of a neuron or a problem, and one bit about it.
type Mark struct {
	Index int
	Set   bool
	Far   bool // a second bit, which only a Narrow has
}

func (c *codec) bulk(s *Step) {
	if s.Kind == Span || s.Kind == Carry || s.Kind == Lift {
		c.count(&s.Other)
	}
	switch s.Kind {
	case Lift:
		c.marks(&s.Marks)
		c.terms(&s.Terms)
	case Narrow:
		c.leanings(&s.Marks)
	case Sieve, Thin:
		c.marks(&s.Marks)
	case Widen:
		c.sides(&s.Claims)
	}
}

// gap codes a number by its distance from the last, together with some bits.
func (c *codec) gap(last int, number *int, bits ...*bool) {
	gap := *number - last
	code := (gap<<1 ^ gap>>63) << len(bits)
	for i, bit := range bits {
		if *bit {
			code |= 1 << i
		}
	}
	c.count(&code)
	if c.in == nil {
		return
	}
	for _, bit := range bits {
		*bit = code&1 == 1
		code >>= 1
	}
	*number = last + (code>>1 ^ -(code & 1))
}

func (c *codec) marks(list *[]Mark) {
	for i, n, last := 0, c.length(len(*list)), 0; i < n && c.err == nil; i++ {
		m := entry(list, i)
		c.gap(last, &m.Index, &m.Set)
		last = m.Index
	}
}

// leanings codes marks with both of their bits.
func (c *codec) leanings(list *[]Mark) {
	for i, n, last := 0, c.length(len(*list)), 0; i < n && c.err == nil; i++ {
		m := entry(list, i)
		c.gap(last, &m.Index, &m.Set, &m.Far)
		last = m.Index
	}
}

// sides codes claims that are all on neurons.
func (c *codec) sides(list *[]Claim) {
	for i, n, last := 0, c.length(len(*list)), 0; i < n && c.err == nil; i++ {
		claim := entry(list, i)
		upper := claim.Side == Upper
		c.gap(last, &claim.Index, &upper)
		if c.in != nil && upper {
			claim.Side = Upper
		} else if c.in != nil {
			claim.Side = Lower
		}
		c.float(&claim.Value, double)
		last = claim.Index
	}
}
