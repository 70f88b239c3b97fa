package problem

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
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
			atMost[[2]int32{i, j}] = true
			if atMost[[2]int32{j, i}] && m.types[i] == m.types[j] {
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
			m.columns[i] = int32(len(kept))
			kept = append(kept, t)
		}
	}
	m.types = kept
}

func (m *Model) position(v property.Var) int32 { return int32(m.offsets[v.Tensor]) + v.Index }

// FlatVar returns the variable of Flat that stands for a variable of Query.
func (m *Model) FlatVar(v property.Var) property.Var {
	if v.IsProduct() {
		return property.Y(m.outputs + m.ranks[v.Index])
	}
	if v.IsOperation() {
		return property.Y(m.outputs + len(m.products) + int(v.Index))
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
		n.Terms = slices.Clone(n.Terms)
		n.Args = [2]int{n.Args[0] + 1, n.Args[1] + 1}
		for t := range n.Terms {
			n.Terms[t].From++
		}
	}
	copies := new(linear.Sparse)
	for i, column := range columns {
		copies.AddEntry(i, int(column), 1)
	}
	nodes[1] = graph.Node{Kind: graph.Linear, Name: "input", Size: len(columns), Terms: []graph.Term{{Matrix: copies}}}
	return &graph.Graph{Nodes: nodes}
}

// A flattening rewrites Query over the inputs and outputs of Base.
type flattening struct {
	*Model
	property.Builder
	// sizes has, by the slots of a box, the size of a bound that holds where the current formula stands,
	// or +Inf. Only a query with operations has them.
	sizes []float64
	whole map[property.Var]bool // the variables of Flat that are integers
}

func (m *Model) flatten() (*property.Query, error) {
	f := flattening{Model: m}
	if len(m.Query.Operations()) > 0 {
		f.sizes = slices.Repeat([]float64{math.Inf(1)}, 2*m.Base.Inputs())
		m.nominal = map[property.Formula]property.Formula{}
	}
	ranges, err := f.markIntegers()
	if err != nil {
		return nil, err
	}
	root, err := f.pinDefaults(f.rewrite(m.Query.Root()))
	if err != nil {
		return nil, err
	}
	return f.Build(property.Flat(m.Base.Inputs(), m.Base.Output().Size), append(ranges, root)...)
}

func (f *flattening) rewrite(formula property.Formula) property.Formula {
	if f.leavesToShape(formula) {
		return property.True
	}
	if formula.IsAtom() {
		return f.rewriteAtom(formula)
	}
	parts := slices.Clone(f.Query.Parts(formula))
	if formula.Kind() == property.And && f.sizes != nil {
		parts = f.Query.Conjuncts(nil, formula)
		defer f.restoreSizes(f.noteSizes(parts))
	}
	for i := range parts {
		parts[i] = f.rewrite(parts[i])
	}
	if formula.Kind() == property.And {
		return f.And(parts...)
	}
	return f.Or(parts...)
}

// noteSizes takes in the bounds on inputs among some conjuncts, and returns what it replaced.
func (f *flattening) noteSizes(conjuncts []property.Formula) (trail []oldEnd) {
	for _, part := range conjuncts {
		if part.Kind() != property.Bounding || !f.Query.OnInputs(part) {
			continue
		}
		b := *f.Query.Bound(part)
		b.Var = f.FlatVar(b.Var)
		slot := slotOf(&b)
		trail = append(trail, oldEnd{slot, f.sizes[slot]})
		f.sizes[slot] = min(f.sizes[slot], math.Abs(roughly(b.Value)))
	}
	return trail
}

func (f *flattening) restoreSizes(trail []oldEnd) {
	for _, old := range slices.Backward(trail) {
		f.sizes[old.slot] = old.end
	}
}

func (f *flattening) rewriteAtom(atom property.Formula) property.Formula {
	var flat property.Formula
	if atom.Kind() == property.Bounding {
		flat = f.rewriteBound(f.Query.Bound(atom))
	} else {
		a := f.Query.Atom(atom)
		terms := slices.Clone(a.Terms)
		for i := range terms {
			terms[i].Var = f.FlatVar(terms[i].Var)
		}
		if f.isWhole(terms...) {
			flat = f.wholeAtMost(property.Atom{Terms: terms, Limit: a.Limit, Strict: a.Strict})
		} else {
			flat = f.Compare(property.Expr{Terms: terms}, a.Relation(), a.Limit.Expr())
		}
		if flat == property.False {
			f.cancelled = append(f.cancelled, atom)
		}
	}
	if f.sizes != nil && !f.Query.OnInputs(atom) {
		if implied, ok := f.implied(f.Query.Atom(atom)); ok {
			return f.And(flat, implied)
		}
	}
	return flat
}

// rewriteBound closes a bound on an integer, or a strict one on a float32, at the next value of that type.
func (f *flattening) rewriteBound(b *property.Bound) property.Formula {
	v := f.FlatVar(b.Var)
	if f.whole[v] {
		sign := property.Int(1)
		if !b.Upper {
			sign = sign.Neg()
		}
		terms := []property.Term{{Coefficient: sign, Var: v}}
		return f.wholeAtMost(property.Atom{Terms: terms, Limit: b.Value.Mul(sign), Strict: b.Strict})
	}
	if !f.rounded || !b.Strict || !(math.Abs(b.Edge()) < math.MaxFloat32) {
		return f.Bound(v, b.Relation(), b.Value)
	}
	if b.Upper {
		return f.Bound(v, property.AtMost, property.Float(-ceilFloat32(-b.Edge())))
	}
	return f.Bound(v, property.AtLeast, property.Float(ceilFloat32(b.Edge())))
}
