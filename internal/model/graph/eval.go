package graph

import "iter"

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
				for r := range t.rows(n.Size) {
					for c, w := range r.weights {
						y[r.index] += w * values[t.From][r.cols[c]]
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

// A row holds the weights that a term gives to one entry of its node.
type row struct {
	index   int32
	cols    []int32
	weights []float64
}

// rows yields those of a term of a node of the given size. Each is valid only until the next.
func (t Term) rows(size int) iter.Seq[row] {
	return func(yield func(row) bool) {
		diagonal := row{cols: []int32{0}, weights: []float64{1}}
		for i := int32(0); int(i) < size && t.Matrix == nil; i++ {
			if diagonal.index, diagonal.cols[0] = i, i; t.Scale != nil {
				diagonal.weights[0] = t.Scale[i]
			}
			if !yield(diagonal) {
				return
			}
		}
		for b := 0; t.Matrix != nil && b < len(t.Matrix.Blocks); b++ {
			rows, cols, w := t.Matrix.Block(t.Matrix.Blocks[b])
			for r, index := range rows {
				if !yield(row{index, cols, w[r*len(cols):][:len(cols)]}) {
					return
				}
			}
		}
	}
}
