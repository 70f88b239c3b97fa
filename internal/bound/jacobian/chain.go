// Package jacobian bounds the gradients of a network over a region, in real arithmetic.
//
// Where two inputs may be arbitrarily close, no bound that leaves a gap can compare their outputs. But along any
// segment of the region the outputs change at a rate that the Jacobian gives. By the chain rule a gradient is the
// value of a second network, which runs backward and multiplies by a slope at each neuron. Bounds on the neurons
// confine those slopes, and [relax.Sector] puts lines round each product, so that network is bounded as any other:
// by intervals, and then by substitution (RecurJac, Zhang et al. 2019; Shi et al. 2022).
package jacobian

import (
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// MostWeights is the most that may lie between the moving inputs and the outputs, with convolutions written out.
const MostWeights = 1 << 25

// A Chain is the weights of a net that a change of some inputs can pass through, anywhere in a region. It is immutable.
type Chain struct {
	Inputs []int // that move

	net    *layered.Net // as compiled, so that its weights are the network's to within each layer's radius
	terms  [][]linear.Operator[float64]
	reads  [][]stretch // of each of those
	live   []bool
	pools  [][]pool // by the layer of their members
	pooled []bool   // by neuron: it is a member or a total, even of a pool that does not move
	radius float64  // covers that of any layer, and the rounding of a sum

	// The same weights by the neuron that they read: those of neuron j lie from starts[j] to starts[j+1].
	starts, readers []int32
	weights         []float64
}

// A stretch is the neurons from first up to end.
type stretch struct{ first, end int }

// NewChain returns the chain of a compiled net, given a bounded region of it that is not pruned.
func NewChain(net *layered.Net, r *layered.Region, inputs []int) (*Chain, error) {
	c := &Chain{Inputs: inputs, net: net, live: make([]bool, net.Size()), starts: make([]int32, net.Size()+2)}
	c.terms = make([][]linear.Operator[float64], len(net.Layers))
	c.reads = make([][]stretch, len(net.Layers))
	for _, i := range inputs {
		c.live[i] = true
	}
	maps := make([][]*linear.Sparse, len(net.Layers))
	entries := 0
	for k := 1; k < len(net.Layers); k++ {
		l := &net.Layers[k]
		c.radius = max(c.radius, l.Radius)
		c.terms[k] = make([]linear.Operator[float64], len(l.Terms))
		for i, t := range l.Terms {
			m := c.filter(r, k, t, MostWeights-entries)
			if m == nil {
				return nil, fmt.Errorf("the slopes depend on more than %s weights, with convolutions written out; "+
					"let fewer inputs move", words.Whole(MostWeights))
			}
			entries += m.Entries()
			maps[k] = append(maps[k], m)
			c.terms[k][i].Load(m)
			c.reads[k] = append(c.reads[k], stretchOf(m, t.From))
		}
	}
	c.radius = 2*c.radius + net.Rounding
	c.transpose(maps, entries)
	c.findPools()
	return c, nil
}

// filter returns the part of a term of layer k that reads live neurons and feeds no flat one, and marks those that
// it feeds as live. It returns nil if that has more than so many weights.
func (c *Chain) filter(r *layered.Region, k int, t layered.Term, room int) *linear.Sparse {
	l, kept := &c.net.Layers[k], new(linear.Sparse)
	var rows, cols []int32
	var rowPlaces, colPlaces []int
	for b := range linear.Blocks(t.Matrix) {
		rows, cols = rows[:0], cols[:0]
		rowPlaces, colPlaces = rowPlaces[:0], colPlaces[:0]
		for at, col := range b.Cols {
			if c.live[t.From+int(col)] {
				cols, colPlaces = append(cols, col), append(colPlaces, at)
			}
		}
		for at, row := range b.Rows {
			j := l.Start + int(row)
			if len(cols) > 0 && (int(row) >= l.Free || c.slopes(r, l, j) != Span{}) {
				rows, rowPlaces = append(rows, row), append(rowPlaces, at)
				c.live[j] = true
			}
		}
		room -= len(rows) * len(cols)
		if room < 0 {
			return nil
		}
		weights := kept.AddBlank(rows, cols)
		for i, row := range rowPlaces {
			from, to := b.Row(row), weights[i*len(cols):]
			for at, col := range colPlaces {
				to[at] = from[col]
			}
		}
		for _, col := range cols {
			c.starts[t.From+int(col)+2] += int32(len(rows))
		}
	}
	return kept
}

// stretchOf returns the neurons that a term reads.
func stretchOf(m *linear.Sparse, from int) stretch {
	read := stretch{first: math.MaxInt}
	for b := range linear.Blocks(m) {
		read.first = min(read.first, from+int(slices.Min(b.Cols)))
		read.end = max(read.end, from+int(slices.Max(b.Cols))+1)
	}
	return read
}

// transpose lists the weights by the neuron that they read, given the count of neuron j's in starts[j+2].
func (c *Chain) transpose(maps [][]*linear.Sparse, entries int) {
	for j := 1; j < len(c.starts); j++ {
		c.starts[j] += c.starts[j-1]
	}
	c.readers, c.weights = make([]int32, entries), make([]float64, entries)
	for k, terms := range maps {
		l := &c.net.Layers[k]
		for i, m := range terms {
			next := c.starts[l.Terms[i].From+1:]
			for b := range linear.Blocks(m) {
				for at, col := range b.Cols {
					readers, weights := c.readers[next[col]:], c.weights[next[col]:]
					for r, row := range b.Rows {
						readers[r], weights[r] = int32(l.Start)+row, b.Weights[r*len(b.Cols)+at]
					}
					next[col] += int32(len(b.Rows))
				}
			}
		}
	}
}

// column returns the neurons that read neuron j, and their weights on it.
func (c *Chain) column(j int) (readers []int32, weights []float64) {
	return c.readers[c.starts[j]:c.starts[j+1]], c.weights[c.starts[j]:c.starts[j+1]]
}

// A Span is the numbers from Lo to Hi.
type Span struct{ Lo, Hi float64 }

// Size returns the largest magnitude in s.
func (s Span) Size() float64 { return max(-s.Lo, s.Hi) }

func (s Span) straddles() bool { return !(s.Lo >= 0 || s.Hi <= 0) }

// slopes bounds the slope of free neuron j of layer l in a region.
func (c *Chain) slopes(r *layered.Region, l *layered.Layer, j int) Span {
	z := Span{r.Lo[j], r.Hi[j]}
	if l.Free < l.Size {
		z = c.factors(r, l, j)
	}
	lo, hi := relax.Slopes(l.Func, z.Lo, z.Hi)
	return Span{lo, hi}
}

// factors bounds neuron j of a layer of products as it was compiled. The region has balanced it, so its own bounds
// are those of another sum.
func (c *Chain) factors(r *layered.Region, l *layered.Layer, j int) (z Span) {
	products := l.Terms[0].Matrix.(*linear.Sparse)
	b := products.At((j - l.Start) % products.Len())
	size := 0.0
	for at, w := range b.Row(slices.Index(b.Rows, int32(j-l.Start))) {
		factor := int(b.Cols[at])
		lo, hi := r.Range(&r.Layers[r.LayerOf(factor)], factor)
		z = Span{z.Lo + min(w*lo, w*hi), z.Hi + max(w*lo, w*hi)}
		size += math.Abs(w) * max(-lo, hi)
	}
	pad := size*roundoff.Ops4 + roundoff.Tiny
	return Span{z.Lo - pad, z.Hi + pad}
}
