package problem

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/matrix"
	"github.com/lodestar-verifier/lodestar/property"
)

// joinEqualInputs gives one column to inputs that are always equal, as in a query for equivalence.
// The region then has volume, which splitting and attacks both need.
func (m *Model) joinEqualInputs() {
	leader := make([]int32, len(m.types)) // a forest in which each parent has the lower index
	for i := range leader {
		leader[i] = int32(i)
	}
	find := func(i int32) int32 {
		for ; leader[i] != i; i = leader[i] {
			leader[i] = leader[leader[i]]
		}
		return i
	}
	atMost := map[[2]int32]bool{}
	for _, f := range m.Query.Conjuncts(nil, m.Query.Root()) {
		if a, b, ok := m.Query.Compared(f); ok && m.Query.OnInputs(f) {
			i, j := m.position(a), m.position(b)
			if atMost[[2]int32{i, j}] = true; atMost[[2]int32{j, i}] && m.types[i] == m.types[j] {
				i, j = find(i), find(j)
				leader[max(i, j)] = min(i, j)
			}
		}
	}
	m.columns = make([]int32, len(leader))
	kept := m.types[:0]
	for i, t := range m.types {
		if first := find(int32(i)); int(first) < i {
			m.columns[i] = m.columns[first]
		} else {
			m.columns[i], kept = int32(len(kept)), append(kept, t)
		}
	}
	m.types = kept
}

func (m *Model) position(v property.Var) int32 { return int32(m.offsets[v.Tensor]) + v.Index }

// FlatVar returns the variable of Flat that stands for a variable of Query.
func (m *Model) FlatVar(v property.Var) property.Var {
	if v.IsProduct() {
		return property.Y(m.outputs + int(v.Index))
	}
	if m.Query.IsInput(v) {
		return property.X(int(m.columns[m.position(v)]))
	}
	return property.Y(int(m.position(v)))
}

// withColumns returns g behind a new input of the given size, whose entry columns[i] feeds g's input i.
func withColumns(g *graph.Graph, columns []int32, size int) *graph.Graph {
	nodes := append([]graph.Node{{Kind: graph.Input, Name: "input", Size: size}}, g.Nodes...)
	for i := range nodes[1:] {
		n := &nodes[i+1]
		n.Terms, n.Args = slices.Clone(n.Terms), [2]int{n.Args[0] + 1, n.Args[1] + 1}
		for t := range n.Terms {
			n.Terms[t].From++
		}
	}
	copies := &matrix.Matrix{}
	for i, column := range columns {
		copies.AddBlock([]int32{int32(i)}, []int32{column}, []float64{1})
	}
	nodes[1] = graph.Node{Kind: graph.Linear, Name: "input", Size: len(columns), Terms: []graph.Term{{Matrix: copies}}}
	return &graph.Graph{Nodes: nodes}
}

// flatten rewrites Query over the inputs and outputs of Base.
func (m *Model) flatten() (*property.Query, error) {
	var b property.Builder
	var rewrite func(f property.Formula) property.Formula
	rewrite = func(f property.Formula) property.Formula {
		switch f.Kind() {
		case property.Bounding:
			bound := m.Query.Bound(f)
			return b.Bound(m.FlatVar(bound.Var), bound.Relation(), bound.Value)
		case property.Linear:
			a := m.Query.Atom(f)
			terms := slices.Clone(a.Terms)
			for i := range terms {
				terms[i].Var = m.FlatVar(terms[i].Var)
			}
			return b.Compare(property.Expr{Terms: terms}, a.Relation(), a.Limit.Expr())
		}
		parts := slices.Clone(m.Query.Parts(f))
		for i := range parts {
			parts[i] = rewrite(parts[i])
		}
		if f.Kind() == property.And {
			return b.And(parts...)
		}
		return b.Or(parts...)
	}
	return b.Build(property.Flat(m.Base.Inputs(), m.Base.Output().Size), rewrite(m.Query.Root()))
}
