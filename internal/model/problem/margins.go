package problem

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/property"
)

// margins are the distinct atoms of a region, in order of handle.
type margins struct {
	rows   []property.Formula
	shared bool // by several regions, so that the graph is worth keeping
	kept   memory.Once[*graph.Graph]
}

func shareMargins(regions []region) {
	byRows := map[uint64]*margins{}
	for i := range regions {
		var rows []property.Formula
		for _, b := range regions[i].branches {
			rows = append(rows, b.rows...)
		}
		rows = distinct(rows)
		key := fingerprint(rows)
		if m := byRows[key]; m != nil && slices.Equal(m.rows, rows) {
			m.shared = true
		} else {
			byRows[key] = &margins{rows: rows}
		}
		regions[i].margins = byRows[key]
	}
}

func (m *margins) positions(atoms []property.Formula) []int {
	rows := make([]int, len(atoms))
	for i, f := range atoms {
		rows[i], _ = slices.BinarySearch(m.rows, f)
	}
	return rows
}

func (m *margins) graph(model *Model) *graph.Graph {
	if !m.shared {
		return model.withMargins(m.rows)
	}
	return m.kept.Get(func() *graph.Graph { return model.withMargins(m.rows) })
}

// withMargins returns Base followed by each atom's sum of terms less its limit.
func (m *Model) withMargins(rows []property.Formula) *graph.Graph {
	margins := make([]property.Expr, len(rows))
	outputs := len(m.Base.Nodes) - 1
	for row, f := range rows {
		a := m.Flat.Atom(f)
		margins[row] = property.Expr{Terms: a.Terms, Constant: a.Limit.Neg()}
	}
	n := linearNode("margins", margins, outputs, func(v property.Var) graph.Neuron { return place(v, int32(outputs)) })
	return &graph.Graph{Nodes: slices.Concat(m.Base.Nodes, []graph.Node{n})}
}
