package problem

import (
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/graph"
	"github.com/lodestar-verifier/lodestar/internal/matrix"
	"github.com/lodestar-verifier/lodestar/property"
)

// margins are the distinct atoms of a region, in order of handle.
type margins struct {
	rows   []property.Formula
	shared bool // by several regions, so that the graph is worth keeping
	once   sync.Once
	kept   *graph.Graph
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
	m.once.Do(func() { m.kept = model.withMargins(m.rows) })
	return m.kept
}

// withMargins returns Base followed by each atom's sum of terms less its limit.
func (m *Model) withMargins(rows []property.Formula) *graph.Graph {
	n := graph.Node{Kind: graph.Linear, Name: "margins", Size: len(rows), Bias: make([]float64, len(rows))}
	var maps [2]matrix.Matrix // of the inputs and of the outputs
	for row, f := range rows {
		a := m.Flat.Atom(f)
		var cols [2][]int32
		var weights [2][]float64
		for _, t := range a.Terms {
			w, above := t.Coefficient.Enclose()
			if w != above {
				n.Radius = 0x1p-52
			}
			cols[t.Var.Tensor], weights[t.Var.Tensor] = append(cols[t.Var.Tensor], t.Var.Index), append(weights[t.Var.Tensor], w)
		}
		for side := range maps {
			maps[side].AddBlock([]int32{int32(row)}, cols[side], weights[side])
		}
		bias, above := a.Limit.Neg().Enclose()
		if n.Bias[row] = bias; bias != above {
			if n.BiasRadius == nil {
				n.BiasRadius = make([]float64, len(rows))
			}
			n.BiasRadius[row] = above - bias
		}
	}
	n.Terms = []graph.Term{{From: len(m.Base.Nodes) - 1, Matrix: &maps[1]}}
	if len(maps[0].Blocks) > 0 {
		n.Terms = append(n.Terms, graph.Term{From: 0, Matrix: &maps[0]})
	}
	return &graph.Graph{Nodes: slices.Concat(m.Base.Nodes, []graph.Node{n})}
}
