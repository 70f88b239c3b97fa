package proof

import (
	"errors"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

var errMisfit = errors.New("it names a neuron, a case, a form or a fact that there is not, or has a negative weight")

// admit refuses a step that does not fit its sheet, and sets the objective of its pass.
func (w *work) admit(s *sheet) error {
	w.sheet, w.inputs = s, w.inputs[:0]
	w.objective = objective{cuts: w.cuts[:0]}
	if s == nil || w.Kind != certificate.Split && w.Kind != certificate.Bound &&
		w.Kind != certificate.Clip && w.Kind != certificate.Leaf {
		return nil
	}
	fits := (w.Rule <= certificate.Afresh || w.Rule.IsPass()) &&
		!slices.ContainsFunc(w.Phases, func(p certificate.Phase) bool { return !within(p.Neuron, s.net.size) }) &&
		!slices.ContainsFunc(w.Multipliers, func(m certificate.Multiplier) bool { return !within(m.Neuron, s.net.size) })
	switch {
	case !fits:
	case w.Subject.Side == certificate.Case:
		fits = w.admitCase()
	case w.Subject.Side == certificate.Form:
		form, known := s.forms[w.Subject.Index]
		w.top = len(s.net.layers) - 1
		w.cuts = append(w.cuts, cut{form, 0, -1})
		fits = known && w.Kind == certificate.Leaf
	default:
		fits = w.admitNeuron()
	}
	if !fits {
		return errMisfit
	}
	s.allowed.measure(s.net, s.bounds, w.top)
	if w.Subject.Side == certificate.Case {
		return s.requireDefined()
	}
	return nil
}

func within(i, n int) bool { return 0 <= i && i < n }

func (w *work) admitCase() bool {
	s := w.sheet
	if w.Kind != certificate.Leaf && w.Kind != certificate.Clip || !within(w.Subject.Index, len(s.Cases)) {
		return false
	}
	w.top = len(s.net.layers) - 1
	w.rows = s.Cases[w.Subject.Index]
	w.weights = w.Values
	if w.Kind == certificate.Clip {
		w.inputs = append(w.inputs, make([]float64, len(s.Lo))...)
	}
	for _, t := range w.Terms {
		f := s.facts[t.Index]
		if f.subject.Side != certificate.Form || len(f.phases) > 0 || t.Value < 0 {
			return false
		}
		w.cuts = append(w.cuts, cut{f.form, f.value, t.Value})
	}
	return len(w.weights) == len(w.rows) && !slices.ContainsFunc(w.weights, func(v float64) bool { return v < 0 })
}

func (w *work) admitNeuron() bool {
	n, j := w.sheet.net, w.Subject.Index
	switch {
	case !within(j, n.size) || w.Kind == certificate.Clip:
		return false
	case w.Kind == certificate.Split || w.Kind == certificate.Bound && !w.Rule.IsPass():
		return true
	}
	w.top = n.layerOf(j)
	w.row[0], w.sign[0] = j-n.layers[w.top].start, w.Subject.Side.Sign()
	w.rows, w.weights = w.row[:], w.sign[:]
	return w.top > 0
}
