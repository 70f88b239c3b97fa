package layered

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A layer of n products has 3n neurons: n each of u and v, which are squared, and n of w. For any
// centres a and b and any p·q = 1/4,
//
//	x·y = u² − v² + w,  where u, v = p·(x − a) ± q·(y − b) and w = b·x + a·y − a·b.
//
// The gap of the squares is at most that of McCormick's planes at the centre, and far less where x and
// y cannot reach their extremes together, as sums over many inputs cannot.

// productWeights is the size of a product's block: u, v and w by x and y.
const productWeights = 6

// product emits the layer of a Product node, and returns its start.
func (c *compiler) product(node *graph.Node, at int) int {
	n := int32(node.Size)
	xs, ys := c.factor(node.Args[0]), c.factor(node.Args[1])
	m := new(linear.Sparse)
	m.Grow(node.Size, 5*node.Size, productWeights*node.Size)
	for i := range n {
		rows := []int32{i, n + i, 2*n + i}
		if xs[i] == ys[i] { // u = x, and v = w = 0
			m.AddBlock(rows, xs[i:i+1], []float64{1, 0, 0})
		} else {
			m.AddBlock(rows, []int32{xs[i], ys[i]}, []float64{0.5, 0.5, 0.5, -0.5, 0, 0})
		}
	}
	start := c.emit(&sum{size: 3 * node.Size, terms: []Term{{0, m}}, radius: roundoff.Ops1}, relax.Square{}, at)
	l := c.net.Output()
	l.Free, l.unbalanced = 2*node.Size, true
	return start
}

// factor returns the neuron of each entry of a node, looking through nodes that only copy entries.
func (c *compiler) factor(node int) []int32 {
	if from, entries := c.g.Nodes[node].Copied(); entries != nil {
		return index.Pick(entries, c.factor(from))
	}
	start, neurons := c.place(node), make([]int32, c.g.Nodes[node].Size)
	for i := range neurons {
		neurons[i] = int32(start + i)
	}
	return neurons
}

// overProducts returns the term that applies m to the n products of the layer at start.
func overProducts(m linear.Map, start, n int) Term {
	out, offsets := new(linear.Sparse), map[linear.Key]int32{}
	out.GrowFor(m)
	var cols []int32
	var weights []float64
	for b := range linear.Blocks(m) {
		offset, shared := offsets[b.Key()]
		if !shared {
			weights = weights[:0]
			for _, w := range b.Weights {
				weights = append(weights, w, -w, w)
			}
			offset = out.AddWeights(weights...)
			offsets[b.Key()] = offset
		}
		cols = cols[:0]
		for _, col := range b.Cols {
			cols = append(cols, col, col+int32(n), col+int32(2*n))
		}
		out.AddShared(b.Rows, cols, offset)
	}
	return Term{start, out}
}

// HoldsProducts reports whether l is a layer of products that has not been bounded yet.
func (l *Layer) HoldsProducts() bool { return l.unbalanced }

// ownProducts gives n its own copy of all that Balance changes.
func (n *Net) ownProducts() {
	shared := true
	for k := range n.Layers {
		if l := &n.Layers[k]; l.unbalanced {
			l.Terms = []Term{{0, linear.WriteOut(l.Terms[0].Matrix).Fork()}}
			if shared {
				n.Bias, shared = slices.Clone(n.Bias), false
			}
		}
	}
}

// Balance centres and scales the factors of a layer of products, given the centre and radius of what
// each earlier neuron passes on. Both then count alike in u and v, and a constant leaves only w.
func (r *Region) Balance(l *Layer, ball func(j int32) (centre, radius float64)) {
	if !l.unbalanced {
		return
	}
	l.unbalanced = false
	m := l.Terms[0].Matrix.(*linear.Sparse) // from ownProducts
	n := m.Len()
	if r.Log != nil {
		defer r.noteBalance(l, m)
	}
	for i := range n {
		_, cols, weights := m.Parts(i)
		if len(cols) == 1 {
			continue
		}
		a, ra := ball(cols[0])
		b, rb := ball(cols[1])
		if size := math.Abs(a) + ra + math.Abs(b) + rb; !(size < largestFactor) {
			continue
		}
		u := l.Start + i
		v, w := u+n, u+2*n
		var p, q float64
		if r.varies(cols[0], a, ra) && r.varies(cols[1], b, rb) {
			p = math.Sqrt(rb/ra) / 2
			q = 0.25 / p
		} else {
			r.Slack[w] = ra * rb * (1 + roundoff.Ops4)
		}
		*(*[productWeights]float64)(weights) = [...]float64{p, q, p, -q, b, a}
		r.Bias[u] = -p*a - q*b
		r.Bias[v] = q*b - p*a
		r.Bias[w] = -a * b
		r.Slack[u] = (math.Abs(p*a)+math.Abs(q*b))*roundoff.Ops4 + roundoff.Tiny
		r.Slack[v] = r.Slack[u]
		r.Slack[w] = (r.Slack[w]+math.Abs(a*b)*roundoff.Ops4)*(1+roundoff.Ops4) + roundoff.Tiny
	}
}

// noteBalance logs the balance of a layer of products, whose matrix is m.
func (r *Region) noteBalance(l *Layer, m *linear.Sparse) {
	n := m.Len()
	balance := make([]float64, 4*n)
	for i := range n {
		own := [...]float64{0, 0, 0.5, 0.5}
		if _, cols, weights := m.Parts(i); len(cols) > 1 {
			own = [...]float64{weights[5], weights[4], weights[0], weights[1]}
		}
		if own[2] == 0 { // a factor is all but constant, and the checker's own centres do as well
			continue
		}
		for part, v := range own {
			balance[part*n+i] = record.Finite(v)
		}
	}
	r.Log.Balance(r.Origin[l.Start].Node, balance)
}

// Within these limits the scales of two factors neither overflow nor magnify their rounding.
const (
	largestFactor  = 1e100
	leastRadius    = 1e-100
	leastRoundings = 64 // of the centre, in a radius
)

// varies reports whether a factor, which has the given centre and radius, is more than a rounded constant.
func (r *Region) varies(j int32, centre, radius float64) bool {
	return radius > leastRoundings*r.Rounding*math.Abs(centre)+leastRadius && !r.Still(int(j))
}
