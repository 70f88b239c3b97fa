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
				t.addTo(y, values[t.From])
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

func (t Term) addTo(y, x []float64) {
	if t.Matrix == nil {
		for i, v := range x {
			if t.Scale != nil {
				v *= t.Scale[i]
			}
			y[i] += v
		}
		return
	}
	for _, b := range t.Matrix.Blocks {
		rows, cols, w := t.Matrix.Block(b)
		for r, row := range rows {
			for c, col := range cols {
				y[row] += w[r*len(cols)+c] * x[col]
			}
		}
	}
}
