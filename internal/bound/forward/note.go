package forward

import (
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// notes gathers what a [Zonotope] or [Linearise] does to one layer after another, for the log of the region. A nil
// *notes does nothing.
type notes struct {
	r               *layered.Region
	bounds          []noted
	slopes, symbols []certificate.Term
}

type noted struct {
	neuron int
	lo, hi float64
	news   bool
}

func newNotes(r *layered.Region) *notes {
	if r.Log == nil {
		return nil
	}
	return &notes{r: r}
}

func (n *notes) term(j int, value float64) certificate.Term {
	return certificate.Term{Index: n.r.Log.Number(n.r.Origin[j]), Value: record.Finite(value)}
}

// bound takes the bounds that the form of neuron j is about to give it.
func (n *notes) bound(j int, lo, hi float64) {
	b := noted{neuron: j, lo: n.r.Lo[j], hi: n.r.Hi[j]}
	if lo > b.lo {
		b.lo, b.news = lo, true
	}
	if hi < b.hi {
		b.hi, b.news = hi, true
	}
	n.bounds = append(n.bounds, b)
}

func (n *notes) slope(j int, slope float64) {
	if n != nil {
		n.slopes = append(n.slopes, n.term(j, slope))
	}
}

func (n *notes) symbol(j int) {
	if n != nil {
		n.symbols = append(n.symbols, n.term(j, 0))
	}
}

func (n *notes) clear() {
	if n != nil {
		n.bounds = n.bounds[:0]
		n.slopes, n.symbols = n.slopes[:0], n.symbols[:0]
	}
}

// enclosed logs the bounds of a layer.
func (n *notes) enclosed(stored, inhabited bool) {
	if n == nil {
		return
	}
	var lower []certificate.Term
	var upper []float64
	for i, b := range n.bounds {
		if stored || b.news || i == 0 { // the first step starts the forms
			lower, upper = append(lower, n.term(b.neuron, b.lo)), append(upper, record.Finite(b.hi))
		}
	}
	if len(lower) > 0 {
		n.r.Log.Affine(lower, upper, stored)
	}
	if !inhabited {
		n.r.Log.Empty()
	}
}

// passed logs how the forms went through the function of a layer.
func (n *notes) passed(stored bool) {
	if n == nil {
		return
	}
	if len(n.slopes) > 0 {
		n.r.Log.Assign(certificate.Bands, n.slopes)
	}
	if stored && len(n.bounds) > 0 {
		n.r.Log.Assign(certificate.Symbols, n.symbols)
	}
	n.clear()
}

// inlined logs that a layer has given way to its parallel lines.
func (n *notes) inlined(l *layered.Layer) {
	if n == nil {
		return
	}
	for j := l.Start + l.Free; j < l.End(); j++ {
		n.slope(j, 1)
	}
	n.r.Log.Assign(certificate.Inline, n.slopes)
	n.clear()
}

// end logs that the forms are no longer needed.
func (n *notes) end() {
	if n != nil {
		n.r.Log.Affine(nil, nil, false)
	}
}
