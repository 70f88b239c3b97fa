package quadratic

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/compute/sdp"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A model writes the neurons of a folded region as affine forms.
//
// Its variables all lie in [−1, 1]. They are the inputs, scaled to the box; one for each free neuron before the last
// layer of those; and the constant 1. Each free neuron is expanded at a point. Its offset δ = (z − At)/Reach lies in
// [−1, 1] too, and is a form in the variables before it. The neuron passes on a secant through that point, and its own
// variable tells how far that is from the middle secant. So the variable is at most |δ| in magnitude.
type model struct {
	region     *layered.Folded
	expansions []relax.Expansion // of each slot
	offsets    sdp.Matrix        // the form of each slot's δ
	offsetErrs []float64         // how far δ may be from its form
	rounding   float64           // bounds the relative error of any sum here, with room to spare

	// Of what each input and free neuron passes on. Only those that have a variable have a form.
	forms sdp.Matrix
	errs  []float64
	sizes []float64 // at least its magnitude, and that of the terms of its form

	ones []float64
}

// underflow covers all that numbers too small to represent can lose, since no factor exceeds largest.
const (
	underflow = 1e-150
	largest   = 1e50
)

// Variables returns how many the model of a net has.
func Variables(n *layered.Net) int {
	return n.Inputs() + n.Layers[n.LayerOfSlot(n.Free()-1)].Slot + 1
}

// load expands the neurons of r at their means. It reports false if one has no expansion.
func (m *model) load(r *layered.Folded, guesses []Guess) bool {
	count, passed := Variables(r.Net), r.Output().Start
	m.region = r
	m.rounding = float64(3*passed+r.Output().Size+16) * roundoff.Ops4
	m.expansions, m.offsetErrs = m.expansions[:0], m.offsetErrs[:0]
	m.offsets.Reset(r.Free(), count)
	m.forms.Reset(passed, count)
	m.errs, m.sizes = kernel.Zeros(m.errs, passed), kernel.Zeros(m.sizes, passed)
	for len(m.ones) < count {
		m.ones = append(m.ones, 1)
	}
	for i := range r.Inputs() {
		form := m.forms.Row(i)
		form[count-1], form[i] = roundoff.Ball(r.Lo[i], r.Hi[i])
		m.sizes[i] = m.norm(form)
	}
	for k := range r.Layers {
		l := &r.Layers[k]
		for i := range l.Free {
			if !m.expand(l, i, guesses[l.Start+i].Mean) {
				return false
			}
		}
	}
	return true
}

// constant returns the number of the variable that is 1.
func (m *model) constant() int { return m.offsets.Cols - 1 }

// norm returns the sum of the magnitudes in a form.
func (m *model) norm(form []float64) float64 { return kernel.Active[float64]().DotAbs(form, m.ones) }

// squareErr bounds how far the square of a value in [−1, 1] is from that of its form, as a matrix holds that.
func (m *model) squareErr(form []float64, err float64) float64 {
	norm := m.norm(form)
	return err*(2+err) + m.rounding*norm*norm
}

// expand adds neuron i of a layer, with an expansion near a point.
func (m *model) expand(l *layered.Layer, i int, near float64) bool {
	k, r := kernel.Active[float64](), m.region
	slot, j := l.Slot+i, l.Start+i
	e, ok := relax.Expand(l.Func, r.Lo[j], r.Hi[j], near)
	if !ok {
		return false
	}
	m.expansions = append(m.expansions, e)

	offset, weights := m.offsets.Row(slot), l.FoldedRow(i)
	m.offsets.AddRows(slot, weights, &m.forms)
	offset[m.constant()] += r.Bias[j] - e.At
	m.offsets.ScaleRow(slot, 1/e.Reach)
	terms := k.DotAbs(weights, m.sizes) + math.Abs(r.Bias[j]) + math.Abs(e.At)
	err := (r.Slack[j] + k.DotAbs(weights, m.errs) + m.rounding*terms + underflow) / e.Reach * (1 + m.rounding)
	m.offsetErrs = append(m.offsetErrs, err)

	middle, spread := roundoff.Ball(e.Secant[0], e.Secant[1])
	m.sizes[j] = math.Abs(e.Value) + (math.Abs(middle)*max(m.norm(offset), 1)+spread)*e.Reach + e.Err
	if j < m.constant() {
		form := m.forms.Row(j)
		k.Axpy(form, offset, middle*e.Reach)
		form[j] = spread * e.Reach
		form[m.constant()] += e.Value
		m.errs[j] = (math.Abs(middle)*e.Reach*err+e.Err)*(1+m.rounding) + m.rounding*m.sizes[j]
	}
	return m.sizes[j] < largest && terms < largest
}
