package proof

import (
	"math"
	"slices"
	"sort"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A net is a faithful graph in which every node is a layer: z = Σ terms + bias, then perhaps a function. A node
// of products is several layers.
type net struct {
	layers  []layer
	last    []int // the layer that has the result of each node
	plain   bool  // it has only sums and ReLUs, so that its layers are the nodes
	size    int
	longest int // of the sums that make a coefficient

	ascending []int32   // 0, 1, 2, ..., for the widest layer
	ones      []float64 // as many
	earlier   *net      // with which it may share terms, while it is being made
}

type layer struct {
	node             *graph.Node
	start, size      int
	function         function   // nil for none
	relu             bool       // it is that function
	slot             int        // how many neurons with a function come before
	factors          *[2]factor // of the products whose u, v or w it is
	plainBelow       bool       // its z depends on no function but ReLU
	read             bool       // by the margins, however indirectly
	terms            []term
	bias, biasRadius []float64 // nil for zero
	radius           float64   // of each weight, as a share of it
	// relative bounds the error of each product with a weight: the weight's own radius, and the rounding
	// of the longest sum that the product joins in a backward pass.
	relative float64
	readers  []reader
}

// A reader names a term that reads a layer.
type reader struct{ layer, term int }

// A term is a graph.Term whose Scale is set unless its Matrix is.
type term struct {
	graph.Term
	blocks  *linear.Sparse // Matrix, written out
	blockOf []int32        // 1 + the block that holds each row of Matrix, or 0
	place   []int32        // of each row in its block; for a diagonal, 0, 1, 2, ...

	picks []loneWeight // by row, if each reads at most one column; else nil

	index *index
}

// A loneWeight is all that a row has.
type loneWeight struct {
	col    int32
	weight float64
}

// newNet takes a graph that [certificate.Supports]. It shares what it can with an earlier net, unless that is nil.
func newNet(g *graph.Graph, earlier *net) *net {
	n := &net{plain: true, earlier: earlier}
	if earlier != nil {
		n.ascending, n.ones = slices.Clip(earlier.ascending), slices.Clip(earlier.ones)
	}
	for _, node := range g.Nodes {
		for i := len(n.ones); i < node.Size; i++ {
			n.ascending, n.ones = append(n.ascending, int32(i)), append(n.ones, 1)
		}
	}
	for k := range g.Nodes {
		node := &g.Nodes[k]
		l := layer{node: node, size: node.Size, bias: node.Bias, biasRadius: node.BiasRadius, radius: node.Radius}
		switch node.Kind {
		case graph.Product:
			n.addProducts(g, node)
		case graph.Function:
			l.function = functionOf(node.Func)
			l.relu = l.function == hinge{}
			n.push(l, graph.Term{From: n.last[node.Args[0]]})
		default:
			terms := slices.Clone(node.Terms)
			for i := range terms {
				terms[i].From = n.last[terms[i].From]
			}
			n.push(l, terms...)
		}
		n.last = append(n.last, len(n.layers)-1)
	}
	n.earlier = nil
	n.countReaders()
	return n
}

// push appends a layer, whose terms read layers.
func (n *net) push(l layer, terms ...graph.Term) {
	l.start = n.size
	if k := len(n.layers) - 1; k >= 0 {
		l.slot = n.layers[k].slot
		if n.layers[k].function != nil {
			l.slot += n.layers[k].size
		}
	}
	l.plainBelow = true
	for _, t := range terms {
		from := &n.layers[t.From]
		l.plainBelow = l.plainBelow && from.plainBelow && (from.function == nil || from.relu)
		own, known := n.earlier.written(len(n.layers), len(l.terms), t, l.size)
		if !known {
			own = n.newTerm(t, l.size)
		}
		l.terms = append(l.terms, own)
	}
	n.plain = n.plain && (l.function == nil || l.relu)
	n.layers, n.size = append(n.layers, l), n.size+l.size
}

// countReaders sets all that depends on which layers read which.
func (n *net) countReaders() {
	readers := make([]int, len(n.layers)) // the most products that join one coefficient
	n.layers[len(n.layers)-1].read = true
	for k := len(n.layers) - 1; k > 0; k-- {
		l := &n.layers[k]
		for i, t := range l.terms {
			n.layers[t.From].readers = append(n.layers[t.From].readers, reader{k, i})
			n.layers[t.From].read = n.layers[t.From].read || l.read
			readers[t.From]++
			if t.Matrix != nil {
				readers[t.From] += l.size
			}
		}
	}
	n.longest = slices.Max(readers)
	for k := range n.layers {
		l := &n.layers[k]
		for _, t := range l.terms {
			l.relative = max(l.relative, l.radius+float64(readers[t.From]+4)*unit)
		}
	}
}

// written returns term i of layer k, if n has one with the same matrix as t.
func (n *net) written(k, i int, t graph.Term, size int) (term, bool) {
	if n == nil || k >= len(n.layers) || i >= len(n.layers[k].terms) || t.Matrix == nil {
		return term{}, false
	}
	own := n.layers[k].terms[i]
	return own, own.Matrix == t.Matrix && own.From == t.From && n.layers[k].size == size
}

func (n *net) newTerm(t graph.Term, size int) term {
	if t.Matrix == nil {
		if t.Scale == nil {
			t.Scale = n.ones[:size]
		}
		return term{Term: t, place: n.ascending}
	}
	own := term{t, linear.WriteOut(t.Matrix), make([]int32, size), make([]int32, size), nil, new(index)}
	widest := 0
	for b := range own.blocks.Len() {
		rows, cols, _ := own.blocks.Parts(b)
		widest = max(widest, len(cols))
		for r, row := range rows {
			own.blockOf[row], own.place[row] = int32(b+1), int32(r)
		}
	}
	if widest == 1 {
		picks := make([]loneWeight, size)
		for i := range picks {
			if cols, weights := own.row(i); len(cols) == 1 {
				picks[i] = loneWeight{cols[0], weights[0]}
			}
		}
		own.picks = picks
	}
	return own
}

// drifts reports whether some weights are as inexact as a rounding in the model's own type makes them.
func (n *net) drifts() bool {
	return slices.ContainsFunc(n.layers, func(l layer) bool { return l.radius > 0x1p-36 })
}

// layerOf returns the layer of a neuron.
func (n *net) layerOf(j int) int {
	return sort.Search(len(n.layers), func(k int) bool { return j < n.layers[k].start+n.layers[k].size })
}

// row returns the columns and the weights of row i.
func (t *term) row(i int) (cols []int32, weights []float64) {
	if t.Matrix == nil {
		return t.place[i : i+1], t.Scale[i : i+1]
	} else if t.blockOf[i] == 0 {
		return nil, nil
	}
	_, cols, weights = t.blocks.Parts(int(t.blockOf[i] - 1))
	return cols, weights[int(t.place[i])*len(cols):][:len(cols)]
}

// An allowance says what a backward pass must give up for inexact constants and its own rounding. It
// is measured layer by layer, as the bounds that it depends on come in.
type allowance struct {
	layers    int       // measured so far
	slack     []float64 // for each neuron, and each unit of its λ
	size      []float64 // at least |h|
	underflow float64   // for a whole pass
	// still marks the neurons that only pinned inputs feed. Passes stop at those, so it is no part of any argument.
	// It is nil until the first measure.
	still []bool
}

func newAllowance(n *net) *allowance {
	return &allowance{layers: 1, slack: make([]float64, n.size),
		size: slices.Repeat([]float64{math.Inf(1)}, n.size), underflow: tiny}
}

// renewed returns an allowance that is yet to be measured, for a part of the scope of a.
func (a *allowance) renewed() *allowance {
	return &allowance{layers: 1, slack: make([]float64, len(a.slack)), size: slices.Clone(a.size),
		underflow: a.underflow, still: slices.Clone(a.still)}
}

// before returns a copy of a that is yet to be measured from layer k on.
func (a *allowance) before(k int) *allowance {
	return &allowance{layers: min(a.layers, k), slack: slices.Clone(a.slack), size: slices.Clone(a.size),
		underflow: a.underflow, still: slices.Clone(a.still)}
}

// measure extends a to layer top, from bounds that hold in the whole scope.
func (a *allowance) measure(n *net, bounds []interval, top int) {
	if a.still == nil {
		a.still = make([]bool, n.size)
		for i, b := range bounds[:n.layers[0].size] {
			a.still[i] = b.pinned()
		}
	}
	for ; a.layers <= top; a.layers++ {
		below := &n.layers[a.layers-1]
		for j := below.start; j < below.start+below.size; j++ {
			lo, hi := bounds[j].lo, bounds[j].hi
			if below.relu {
				lo = 0
			}
			a.size[j] = min(a.size[j], max(-lo, hi, 0))
			if below.function != nil && !below.relu { // its h may be larger than its z
				a.size[j] = below.function.span(stretch{interval: bounds[j]}).reach()
			}
			if 1 < a.size[j] && a.size[j] <= math.MaxFloat64 {
				a.underflow = max(a.underflow, tiny*a.size[j])
			}
		}
		a.layer(n, &n.layers[a.layers])
		a.markStill(n, &n.layers[a.layers])
	}
}

func (a *allowance) markStill(n *net, l *layer) {
	for i := range l.size {
		a.still[l.start+i] = !slices.ContainsFunc(l.terms, func(t term) bool {
			cols, weights := t.row(i)
			for c, col := range cols {
				if weights[c] != 0 && !a.still[n.layers[t.From].start+int(col)] {
					return true
				}
			}
			return false
		})
	}
}

// stops reports whether a pass gains nothing by going on through neuron j, which has the bounds b.
func (a *allowance) stops(j int, b interval) bool {
	return j < len(a.still) && a.still[j] && b.hi-b.lo <= math.MaxFloat64
}

func (a *allowance) layer(n *net, l *layer) {
	reach, products := make([]float64, l.size), 8 // Σ |weight|·size for each row, and the length of that sum
	for _, t := range l.terms {
		size := a.size[n.layers[t.From].start:]
		products += n.layers[t.From].size
		for i, sum := range reach {
			cols, weights := t.row(i)
			for c, col := range cols {
				sum += math.Abs(weights[c]) * size[col]
			}
			reach[i] = sum
		}
	}
	for i, r := range reach {
		r = r*(1+float64(products)*unit) + tiny
		slack := l.relative*r + tiny
		if l.biasRadius != nil {
			slack += l.biasRadius[i]
		}
		if l.bias != nil {
			r += math.Abs(l.bias[i])
		}
		a.slack[l.start+i], a.size[l.start+i] = slack*(1+4*unit), (r+slack)*(1+8*unit)
	}
}
