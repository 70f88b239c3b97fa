package layered

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/matrix"
	"github.com/lodestar-verifier/lodestar/internal/relax"
)

// A Cut is a plane above a ReLU of the first layer, over the box. Unlike the chord it may take a
// different share of each weight, so it can touch the ReLU at corners where the chord is far above
// (Anderson et al., "Strong Mixed-Integer Programming Formulations for Trained Neural Networks", 2020).
type Cut struct {
	Neuron  int
	Inputs  []int32   // all that the neuron reads
	Weights []float64 // the neuron's own, on those
	Slopes  []float64 // the plane's, on those; any numbers give a valid cut
	Scale   float64   // a power of two near the multiplier that the cut is expected to get
}

// WithCuts returns r with a layer before its output that has a neuron for each cut: how far the ReLU
// is above the plane, scaled. Nothing reads it, but it is known to be at most zero, so a pass gives it
// a multiplier as it does any ReLU that is split off. Restricting or folding drops the layer again.
//
// A net may gain no more cuts than it had neurons, which Rounding allows for.
func (r *Region) WithCuts(cuts []Cut) *Region {
	last, end := len(r.Layers)-1, r.Output().Start
	out := r.empty(len(r.Layers)+1, r.Size()+len(cuts))
	out.Layers = append(out.Layers, r.Layers[:last]...)
	for j := range end {
		out.adopt(r, j, r.Bias[j], r.Slack[j])
	}
	m := &matrix.Matrix{}
	for row, c := range cuts {
		intercept, size := r.lift(c)
		w := make([]float64, 0, len(c.Slopes)+1)
		for _, slope := range c.Slopes {
			w = append(w, -c.Scale*slope)
		}
		m.AddBlock([]int32{int32(row)}, append(slices.Clip(c.Inputs), int32(c.Neuron)), append(w, c.Scale))
		out.adopt(r, c.Neuron, -c.Scale*intercept, c.Scale*r.Rounding*size+r.Underflow)
		out.Lo[end+row], out.Hi[end+row] = -c.Scale*size, 0
	}
	out.push(Layer{Size: len(cuts), Free: len(cuts), Func: relax.ReLU{}, Terms: []Term{{0, m}}, Cuts: true})
	for j := end; j < r.Size(); j++ {
		out.adopt(r, j, r.Bias[j], r.Slack[j])
	}
	out.push(r.Layers[last])
	return out
}

// lift returns an intercept that puts a cut's plane above both 0 and z on the box, and a bound on the
// sum of the magnitudes in its row.
func (r *Region) lift(c Cut) (intercept, size float64) {
	overZero, overZ := 0.0, r.Bias[c.Neuron]+r.Slack[c.Neuron]
	size = math.Abs(r.Bias[c.Neuron]) + r.Slack[c.Neuron] + max(r.Hi[c.Neuron], 0)
	for i, input := range c.Inputs {
		lo, hi, slope, rest := r.Lo[input], r.Hi[input], c.Slopes[i], c.Weights[i]-c.Slopes[i]
		overZero += max(-slope*lo, -slope*hi)
		overZ += max(rest*lo, rest*hi)
		size += (math.Abs(slope) + math.Abs(c.Weights[i])) * max(-lo, hi)
	}
	return max(overZero, overZ) + r.Rounding*size + r.Underflow, 3 * size
}
