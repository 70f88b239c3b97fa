package graph

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A StepReader is a step function of exactly Sign·x + Shift, for one input x.
type StepReader struct {
	Func        relax.Stepped
	Sign, Shift float64
}

// A copied is a neuron that equals sign·x + shift for an input x. The sign is zero for any other neuron.
type copied struct {
	input       int32
	sign, shift float64
}

// StepReaders returns, for each input that reaches the output only through such functions, all of them. The graph
// is then constant in that input wherever they all are.
func (g *Graph) StepReaders() map[int][]StepReader {
	isStep := func(n Node) bool {
		_, ok := n.Func.(relax.Stepped)
		return ok
	}
	if !slices.ContainsFunc(g.Nodes, isStep) {
		return nil
	}
	t := tracing{g: g, copies: make([][]copied, len(g.Nodes)), escapes: make([]bool, g.Inputs())}
	for i := range g.Inputs() {
		t.copies[0] = append(t.copies[0], copied{input: int32(i), sign: 1})
	}
	readers := map[int][]StepReader{}
	for k := 1; k < len(g.Nodes); k++ {
		switch n := &g.Nodes[k]; {
		case n.Kind == Linear:
			t.copies[k] = t.linear(n)
		case isStep(*n):
			for _, c := range t.copies[n.Args[0]] {
				if c.sign != 0 {
					readers[int(c.input)] = append(readers[int(c.input)], StepReader{n.Func.(relax.Stepped), c.sign, c.shift})
				}
			}
		default:
			for _, from := range n.Reads() {
				t.escape(t.copies[from]...)
			}
		}
	}
	t.escape(t.copies[len(g.Nodes)-1]...)
	for i, escapes := range t.escapes {
		if escapes {
			delete(readers, i)
		}
	}
	return readers
}

// A tracing follows the inputs through the nodes that only copy them.
type tracing struct {
	g       *Graph
	copies  [][]copied // of each node; nil if it has none
	escapes []bool     // the input is read in some other way
}

func (t *tracing) escape(copies ...copied) {
	for _, c := range copies {
		if c.sign != 0 {
			t.escapes[c.input] = true
		}
	}
}

// linear returns the entries of n that copy an input, or nil for none.
func (t *tracing) linear(n *Node) []copied {
	if !slices.ContainsFunc(n.Terms, func(term Term) bool { return t.copies[term.From] != nil }) {
		return nil
	}
	copies, weights := make([]copied, n.Size), make([]int, n.Size)
	for _, term := range n.Terms {
		t.weights(term, n.Size, func(row int, from copied, w float64) {
			weights[row]++
			if weights[row] > 1 || math.Abs(w) != 1 {
				t.escape(copies[row], from)
			}
			copies[row] = copied{from.input, w * from.sign, w * from.shift}
		})
	}
	kept := false
	for row := range copies {
		c := &copies[row]
		rounded := n.Radius != 0 || n.BiasRadius != nil && n.BiasRadius[row] != 0
		if rounded || n.Bias != nil && n.Bias[row] != 0 && c.shift != 0 {
			t.escape(*c)
		} else if n.Bias != nil {
			c.shift += n.Bias[row]
		}
		kept = kept || c.sign != 0 && !t.escapes[c.input]
	}
	if !kept {
		return nil
	}
	return copies
}

// weights visits those of a term that are not zero, with what each reads.
func (t *tracing) weights(term Term, size int, visit func(row int, from copied, w float64)) {
	each := func(row, column int, w float64) {
		var from copied
		if t.copies[term.From] != nil {
			from = t.copies[term.From][column]
		}
		if w != 0 {
			visit(row, from, w)
		}
	}
	switch {
	case term.Matrix != nil:
		for r := range linear.Rows(term.Matrix) {
			for c, column := range r.Cols {
				each(int(r.Index), int(column), r.Weights[c])
			}
		}
	case term.Scale != nil:
		for row, w := range term.Scale {
			each(row, row, w)
		}
	default:
		for row := range size {
			each(row, row, 1)
		}
	}
}
