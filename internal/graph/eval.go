package graph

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
				for e := range t.entries(n.Size) {
					y[e.row] += e.weight * values[t.From][e.col]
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

// An entry is a weight of a term.
type entry struct {
	row, col int
	weight   float64
}

// entries yields the weights of a term of a node of the given size.
func (t Term) entries(size int) func(yield func(entry) bool) {
	return func(yield func(entry) bool) {
		for i := 0; i < size && t.Matrix == nil; i++ {
			e := entry{i, i, 1}
			if t.Scale != nil {
				e.weight = t.Scale[i]
			}
			if !yield(e) {
				return
			}
		}
		for b := 0; t.Matrix != nil && b < len(t.Matrix.Blocks); b++ {
			rows, cols, w := t.Matrix.Block(t.Matrix.Blocks[b])
			for r, row := range rows {
				for c, col := range cols {
					if !yield(entry{int(row), int(col), w[r*len(cols)+c]}) {
						return
					}
				}
			}
		}
	}
}
