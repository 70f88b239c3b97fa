package reduce

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A collapser folds a region whose bounds are known, by substituting back from the neurons that stay.
// The slack of a substituted neuron then counts by its true coefficient. Carried forward, it would pass
// through the magnitudes of the weights, and grow exponentially with depth.
type collapser struct {
	layered.Lanes[float64]
	from, out *layered.Region
	kept      []int       // the neuron of from behind each neuron of out
	rows      [][]float64 // the weights of each, on the variables before its layer
	sizes     []float64   // of what each variable passes on
	bias, err []float64   // of each lane; err is negated
	zeros     []float64
}

// collapseLanes is the most neurons that one pass expresses.
const collapseLanes = 64

// collapse returns the folded form of r, or nil if ctx ends.
func (c *collapser) collapse(ctx context.Context, r *layered.Region) *layered.Folded {
	c.layOut(r)
	c.Load(r.Net)
	c.zeros = kernel.Zeros(c.zeros, r.Size())
	for first := r.Inputs(); first < len(c.kept); first += collapseLanes {
		if ctx.Err() != nil {
			return nil
		}
		c.express(first, min(first+collapseLanes, len(c.kept)))
	}
	return &layered.Folded{Region: c.out}
}

// layOut makes the result, with the inputs, the unstable neurons and the outputs of r, and no weights yet.
func (c *collapser) layOut(r *layered.Region) {
	c.from = r
	c.out = r.Blank(len(r.Layers), r.Inputs()+r.Unstable()+r.Output().Size)
	c.out.Folded = true
	c.kept, c.rows, c.sizes = c.kept[:0], c.rows[:0], c.sizes[:0]
	for k := range r.Layers {
		l, variables := &r.Layers[k], len(c.kept)
		whole := k == 0 || l == r.Output()
		for j := l.Start; j < l.End(); j++ {
			if whole || r.State(l, j) == layered.Unstable {
				lo, hi := r.Range(l, j)
				c.kept = append(c.kept, j)
				c.sizes = append(c.sizes, max(-lo, hi))
				c.out.Adopt(r, j, 0, 0)
			}
		}
		layer := layered.Layer{Size: len(c.kept) - variables, Func: l.Func}
		if !whole {
			layer.Free = layer.Size
		}
		if k == 0 {
			c.rows = append(c.rows, make([][]float64, layer.Size)...)
		} else {
			layer.Terms = []layered.Term{{Matrix: c.block(layer.Size, variables)}}
		}
		if whole || layer.Size > 0 {
			c.out.Push(layer)
		}
	}
}

// block returns a dense matrix of zeros, and notes its rows.
func (c *collapser) block(rows, cols int) *linear.Dense {
	m := linear.NewDense(rows, cols, make([]float64, rows*cols))
	for i := range rows {
		c.rows = append(c.rows, m.Row(i))
	}
	return m
}

// express finds the weights, the biases and the slack of the result's neurons from first to end.
func (c *collapser) express(first, end int) {
	r := c.from
	top := r.LayerOf(c.kept[end-1])
	c.SetLanes(end - first)
	clear(c.Rows(c.Values, 0, r.Layers[top].End()))
	c.bias = kernel.Zeros(c.bias, c.Width)
	c.err = kernel.Zeros(c.err, c.Width)
	for k := top; k >= 0; k-- {
		l := &r.Layers[k]
		lowest, _ := slices.BinarySearch(c.kept, l.Start)
		above, _ := slices.BinarySearch(c.kept, l.End())
		for variable := lowest; variable < above; variable++ {
			coefficients := c.Rows(c.Values, c.kept[variable], 1)
			for n := max(first, above); n < end; n++ {
				c.rows[n][variable] = coefficients[n-first]
			}
		}
		if k == 0 {
			break
		}
		for j := l.Start; j < l.Start+l.Free; j++ {
			if r.State(l, j) != layered.Linear {
				clear(c.Rows(c.Values, j, 1))
			}
		}
		for n := max(first, lowest); n < min(end, above); n++ {
			c.Values[c.kept[n]*c.Width+n-first] = 1
		}
		own := c.Rows(c.Values, l.Start, l.Size)
		c.Kernels.Collect(own, c.bias, r.Bias[l.Start:], c.zeros, c.Width)
		c.Kernels.Collect(own, c.err, c.zeros, r.Slack[l.Start:], c.Width)
		c.Substitute(c.Values, k)
	}
	for n := first; n < end; n++ {
		bias, row := c.bias[n-first], c.rows[n]
		inherited := (r.Underflow - c.err[n-first]) * (1 + r.Rounding)
		size := math.Abs(bias) + c.Kernels.DotAbs(row, c.sizes[:len(row)])
		c.out.Bias[n] = bias
		c.out.Slack[n] = (inherited + r.Rounding*size + r.Underflow) * (1 + r.Rounding)
	}
}
