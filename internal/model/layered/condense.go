package layered

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// condenseLanes is the number of neurons that one pass expresses.
const condenseLanes = 32

// Condensed returns a pruned region r without its linear neurons, or nil if ctx ends. Each free neuron and
// output then reads the inputs and the free neurons before it. Where [Folder.Fold] carries a form for every
// neuron forward, this substitutes back from the few that stay, in memory that the others do not multiply.
//
// That uses up the allowance for a pass in r's slack, so the result is fit for [Forms], and not for a pass.
func (r *Region) Condensed(ctx context.Context) *Region {
	c := condenser{from: r, out: r.empty(len(r.Layers), r.Inputs()+r.Free()+r.Output().Size), zeros: make([]float64, r.Size())}
	c.Load(r.Net)
	c.SetLanes(condenseLanes)
	for j := range r.Inputs() {
		c.out.adopt(r, j, 0, 0)
	}
	c.out.push(Layer{Size: r.Inputs()})
	for k := 1; k < len(r.Layers); k++ {
		l := &r.Layers[k]
		size := l.Free
		if l == r.Output() {
			size = l.Size
		} else if size == 0 {
			continue
		}
		c.onInputs, c.onFree = make([]float64, size*r.Inputs()), make([]float64, size*l.Slot)
		for first := 0; first < size; first += condenseLanes {
			if ctx.Err() != nil {
				return nil
			}
			c.express(k, first, min(condenseLanes, size-first))
		}
		terms := []Term{{0, full(size, r.Inputs(), c.onInputs)}, {r.Inputs(), full(size, l.Slot, c.onFree)}}
		c.out.push(Layer{Size: size, Free: l.Free, Func: l.Func, Terms: terms})
	}
	return c.out
}

type condenser struct {
	Lanes[float64]
	from, out        *Region
	onInputs, onFree []float64 // the weights of the layer in the making
	zeros            []float64
}

// express finds the weights of n neurons of layer k, from the first on, and appends those neurons to the result.
func (c *condenser) express(k, first, n int) {
	top, a := &c.Layers[k], c.Values
	clear(c.Rows(a, 0, top.End()))
	for lane := range n {
		a[(top.Start+first+lane)*c.Width+lane] = 1
	}
	bias, least := make([]float64, c.Width), make([]float64, c.Width)
	for ; k > 0; k-- {
		l := &c.Layers[k]
		if l != top {
			c.move(c.onFree[first*top.Slot:][:n*top.Slot], top.Slot, l.Slot, c.Rows(a, l.Start, l.Free))
		}
		c.Kernels.Collect(c.Rows(a, l.Start, l.Size), bias, c.Bias[l.Start:], c.zeros, c.Width)
		c.Kernels.Collect(c.Rows(a, l.Start, l.Size), least, c.zeros, c.Slack[l.Start:], c.Width)
		c.Substitute(a, k)
	}
	inputs := c.Inputs()
	c.move(c.onInputs[first*inputs:][:n*inputs], inputs, 0, c.Rows(a, 0, inputs))
	for lane := range n {
		c.out.adopt(c.from, top.Start+first+lane, bias[lane], (c.Underflow-least[lane])*(1+c.Rounding))
	}
}

// move takes the coefficients of some neurons out of the pass, into the columns from the given one on of
// weights, which has a row of the given length for each lane in use.
func (c *condenser) move(weights []float64, length, column int, coefficients []float64) {
	for i := range len(coefficients) / c.Width {
		for lane := range len(weights) / length {
			weights[lane*length+column+i] = coefficients[i*c.Width+lane]
		}
	}
	clear(coefficients)
}

// full returns the matrix of one block with the given weights, which it keeps, or of none if it has no columns.
func full(rows, cols int, weights []float64) *linear.Matrix {
	m := &linear.Matrix{Index: make([]int32, max(rows, cols)), Weights: weights}
	for i := range m.Index {
		m.Index[i] = int32(i)
	}
	if cols > 0 {
		m.Blocks = []linear.Block{{Rows: linear.Span{Len: int32(rows)}, Cols: linear.Span{Len: int32(cols)}}}
	}
	return m
}
