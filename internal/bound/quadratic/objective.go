package quadratic

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// An objective is a lower bound on a mix of outputs: a form, plus each slot's δ² times its bend, less err.
type objective struct {
	form, bends []float64
	err         float64
	doubts      []float64 // how much higher each bend might be

	// Of the back-substitution.
	coefficients []float64 // of what each neuron passes on
	size         float64   // of all terms
}

// substitute finds the objective of a mix. It puts a parabola in the place of each neuron, substitutes the parabola's
// tangent at the neuron's mean, and keeps the square.
func (m *model) substitute(o *objective, mix crown.Mix, guesses []Guess) {
	r := m.region
	o.coefficients, o.form = kernel.Zeros(o.coefficients, r.Output().Start), kernel.Zeros(o.form, m.offsets.Cols)
	o.bends, o.doubts = kernel.Zeros(o.bends, r.Free()), kernel.Zeros(o.doubts, r.Free())
	o.err, o.size = underflow, 0
	for i, row := range mix.Rows {
		m.addArgument(o, r.Output(), row, mix.Weights[i])
	}
	for k := len(r.Layers) - 2; k > 0; k-- {
		l := &r.Layers[k]
		for i := range l.Free {
			m.addParabola(o, l, i, guesses[l.Start+i].Variance)
		}
	}
	for i, a := range o.coefficients[:r.Inputs()] {
		o.form[i] += a * m.forms.Row(i)[i]
		o.form[m.constant()] += a * m.forms.Row(i)[m.constant()]
	}
	for slot, bend := range o.bends {
		o.err += math.Abs(bend) * m.squareErr(m.offsets.Row(slot), m.offsetErrs[slot])
		o.size += 4 * math.Abs(bend) // the parabola is rounded on up to twice the reach
	}
	o.err = o.err*(1+m.rounding) + m.rounding*o.size
}

// addArgument adds a times the z of neuron i of a layer.
func (m *model) addArgument(o *objective, l *layered.Layer, i int, a float64) {
	k, r := kernel.Active[float64](), m.region
	row, j := l.FoldedRow(i), l.Start+i
	k.Axpy(o.coefficients[:len(row)], row, a)
	o.form[m.constant()] += a * r.Bias[j]
	o.size += math.Abs(a) * (k.DotAbs(row, m.sizes) + math.Abs(r.Bias[j]))
	o.err += math.Abs(a) * r.Slack[j]
}

// addParabola adds what neuron i of a layer passes on, times its coefficient.
func (m *model) addParabola(o *objective, l *layered.Layer, i int, variance float64) {
	slot, j := l.Slot+i, l.Start+i
	a, own := o.coefficients[j], &m.expansions[slot]
	e := m.bestExpansion(l, i, a, variance)
	bend, shift := min(a*e.Bend[0], a*e.Bend[1]), own.At-e.At
	slope := a*e.Slope + 2*bend*shift
	o.bends[slot] = bend * own.Reach * own.Reach
	o.doubts[slot] = math.Abs(a) * (e.Bend[1] - e.Bend[0]) * own.Reach * own.Reach
	m.addArgument(o, l, i, slope)
	o.form[m.constant()] += a*(e.Value+e.Slope*shift) + bend*shift*shift - slope*own.At
	o.err += math.Abs(a) * e.Err
	reach := math.Abs(own.At) + own.Reach + math.Abs(shift)
	o.size += math.Abs(a*e.Value) + (math.Abs(a*e.Slope)+math.Abs(2*bend*shift))*reach
}

// The search for the point at which a parabola touches a function, in standard deviations from the mean.
const firstShift, leastShift = 0.6, 0.1

// bestExpansion returns that of neuron i of a layer whose parabola under a·f has about the highest mean, where z has
// some variance. It touches f on the side of the mean that is away from where the two meet again.
func (m *model) bestExpansion(l *layered.Layer, i int, a, variance float64) relax.Expansion {
	best, j := m.expansions[l.Slot+i], l.Start+i
	mean, deviation := best.At, math.Sqrt(variance)
	height := func(e *relax.Expansion) float64 {
		shift := mean - e.At
		return a*(e.Value+e.Slope*shift) + min(a*e.Bend[0], a*e.Bend[1])*(variance+shift*shift)
	}
	for step := firstShift; step > leastShift && deviation > 0; step /= 2 {
		for _, at := range [...]float64{best.At - step*deviation, best.At + step*deviation} {
			e, ok := relax.Expand(l.Func, m.region.Lo[j], m.region.Hi[j], at)
			if ok && height(&e) > height(&best) {
				best = e
				break
			}
		}
	}
	return best
}
