package graph

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// The bounds of a region are blurred by rounding, so they leave open on which side of a step an argument lies that
// only touches it: x ≥ 0 on [0, 1], or the comparison of a class with a pinned input. This file finds what is known
// of such arguments exactly.

// Ties is what exact arithmetic tells of the entries of a node on a box.
type Ties struct {
	Lo, Hi []float64 // each is rounded only where it must be, and infinite where nothing is known
	Grains []float64 // each entry is a multiple of its own; zero where none is known
}

// maxTieEntries is the size of a linear map beyond which its sums are unlikely to be exact, and are not tried.
const maxTieEntries = 1 << 16

// A TieFinder finds the ties of the nodes of a graph, as they are asked for.
type TieFinder struct {
	g     *Graph
	known map[int]Ties
}

// Ties returns a finder for a box. An input is a whole number if whole says so.
func (g *Graph) Ties(lo, hi []float64, whole func(input int) bool) *TieFinder {
	inputs := Ties{lo, hi, make([]float64, len(lo))}
	for i := range lo {
		if lo[i] == hi[i] {
			inputs.Grains[i] = commonGrain(lo[i : i+1])
		} else if whole(i) {
			inputs.Grains[i] = 1
		}
	}
	return &TieFinder{g, map[int]Ties{0: inputs}}
}

// Of returns the ties of a node, which the caller must not change.
func (f *TieFinder) Of(node int) Ties {
	t, known := f.known[node]
	if known {
		return t
	}
	n := &f.g.Nodes[node]
	t = Ties{filled(n.Size, math.Inf(-1)), filled(n.Size, math.Inf(1)), make([]float64, n.Size)}
	switch {
	case n.Flushes:
		f.flush(n, t)
	case n.Kind == Linear && n.Radius == 0 && n.entries() <= max(maxTieEntries, 2*n.Size):
		f.sum(n, t)
	case n.Kind == Function:
		f.apply(n, t)
	}
	for i, grain := range t.Grains {
		if grain < finestGrain {
			grain = 0
		}
		t.Grains[i] = max(min(grain, coarsestGrain), n.Grain)
	}
	f.known[node] = t
	return t
}

func (n *Node) entries() (count int) {
	for _, t := range n.Terms {
		if t.Matrix != nil {
			count += t.Matrix.Entries()
		}
	}
	return count
}

// flush serves a node that is its argument, or zero where that is subnormal.
func (f *TieFinder) flush(n *Node, t Ties) {
	x := f.Of(n.Terms[0].From)
	copy(t.Grains, x.Grains)
	for i := range t.Lo {
		t.Lo[i], t.Hi[i] = x.Lo[i], x.Hi[i]
		if t.Lo[i] <= 2*flush && t.Hi[i] >= -2*flush {
			t.Lo[i], t.Hi[i] = min(t.Lo[i], 0), max(t.Hi[i], 0)
		}
	}
}

// apply serves the functions whose range is exact.
func (f *TieFinder) apply(n *Node, t Ties) {
	if _, exact := n.Func.(relax.Piecewise); !exact {
		return
	}
	x := f.Of(n.Args[0])
	for i := range t.Lo {
		fn := n.Func
		t.Grains[i] = x.Grains[i]
		if step, ok := fn.(relax.Stepped); ok {
			fn, t.Grains[i] = step.OnGrain(relax.Grain(x.Grains[i])), 1
		}
		t.Lo[i], t.Hi[i] = fn.Range(x.Lo[i], x.Hi[i])
	}
}

func (f *TieFinder) sum(n *Node, t Ties) {
	for i := range t.Lo {
		t.Lo[i], t.Hi[i] = 0, 0
		t.Grains[i] = coarsestGrain
		if n.Bias != nil {
			t.Lo[i], t.Hi[i] = n.Bias[i], n.Bias[i]
			t.Grains[i] = commonGrain(n.Bias[i : i+1])
		}
		if n.BiasRadius != nil && n.BiasRadius[i] != 0 {
			t.Lo[i], t.Hi[i] = -addUp(-t.Lo[i], 1, n.BiasRadius[i]), addUp(t.Hi[i], 1, n.BiasRadius[i])
			t.Grains[i] = 0
		}
	}
	for _, term := range n.Terms {
		x := f.Of(term.From)
		for r := range term.Rows(n.Size) {
			for k, w := range r.Weights {
				if w == 0 {
					continue
				}
				i := r.Index
				least, most := x.Lo[r.Cols[k]], x.Hi[r.Cols[k]]
				if w < 0 {
					least, most = most, least
				}
				t.Lo[i], t.Hi[i] = -addUp(-t.Lo[i], -w, least), addUp(t.Hi[i], w, most)
				t.Grains[i] = min(t.Grains[i], x.Grains[r.Cols[k]]*commonGrain(r.Weights[k:k+1]))
			}
		}
	}
}

// addUp returns at least total + w·x, and just that if float64 holds it.
func addUp(total, w, x float64) float64 {
	product := float64(w * x)
	if !isProduct(w, x, product) {
		product = math.Nextafter(product, math.Inf(1))
	}
	s, exact := sum(total, product)
	switch {
	case math.IsNaN(s):
		return math.Inf(1)
	case exact:
		return s
	}
	return math.Nextafter(s, math.Inf(1))
}
