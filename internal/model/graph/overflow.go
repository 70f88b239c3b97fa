package graph

import (
	"fmt"
	"math"
)

// Storage tells what a float32 execution holds of a node. Only [LowerFloat32] sets it.
type Storage uint8

// The kinds of storage.
const (
	Virtual     Storage = iota // the node is only a step of the lowering
	Stored                     // it is a layer's result
	Probability                // it is that of a softmax, which cannot overflow
)

// CheckOverflow fails unless intervals show that, on the box, no input, stored value, weight or
// partial sum is beyond 2⁸⁰. Only then do the radii from [LowerFloat32] cover an execution.
func (g *Graph) CheckOverflow(lo, hi []float64) error {
	spans := make([][]span, len(g.Nodes))
	for k := range g.Nodes {
		n := &g.Nodes[k]
		spans[k] = make([]span, n.Size)
		if n.Kind == Linear {
			n.encloseSums(spans[k], spans)
		}
		for i := range spans[k] {
			s := &spans[k][i]
			switch {
			case n.Kind == Input:
				*s = spanOf(lo[i], hi[i])
			case n.Storage == Probability:
				*s = spanOf(-1, 2)
			case n.Kind != Linear:
				*s = n.enclose(spans[n.Args[0]][i], spans[n.Args[1]], i)
			}
			if !(s.sums <= ceiling) && (n.Kind == Input || n.Storage == Stored) {
				return fmt.Errorf("node %q may overflow in float32: intervals do not keep its entry %d below 2^80; narrow the region, or ask for real arithmetic", n.Name, i)
			}
		}
	}
	return nil
}

// A span encloses a value, and bounds the partial sums on the way to it.
type span struct{ lo, hi, sums float64 }

func spanOf(lo, hi float64) span { return span{lo, hi, max(-lo, hi)} }

// enclose bounds entry i of a Function or a Product, whose first argument is x.
func (n *Node) enclose(x span, second []span, i int) span {
	if n.Kind == Product {
		y := second[i]
		a, b, c, d := x.lo*y.lo, x.lo*y.hi, x.hi*y.lo, x.hi*y.hi
		return spanOf(math.Nextafter(min(a, b, c, d), math.Inf(-1)), math.Nextafter(max(a, b, c, d), math.Inf(1)))
	}
	if !(x.hi-x.lo <= math.MaxFloat64) {
		return spanOf(math.Inf(-1), math.Inf(1))
	}
	return spanOf(n.Func.Range(x.lo, x.hi))
}

// A ball is a span in the form that is quick to multiply. Its size bounds the magnitude of the value.
type ball struct{ mid, radius, size, sums float64 }

// ballsOf converts the operands of a term. A matrix starts new sums, whatever lies behind them.
func ballsOf(spans []span, fresh bool) []ball {
	balls := make([]ball, len(spans))
	for i, x := range spans {
		size := max(-x.lo, x.hi)
		if fresh {
			x.sums = size
		}
		balls[i] = ball{x.lo/2 + x.hi/2, x.hi/2 - x.lo/2, size, max(x.sums, 1)}
	}
	return balls
}

func (r row) apply(operands []ball) (sum ball) {
	for c, w := range r.weights {
		x, weight := &operands[r.cols[c]], math.Abs(w)
		sum = ball{sum.mid + w*x.mid, sum.radius + weight*x.radius, sum.size + weight*x.size, sum.sums + weight*x.sums}
	}
	return sum
}

// encloseSums bounds a Linear node. Every value counts as at least 1 in the sums, which so bound the
// weights too; a factor applies to the sums behind its operand, into which it may be folded.
func (n *Node) encloseSums(out []span, spans [][]span) {
	sizes := make([]float64, n.Size) // of the terms as they are
	for i, b := range n.Bias {
		out[i], sizes[i] = spanOf(b, b), math.Abs(b)
	}
	for _, t := range n.Terms {
		operands := ballsOf(spans[t.From], t.Matrix != nil)
		for r := range t.rows(n.Size) {
			sum, s := r.apply(operands), &out[r.index]
			s.lo, s.hi, s.sums = s.lo+(sum.mid-sum.radius), s.hi+(sum.mid+sum.radius), s.sums+sum.sums
			sizes[r.index] += sum.size
		}
	}
	for i := range out {
		const own = 0x1p-23 // the rounding of up to maxEntries terms in float64, twice over
		reach := sizes[i] * (n.Radius + own)
		if n.BiasRadius != nil {
			reach += n.BiasRadius[i] * (1 + own)
		}
		out[i] = span{out[i].lo - reach, out[i].hi + reach, out[i].sums + reach}
	}
}
