package graph

import (
	"iter"

	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// Eval returns the output for the input x in plain float64 arithmetic. It is simple, not fast.
func (g *Graph) Eval(x []float64) []float64 { return g.EvalNodes(x)[len(g.Nodes)-1] }

// EvalNodes is like [Graph.Eval], but returns the value of every node.
func (g *Graph) EvalNodes(x []float64) [][]float64 {
	values := make([][]float64, len(g.Nodes))
	for i := range g.Nodes {
		n := &g.Nodes[i]
		y := make([]float64, n.Size)
		switch n.Kind {
		case Input:
			copy(y, x)
		case Linear:
			copy(y, n.Bias)
			for _, t := range n.Terms {
				for r := range t.Rows(n.Size) {
					for c, w := range r.Weights {
						y[r.Index] += w * values[t.From][r.Cols[c]]
					}
				}
			}
		case Function:
			for j, z := range values[n.Args[0]] {
				y[j], _ = n.Func.Eval(z)
			}
		case Product:
			for j, z := range values[n.Args[0]] {
				y[j] = z * values[n.Args[1]][j]
			}
		}
		values[i] = y
	}
	return values
}

// Map returns t as a matrix with so many rows.
func (t Term) Map(size int) linear.Map {
	switch {
	case t.Matrix != nil:
		return t.Matrix
	case t.Scale != nil:
		return linear.ScaleRows(linear.Identity(size), t.Scale, 1)
	}
	return linear.Identity(size)
}

// Rows is [linear.Rows] for a term of a node of the given size.
func (t Term) Rows(size int) iter.Seq[linear.Row] {
	if t.Matrix != nil {
		return linear.Rows(t.Matrix)
	}
	return func(yield func(linear.Row) bool) {
		cols, weights := []int32{0}, []float64{1}
		for i := range int32(size) {
			cols[0] = i
			if t.Scale != nil {
				weights[0] = t.Scale[i]
			}
			if !yield(linear.Row{Index: i, Cols: cols, Weights: weights}) {
				return
			}
		}
	}
}
