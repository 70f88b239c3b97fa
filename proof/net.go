package proof

import (
	"math"
	"slices"
	"sort"

	"github.com/lodestar-verifier/lodestar/internal/graph"
)

// unit is twice the relative error of one rounding. A sum of n products, in any order and fused or
// not, is off by less than n·unit times the sum of their magnitudes, as computed, short of underflow.
const unit = 0x1p-52

// tiny is more than 2⁵⁰ operations can lose to underflow.
const tiny = 0x1p-1020

// A net is a faithful graph in which every node is a layer: z = Σ terms + bias, then perhaps a ReLU.
type net struct {
	layers  []layer
	size    int
	longest int // of the sums that make a coefficient
}

type layer struct {
	start, size      int
	relu             bool
	terms            []term
	bias, biasRadius []float64 // nil for zero
	// relative bounds the error of each product with a weight: the weight's own radius, and the rounding
	// of the longest sum that the product joins in a backward pass.
	relative float64
}

type term struct {
	graph.Term
	blockOf []int32 // 1 + the block that holds each row of Matrix, or 0
}

// newNet takes a graph that is piecewise linear.
func newNet(g *graph.Graph) *net {
	n := &net{layers: make([]layer, len(g.Nodes))}
	readers := make([]int, len(g.Nodes)) // the most products that join one coefficient
	for k, node := range g.Nodes {
		l := layer{start: n.size, size: node.Size, relu: node.Kind == graph.Function, bias: node.Bias, biasRadius: node.BiasRadius}
		if l.relu {
			node.Terms = []graph.Term{{From: node.Args[0]}}
		}
		for _, t := range node.Terms {
			own := term{Term: t}
			if readers[t.From]++; t.Matrix != nil {
				readers[t.From] += l.size
				own.blockOf = make([]int32, l.size)
				for b, block := range t.Matrix.Blocks {
					for _, row := range t.Matrix.Indices(block.Rows) {
						own.blockOf[row] = int32(b + 1)
					}
				}
			}
			l.terms = append(l.terms, own)
		}
		n.layers[k], n.size = l, n.size+l.size
	}
	n.longest = slices.Max(readers)
	for k := range n.layers {
		l := &n.layers[k]
		for _, t := range l.terms {
			l.relative = max(l.relative, g.Nodes[k].Radius+float64(readers[t.From]+4)*unit)
		}
	}
	return n
}

// layerOf returns the layer of a neuron.
func (n *net) layerOf(j int) int {
	return sort.Search(len(n.layers), func(k int) bool { return j < n.layers[k].start+n.layers[k].size })
}

// weight returns entry i of a diagonal term.
func (t *term) weight(i int) float64 {
	if t.Scale == nil {
		return 1
	}
	return t.Scale[i]
}

// An allowance says what a backward pass must give up for inexact constants and its own rounding. It
// is measured layer by layer, as the bounds that it depends on come in.
type allowance struct {
	layers    int       // measured so far
	slack     []float64 // for each neuron, and each unit of its λ
	size      []float64 // at least |h|
	underflow float64   // for a whole pass
}

func newAllowance(n *net) *allowance {
	return &allowance{layers: 1, slack: make([]float64, n.size), size: slices.Repeat([]float64{math.Inf(1)}, n.size), underflow: tiny}
}

// measure extends a to layer top, from bounds that hold in the whole problem.
func (a *allowance) measure(n *net, bounds []interval, top int) {
	for ; a.layers <= top; a.layers++ {
		below := &n.layers[a.layers-1]
		for j := below.start; j < below.start+below.size; j++ {
			lo, hi := bounds[j].lo, bounds[j].hi
			if below.relu {
				lo = 0
			}
			if a.size[j] = min(a.size[j], max(-lo, hi, 0)); a.size[j] <= math.MaxFloat64 {
				a.underflow = max(a.underflow, tiny*a.size[j])
			}
		}
		a.layer(n, &n.layers[a.layers])
	}
}

func (a *allowance) layer(n *net, l *layer) {
	reach, products := make([]float64, l.size), 8 // Σ |weight|·size for each row, and the length of that sum
	for _, t := range l.terms {
		size := a.size[n.layers[t.From].start:]
		if products += n.layers[t.From].size; t.Matrix == nil {
			for i := range reach {
				reach[i] += math.Abs(t.weight(i)) * size[i]
			}
			continue
		}
		for _, b := range t.Matrix.Blocks {
			rows, cols, w := t.Matrix.Block(b)
			for r, row := range rows {
				for c, col := range cols {
					reach[row] += math.Abs(w[r*len(cols)+c]) * size[col]
				}
			}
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
