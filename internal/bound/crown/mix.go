package crown

import "slices"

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

// ClimbMixes calls Climb on each lane's mix, with the outputs of the last forward pass.
func (p *Pass[T]) ClimbMixes(mixes []Mix, rate float64) {
	outputs := p.Values[p.Output().Start*p.Width:]
	for lane, m := range mixes {
		if len(m.Rows) > 1 {
			p.outputs = p.outputs[:0]
			for _, row := range m.Rows {
				p.outputs = append(p.outputs, float64(outputs[row*p.Width+lane]))
			}
			m.Climb(p.outputs, rate)
		}
	}
}

// maxSpread keeps the quotients of Climb finite.
const maxSpread = 1e300

// Climb shifts the weights of m towards the rows that have the highest values.
func (m *Mix) Climb(values []float64, rate float64) {
	var mean, spread, total float64
	for i, v := range values {
		mean += m.Weights[i] * v
	}
	for i, v := range values {
		if g := v - mean; g > spread {
			spread = g
		} else if -g > spread && m.Weights[i] > 0 {
			spread = -g
		}
	}
	if !(spread > 1/maxSpread && spread < maxSpread) {
		return
	}
	for i, v := range values {
		m.Weights[i] += rate * (v - mean) / spread
		if !(m.Weights[i] > 0) {
			m.Weights[i] = 0
		}
		total += m.Weights[i]
	}
	for i := range m.Weights {
		m.Weights[i] /= total
	}
}
