package bound

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/kernel"
)

// A Mix is an objective that refutes a case, a conjunction of outputs that are all at most zero:
// if a mix of them with no negative weight is positive, one of them is.
type Mix struct {
	Rows    []int
	Weights []float64 // they sum to about 1
}

// Reset makes m a mix of rows, with a copy of the given weights, or equal ones if those are nil.
func (m *Mix) Reset(rows []int, weights []float64) {
	m.Rows, m.Weights = rows, append(m.Weights[:0], weights...)
	for len(m.Weights) < len(rows) {
		m.Weights = append(m.Weights, 1/float64(len(rows)))
	}
}

// Keep returns a copy of the weights, or nil for a single row, which has no choice.
func (m *Mix) Keep() []float64 {
	if len(m.Rows) == 1 {
		return nil
	}
	return slices.Clone(m.Weights)
}

// SeedMixes makes the mixes the objectives of the first lanes, and returns the layer that they are on.
func (p *Pass[T]) SeedMixes(mixes []Mix) (top int) {
	top = len(p.Layers) - 1
	p.Clear(top)
	outputs := p.Values[p.Output().Start*p.Width:]
	for lane, m := range mixes {
		for i, row := range m.Rows {
			outputs[row*p.Width+lane] += T(m.Weights[i])
		}
	}
	return top
}

// ClimbMixes shifts each mix towards its rows that were highest in the last forward pass.
func (p *Pass[T]) ClimbMixes(mixes []Mix, rate float64) {
	outputs := p.Values[p.Output().Start*p.Width:]
	for lane, m := range mixes {
		if len(m.Rows) > 1 {
			climb(m, outputs[lane:], p.Width, rate)
		}
	}
}

func climb[T kernel.Float](m Mix, outputs []T, stride int, rate float64) {
	var mean, spread, total float64
	for i, row := range m.Rows {
		mean += m.Weights[i] * float64(outputs[row*stride])
	}
	for i, row := range m.Rows {
		if g := float64(outputs[row*stride]) - mean; g > spread {
			spread = g
		} else if -g > spread && m.Weights[i] > 0 {
			spread = -g
		}
	}
	if !(spread > 1e-300 && spread < 1e300) {
		return
	}
	for i, row := range m.Rows {
		if m.Weights[i] += rate * (float64(outputs[row*stride]) - mean) / spread; !(m.Weights[i] > 0) {
			m.Weights[i] = 0
		}
		total += m.Weights[i]
	}
	for i := range m.Weights {
		m.Weights[i] /= total
	}
}
