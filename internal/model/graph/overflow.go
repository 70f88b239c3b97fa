package graph

import (
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/network"
)

// Storage tells what an execution holds of a node.
type Storage uint8

// The kinds of storage.
const (
	Virtual     Storage = iota // the node is only a step of the lowering
	Stored                     // it is a layer's result
	Probability                // it is that of a softmax, which cannot overflow
)

func storageOf(op network.Op) Storage {
	_, masked := op.(network.MaskedSoftmax)
	if softmax, ok := op.(network.Softmax); masked || ok && !softmax.Log {
		return Probability
	}
	return Stored
}

// A Guard watches a graph for numbers that are too large. It is safe for concurrent use.
type Guard struct {
	g     *Graph
	gains []gain // of each node
}

// NewGuard reads each weight of g once.
func NewGuard(g *Graph) *Guard {
	guard := &Guard{g: g, gains: make([]gain, len(g.Nodes))}
	for k := range g.Nodes {
		guard.gains[k] = g.Nodes[k].gain()
	}
	return guard
}

// Check fails unless intervals show that, on the box, no input, stored value, weight or partial sum is
// beyond 2⁸⁰. Only then do the radii from [LowerFloat32] cover an execution.
func (d *Guard) Check(lo, hi []float64) error {
	if found := d.Beyond(lo, hi, ceiling); len(found) > 0 {
		n, limit := &d.g.Nodes[found[0].Node], "below 2^80"
		if !n.Type.IsFloat() {
			limit = "within " + n.Type.String()
		}
		return fmt.Errorf("node %q may overflow: intervals do not keep its entry %d %s; "+
			"narrow the region, or ask for real arithmetic", n.Name, found[0].Index, limit)
	}
	return nil
}

// Beyond returns the entries that intervals do not keep within a limit, of the first stored node that has any.
func (d *Guard) Beyond(lo, hi []float64, limit float64) (found []Neuron) {
	box := boxSpans{g: d.g, lo: lo, hi: hi, spans: make([][]span, len(d.g.Nodes))}
	if d.plainlyWithin(&box, limit) {
		return nil
	}
	for k := 0; k < len(d.g.Nodes) && found == nil; k++ {
		for i, s := range box.of(k) {
			if d.g.Nodes[k].passes(s, limit) {
				found = append(found, Neuron{int32(k), int32(i)})
			}
		}
	}
	return found
}

// boxSpans finds the span of each entry of a node on a box, when it is first asked for.
type boxSpans struct {
	g       *Graph
	lo, hi  []float64
	spans   [][]span
	certain bool // the spans are bounds to prove with; see [Ranges]
}

func (b *boxSpans) of(k int) []span {
	if b.spans[k] != nil {
		return b.spans[k]
	}
	n, own := &b.g.Nodes[k], memory.Make[span](b.g.Nodes[k].Size)
	b.spans[k] = own
	if b.certain {
		defer b.confine(n, own)
	} else if n.Storage == Probability {
		for i := range own {
			own[i] = spanOf(-1, 2)
		}
		return own
	}
	for _, from := range n.Reads() {
		b.of(from)
	}
	if n.Kind == Linear {
		n.encloseSums(own, b.spans)
		return own
	}
	for i := range own {
		if n.Kind == Input {
			own[i] = spanOf(b.lo[i], b.hi[i])
		} else {
			own[i] = n.enclose(b.spans[n.Args[0]][i], b.spans[n.Args[1]], i)
		}
	}
	return own
}

// hull returns a span that holds every entry of a node.
func (b *boxSpans) hull(k int) span {
	all := b.of(k)[0]
	for _, s := range b.of(k) {
		all = span{min(all.lo, s.lo), max(all.hi, s.hi), max(all.sums, s.sums)}
	}
	return all
}

// passes reports whether an execution may hold a value of n, which lies in s, that is beyond a limit.
func (n *Node) passes(s span, limit float64) bool {
	if least, greatest := n.Type.Range(); !n.Type.IsFloat() && n.Type != network.Bool {
		return !(s.lo > least-1 && s.hi < greatest+1) // it would wrap round
	}
	return !(s.sums <= limit) && (n.Kind == Input || n.Storage == Stored)
}

// plainlyWithin is [Guard.Beyond] with one interval for all entries of a node, which costs next to nothing.
// Only where that leaves a function unbounded, as it does any quotient, does it look at the entries.
func (d *Guard) plainlyWithin(box *boxSpans, limit float64) bool {
	spans := make([]span, len(d.g.Nodes))
	for k := range spans {
		switch n := &d.g.Nodes[k]; {
		case n.Size == 0:
		case n.Kind == Input:
			spans[k] = spanOf(slices.Min(box.lo), slices.Max(box.hi))
		case n.Storage == Probability:
			spans[k] = spanOf(-1, 2)
		case n.Kind == Linear:
			spans[k] = d.gains[k].apply(n, spans)
		default:
			spans[k] = n.enclose(spans[n.Args[0]], spans, n.Args[1])
			if n.Kind == Function && n.passes(spans[k], limit) {
				spans[k] = box.hull(k)
			}
		}
		if d.g.Nodes[k].passes(spans[k], limit) {
			return false
		}
		if clamp := d.g.Nodes[k].Clamp; clamp > 0 && clamp < spans[k].sums {
			spans[k] = spanOf(max(spans[k].lo, -clamp), min(spans[k].hi, clamp))
		}
	}
	return true
}

// A gain bounds what a Linear node makes of operands of a given size.
type gain struct {
	terms            []float64 // for each term, the largest sum of the magnitudes in a row
	bias, biasRadius float64   // the largest
}

func (n *Node) gain() gain {
	g := gain{bias: largest(n.Bias), biasRadius: largest(n.BiasRadius)}
	for _, t := range n.Terms {
		switch {
		case t.Matrix != nil:
			g.terms = append(g.terms, linear.Norm(t.Matrix))
		case t.Scale != nil:
			g.terms = append(g.terms, largest(t.Scale))
		default:
			g.terms = append(g.terms, 1)
		}
	}
	return g
}

func largest(values []float64) (size float64) {
	for _, v := range values {
		if !(math.Abs(v) <= size) {
			size = max(size, math.Abs(v))
		}
	}
	return size
}

// apply is [Node.encloseSums] for one span of each node.
func (g gain) apply(n *Node, spans []span) span {
	size, sums := g.bias, g.bias
	for i, t := range n.Terms {
		x := ballOf(spans[t.From], t.Matrix != nil)
		size += g.terms[i] * x.size
		sums += g.terms[i] * x.sums
	}
	reach := size*(n.Radius+ownRounding) + g.biasRadius*(1+ownRounding)
	return span{-size - reach, size + reach, sums + reach}
}

// ownRounding covers the rounding of up to maxEntries terms in float64, twice over.
const ownRounding = 0x1p-23

// A span encloses a value, and bounds the partial sums on the way to it.
type span struct{ lo, hi, sums float64 }

func spanOf(lo, hi float64) span { return span{lo, hi, max(-lo, hi)} }

// enclose bounds entry i of a Function or a Product, whose first argument is x.
func (n *Node) enclose(x span, second []span, i int) span {
	if n.Kind == Product {
		y := second[i]
		a := x.lo * y.lo
		b := x.lo * y.hi
		c := x.hi * y.lo
		d := x.hi * y.hi
		return spanOf(math.Nextafter(min(a, b, c, d), math.Inf(-1)), math.Nextafter(max(a, b, c, d), math.Inf(1)))
	}
	if !(x.hi-x.lo <= math.MaxFloat64) {
		return spanOf(math.Inf(-1), math.Inf(1))
	}
	return spanOf(n.Func.Range(x.lo, x.hi))
}

// A ball is a span in the form that is quick to multiply. Its size bounds the magnitude of the value.
type ball struct{ mid, radius, size, sums float64 }

// ballOf converts an operand of a term. A matrix starts fresh sums, whatever lies behind it.
func ballOf(x span, fresh bool) ball {
	size := max(-x.lo, x.hi)
	if fresh {
		x.sums = size
	}
	return ball{x.lo/2 + x.hi/2, x.hi/2 - x.lo/2, size, max(x.sums, 1)}
}

func applyRow(r linear.Row, operands []ball) (sum ball) {
	for c, w := range r.Weights {
		x, weight := &operands[r.Cols[c]], math.Abs(w)
		sum = ball{sum.mid + w*x.mid, sum.radius + weight*x.radius, sum.size + weight*x.size, sum.sums + weight*x.sums}
	}
	return sum
}

// encloseSums bounds a Linear node. Every value counts as at least 1 in the sums, which so bound the
// weights too; a factor applies to the sums behind its operand, into which it may be folded.
func (n *Node) encloseSums(out []span, spans [][]span) {
	sizes := memory.Make[float64](n.Size) // of the terms as they are
	for i, b := range n.Bias {
		out[i], sizes[i] = spanOf(b, b), math.Abs(b)
	}
	for _, t := range n.Terms {
		operands := memory.Make[ball](len(spans[t.From]))
		for i, x := range spans[t.From] {
			operands[i] = ballOf(x, t.Matrix != nil)
		}
		for r := range t.Rows(n.Size) {
			sum, s := applyRow(r, operands), &out[r.Index]
			s.lo += sum.mid - sum.radius
			s.hi += sum.mid + sum.radius
			s.sums += sum.sums
			sizes[r.Index] += sum.size
		}
	}
	for i := range out {
		reach := sizes[i] * (n.Radius + ownRounding)
		if n.BiasRadius != nil {
			reach += n.BiasRadius[i] * (1 + ownRounding)
		}
		out[i] = span{out[i].lo - reach, out[i].hi + reach, out[i].sums + reach}
	}
}
