package graph

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Floors returns a lower bound on each entry of a node, given those of the inputs. It follows signs
// alone, so no rounding blurs it: a sum of squares gets exactly 0, and a variance its epsilon. It is
// −Inf where that tells nothing, and it holds wherever the node is defined.
func (g *Graph) Floors(node int, inputs []float64) []float64 {
	return (&floors{g, map[int][]float64{0: inputs}}).of(node)
}

type floors struct {
	g     *Graph
	known map[int][]float64
}

func (f *floors) of(node int) []float64 {
	if f.known[node] == nil {
		n := &f.g.Nodes[node]
		f.known[node] = f.compute(n)
		for i := 0; n.Known != nil && i < n.Size; i++ {
			f.known[node][i] = max(f.known[node][i], n.knownLo(i))
		}
	}
	return f.known[node]
}

func (f *floors) compute(n *Node) []float64 {
	switch n.Kind {
	case Linear:
		return f.linear(n)
	case Function:
		lo, _ := n.Func.Range(-math.MaxFloat64, math.MaxFloat64)
		if p, ok := n.Func.(relax.Power); ok && math.Abs(math.Mod(p.Exponent, 2)) != 1 {
			lo = 0
		}
		return filled(n.Size, lo)
	}
	out, other := slices.Clone(f.of(n.Args[0])), f.of(n.Args[1])
	for i, lo := range out {
		out[i] = 0
		if !(lo >= 0 && other[i] >= 0) {
			out[i] = math.Inf(-1)
		}
	}
	return out
}

// linear bounds a sum by its bias, wherever no term can be negative.
func (f *floors) linear(n *Node) []float64 {
	out := make([]float64, n.Size)
	copy(out, n.Bias)
	for i, radius := range n.BiasRadius {
		if radius > 0 {
			out[i] = math.Nextafter(out[i]-radius, math.Inf(-1))
		}
	}
	for _, t := range n.Terms {
		from := f.of(t.From)
		for r := range t.Rows(n.Size) {
			out[r.Index] = rowFloor(r, out[r.Index], from, n.Radius)
		}
	}
	return out
}

// rowFloor adds a row to a lower bound, given those of its operands and the relative radius of its weights.
func rowFloor(r linear.Row, sum float64, operands []float64, radius float64) float64 {
	for c, w := range r.Weights {
		if lo := operands[r.Cols[c]]; w < 0 || w > 0 && !(lo >= 0 && radius < 1) {
			return math.Inf(-1)
		} else if w > 0 && sum >= 0 {
			total := min(sum+w*lo, math.MaxFloat64) // an overflow is no lower bound
			sum = max(sum, total*(1-radius-roundingRadius)-roundoff.Tiny)
		}
	}
	return sum
}
