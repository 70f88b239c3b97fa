package proof

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A node of products x·y is four layers. For any numbers a, b, p and q, which are its balance,
//
//	u = p·(x − a) + q·(y − b)
//	v = p·(x − a) − q·(y − b)
//	w = b·x + a·y − a·b + (1 − 4·p·q)·(x − a)·(y − b)
//	x·y = u² − v² + w
//
// The last term of w is next to nothing if the balance is good, and goes into the radius of its bias. So a pass
// meets only sums and squares.
const productLayers = 4

// A factor is the neurons that are multiplied, past any nodes that only copy them.
type factor struct {
	layer   int
	entries []int32
}

func (n *net) factorOf(g *graph.Graph, node int) factor {
	f := factor{entries: slices.Clone(n.ascending[:g.Nodes[node].Size])}
	for {
		from, picked := g.Nodes[node].Copied()
		if picked == nil {
			f.layer = n.last[node]
			return f
		}
		for i, entry := range f.entries {
			f.entries[i] = picked[entry]
		}
		node = from
	}
}

// times returns the term that gives each entry of f its own weight.
func (f factor) times(weights []float64) graph.Term {
	m, row := new(linear.Sparse), make([]int32, 1)
	m.Grow(len(weights), 2*len(weights), len(weights))
	for i := range weights {
		row[0] = int32(i)
		m.AddBlock(row, f.entries[i:i+1], weights[i:i+1])
	}
	return graph.Term{From: f.layer, Matrix: m}
}

// addProducts appends the layers of a node of products, with a = b = 0 and p = q = 1/2.
func (n *net) addProducts(g *graph.Graph, node *graph.Node) {
	u := len(n.layers)
	x, y := n.factorOf(g, node.Args[0]), n.factorOf(g, node.Args[1])
	all := func(v float64) []float64 { return slices.Repeat([]float64{v}, node.Size) }
	part := layer{node: node, size: node.Size, factors: &[2]factor{x, y}, function: curves["square"]}
	n.push(part, x.times(all(0.5)), y.times(all(0.5)))
	n.push(part, x.times(all(0.5)), y.times(all(-0.5)))
	part.function = nil
	n.push(part, x.times(all(0)), y.times(all(0)))
	n.push(layer{node: node, size: node.Size},
		graph.Term{From: u}, graph.Term{From: u + 1, Scale: all(-1)}, graph.Term{From: u + 2})
}

// balance carries out a Balance step. That changes what u, v and w mean, so the sheet forgets them, and goes on in
// a scope of its own, which has the same box and no facts.
func (c *checker) balance(s *sheet, step *certificate.Step) error {
	u := s.net.layerOf(step.Subject.Index)
	if u == len(s.net.layers) || s.net.layers[u].factors == nil || s.net.layers[u-1].factors != nil ||
		len(step.Values) != 4*s.net.layers[u].size {
		return errMisfit
	}
	t, whole := *s.task, s.scope
	t.net = s.balanced(u, step.Values)
	s.scope = &scope{task: &t, allowed: whole.allowed.before(u), open: slices.Clone(whole.open),
		parent: whole, sibling: new(scope), sheets: []int{c.current}, defined: whole.defined}
	c.build(s.scope, recordBytes*(1+len(t.net.layers))+entryBytes*(t.net.size+len(s.open))+
		productBytes*t.net.layers[u].size)
	s.own()
	s.outlines.own()
	for k := u; k < u+productLayers-1; k++ {
		l := &s.net.layers[k]
		for j := l.start; j < l.start+l.size; j++ {
			s.bounds[j] = everything
			if l.function != nil {
				*s.outlines.of(l, j) = outline{span: notNegative}
			}
		}
		s.affines.forget(l)
	}
	return nil
}

// middle returns that of b, or zero if b is unbounded or next to zero.
func (b interval) middle() float64 {
	if centre := b.lo/2 + b.hi/2; math.Abs(centre) > 0x1p-900 && math.Abs(centre) <= math.MaxFloat64 {
		return centre
	}
	return 0
}

// balanced returns the net of s with a new balance for the products that start at layer first.
func (s *sheet) balanced(first int, balance []float64) *net {
	n := *s.net
	n.layers = slices.Clone(n.layers)
	parts, size := n.layers[first:first+productLayers-1], n.layers[first].size
	factors := parts[0].factors
	rangeOf := func(f factor, i int) interval {
		l := &n.layers[f.layer]
		return s.passes(l, l.start+int(f.entries[i]))
	}
	a, b, p, q := balance[:size], balance[size:2*size], balance[2*size:3*size], balance[3*size:]
	minusQ := make([]float64, size)
	for i := range parts {
		parts[i].bias, parts[i].biasRadius = make([]float64, size), make([]float64, size)
	}
	u, v, w := &parts[0], &parts[1], &parts[2]
	for i := range size {
		x, y := rangeOf(factors[0], i), rangeOf(factors[1], i)
		if [...]float64{a[i], b[i], p[i], q[i]} == [4]float64{} {
			a[i], b[i] = x.middle(), y.middle()
		}
		minusQ[i] = -q[i]
		pa, qb, ab := p[i]*a[i], q[i]*b[i], a[i]*b[i]
		u.bias[i], v.bias[i], w.bias[i] = -pa-qb, qb-pa, -ab
		u.biasRadius[i] = 2*unit*(math.Abs(pa)+math.Abs(qb)) + tiny
		v.biasRadius[i] = u.biasRadius[i]
		w.biasRadius[i] = unit*math.Abs(ab) + tiny
		if rest := math.Abs(math.FMA(4*p[i], q[i], -1)); rest != 0 {
			spread := max(x.hi-a[i], a[i]-x.lo)*max(y.hi-b[i], b[i]-y.lo) + tiny
			w.biasRadius[i] = (w.biasRadius[i] + rest*spread) * (1 + 8*unit)
		}
	}
	for i, weights := range [...][2][]float64{{p, q}, {p, minusQ}, {b, a}} {
		x, y := factors[0].times(weights[0]), factors[1].times(weights[1])
		parts[i].terms = []term{n.newTerm(x, size), n.newTerm(y, size)}
	}
	return &n
}
