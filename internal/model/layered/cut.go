package layered

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Cut is a plane above a ReLU that leans on the inputs as well as on z:
//
//	relu(z) ≤ Slope·z + Tilt·x + Intercept
//
// It holds if the right-hand side is at least 0 and at least z on the whole region. Unlike the chord it
// can touch the ReLU at corners of the box where z is far from its bounds. On a first layer these are
// the cuts of Anderson et al., "Strong Mixed-Integer Programming Formulations for Trained Neural
// Networks", 2020.
type Cut struct {
	Neuron    int
	Slope     float64 // a multiple of 2⁻²⁰ from 0 to 1
	Inputs    []int32
	Tilt      []float64 // on Inputs
	Intercept float64
	Scale     float64     // a power of two near the multiplier that the cut is expected to get
	Fact      record.Fact // that it holds, if there is a log
}

// Straddle takes a cut for each output of r, with its own
// numbering of the inputs. It gives r new outputs: for each cut the plane, less its intercept; then
// for each the same, less z.
func (r *Pruned) Straddle(cuts []Cut) {
	out, n := *r.Output(), len(cuts)
	own, tilts := new(linear.Sparse), new(rowGrouper)
	for side := range 2 {
		for i, c := range cuts {
			j, row := out.Start+i, side*n+i
			own.AddEntry(row, i, c.Slope-float64(side))
			tilts.add(row, c.Inputs, c.Tilt, 1)
			size := max(-r.Lo[j], r.Hi[j]) + r.tiltSize(c)
			r.Adopt(r.Region, j, 0, r.Rounding*size+r.Underflow)
			r.Lo[out.End()+row], r.Hi[out.End()+row] = -2*size, 2*size
		}
	}
	r.Push(Layer{Size: 2 * n, Terms: []Term{{out.Start, own}, {0, tilts.finish()}}})
}

// tiltSize bounds the sum of the magnitudes in Tilt·x.
func (r *Region) tiltSize(c Cut) (size float64) {
	for i, input := range c.Inputs {
		size += math.Abs(c.Tilt[i]) * max(-r.Lo[input], r.Hi[input])
	}
	return size
}

// WithCuts returns a pruned region r with a layer before its output that has a neuron for each cut: how
// far the ReLU is above the plane, scaled. Nothing reads it, but it is known to be at most zero, so a
// pass gives it a multiplier as it does any ReLU that is split off. Pruning or folding drops the
// layer again. There is at most one cut for each neuron, which Rounding allows for.
func (r *Region) WithCuts(cuts []Cut) *Region {
	last, end := len(r.Layers)-1, r.Output().Start
	out := r.Blank(len(r.Layers)+1, r.Size()+len(cuts))
	out.Layers, out.Cuts = append(out.Layers, r.Layers[:last]...), cuts
	for j := range end {
		out.Adopt(r, j, r.Bias[j], r.Slack[j])
	}
	own, tilts := new(linear.Sparse), new(rowGrouper)
	for row, c := range cuts {
		j := c.Neuron
		own.AddEntry(row, j, c.Scale)
		tilts.add(row, c.Inputs, c.Tilt, -c.Scale)
		// The neuron's own slack covers the rounding of its row, twice over with the factor 2.
		size := 2*max(-r.Lo[j], r.Hi[j]) + r.tiltSize(c) + math.Abs(c.Intercept)
		out.Adopt(r, j, -c.Scale*(c.Slope*r.Bias[j]+c.Intercept), c.Scale*(2*r.Slack[j]+r.Rounding*size)+r.Underflow)
		out.Lo[end+row], out.Hi[end+row] = -2*c.Scale*size, 0
	}
	terms := append(r.copyRows(cuts), Term{0, own}, Term{0, tilts.finish()})
	out.Push(Layer{Size: len(cuts), Free: len(cuts), Func: relax.ReLU{}, Terms: terms})
	for j := end; j < r.Size(); j++ {
		out.Adopt(r, j, r.Bias[j], r.Slack[j])
	}
	out.Push(r.Layers[last])
	return out
}

// copyRows returns terms that give each cut's row −Scale·Slope times the linear part of its neuron.
func (r *Region) copyRows(cuts []Cut) (terms []Term) {
	rowOf := make(map[int]int, len(cuts))
	for row, c := range cuts {
		rowOf[c.Neuron] = row
	}
	for _, l := range r.Layers {
		for _, t := range l.Terms {
			copies := new(rowGrouper)
			for from := range linear.Rows(t.Matrix) {
				if row, ok := rowOf[l.Start+int(from.Index)]; ok {
					copies.add(row, from.Cols, from.Weights, -cuts[row].Scale*cuts[row].Slope)
				}
			}
			if m := copies.finish(); m.Len() > 0 {
				terms = append(terms, Term{t.From, m})
			}
		}
	}
	return terms
}

// A rowGrouper builds a matrix row by row, in one block for as long as the columns stay the same.
type rowGrouper struct {
	matrix     linear.Sparse
	rows, cols []int32
	weights    []float64
}

func (g *rowGrouper) add(row int, cols []int32, w []float64, factor float64) {
	if !slices.Equal(cols, g.cols) {
		g.finish()
		g.cols = append(g.cols[:0], cols...)
	}
	g.rows = append(g.rows, int32(row))
	for _, v := range w {
		g.weights = append(g.weights, factor*v)
	}
}

func (g *rowGrouper) finish() *linear.Sparse {
	g.matrix.AddBlock(g.rows, g.cols, g.weights)
	g.rows, g.weights = g.rows[:0], g.weights[:0]
	return &g.matrix
}
