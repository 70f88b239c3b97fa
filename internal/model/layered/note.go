package layered

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Note logs what Narrow(j, lo, hi) is about to change, as proved by a rule with the multipliers that
// of gives for each side, unless that is nil. Call it only if r has a log.
func (r *Region) Note(j int, lo, hi float64, rule certificate.Rule,
	of func(certificate.Side) []certificate.Multiplier) {
	if r.CutAt(j) != nil {
		return
	}
	if r.Log.Abridged() && of == nil && rule.IsPass() {
		r.noteWithoutValues(j, lo, hi, rule)
		return
	}
	side := func(s certificate.Side, value float64) float64 {
		var multipliers []certificate.Multiplier
		if of != nil {
			multipliers = of(s)
		}
		r.Log.Bound(certificate.Subject{Side: s, Index: r.Log.Number(r.Origin[j])}, value, rule, multipliers)
		return value
	}
	least, most := r.Lo[j], r.Hi[j]
	if lo > least && lo <= math.MaxFloat64 {
		least = side(certificate.Lower, lo)
	}
	if hi < most && hi >= -math.MaxFloat64 {
		most = side(certificate.Upper, hi)
	}
	if least > most {
		r.Log.Empty()
	} else if r.Log.Abridged() && j >= r.Inputs() || r.hovers(j, least, most) {
		r.Log.Widen(r.appendClaims(nil, j, least, most)) // the checker may have more on the other side
	}
}

// hovers reports whether neuron j is a ReLU that does not move, and whose sign its bounds leave open all the same.
// The search replaces it by its range.
func (r *Region) hovers(j int, lo, hi float64) bool {
	if !r.Still(j) || lo >= 0 || hi <= 0 {
		return false
	}
	l := &r.Layers[r.LayerOf(j)]
	return l.IsReLU() && j < l.Start+l.Free
}

func (r *Region) noteWithoutValues(j int, lo, hi float64, rule certificate.Rule) {
	least, most := r.Lo[j], r.Hi[j]
	if lo > least && lo <= math.MaxFloat64 {
		least = lo
	}
	if hi < most && hi >= -math.MaxFloat64 {
		most = hi
	}
	if least != r.Lo[j] || most != r.Hi[j] {
		r.Log.Narrow(r.Origin[j], least, most, rule)
	}
	if least > most {
		r.Log.Empty()
	}
}

func (r *Region) appendClaims(claims []certificate.Claim, j int, lo, hi float64) []certificate.Claim {
	if !roundoff.Finite(lo, 2*hi) {
		return claims
	}
	if r.hovers(j, lo, hi) {
		lo = min(lo, math.Nextafter(-hi, math.Inf(-1))) // so that the checker's lower line is flat too
	}
	number := r.Log.Number(r.Origin[j])
	return append(claims,
		certificate.Claim{Subject: certificate.Subject{Side: certificate.Lower, Index: number}, Value: lo},
		certificate.Claim{Subject: certificate.Subject{Side: certificate.Upper, Index: number}, Value: hi})
}

// Spans reports whether r has a log that takes intervals a layer at a time, by [Region.NoteLayer].
func (r *Region) Spans() bool { return r.Log != nil && r.Log.Plain() && !r.Folded && !r.Log.Abridged() }

// logs reports whether r has a log, and layer k is a node of the graph.
func (r *Region) logs(k int) bool {
	l := &r.Layers[k]
	return r.Log != nil && l.Size > 0 && r.CutAt(l.Start) == nil
}

// NoteLayer logs a Span or a Carry on layer k. Like the three below, it does nothing without a log.
func (r *Region) NoteLayer(k int, kind certificate.Kind) {
	if r.logs(k) {
		r.Log.OnNode(kind, r.Origin[r.Layers[k].Start].Node)
	}
}

// NoteLift logs that a zonotope starts on layer 0, or passes a later one on with the given slopes. The errors of
// some neurons get symbols.
func (r *Region) NoteLift(k int, symbols []int, slopes []float64) {
	l := &r.Layers[k]
	if r.Log == nil || k > 0 && (!r.logs(k) || l == r.Output()) {
		return
	}
	marks := make([]certificate.Mark, len(symbols))
	for i, j := range symbols {
		marks[i].Index = r.Log.Number(r.Origin[j])
	}
	if k == 0 {
		r.Log.Lift(0, marks, nil)
		return
	}
	var terms []certificate.Term
	for i := 0; i < l.Free && !l.IsReLU(); i++ {
		number := r.Log.Number(r.Origin[l.Start+i])
		terms = append(terms, certificate.Term{Index: number, Value: record.Finite(slopes[i])})
	}
	r.NoteUnstable(k)
	r.Log.Lift(r.Origin[l.Start].Node, marks, terms)
}

// NoteUnstable logs the bounds of the unstable neurons of layer k. It must come between a step that leaves the
// checker to find those, and any pass that takes lines from them.
func (r *Region) NoteUnstable(k int) {
	l := &r.Layers[k]
	if !r.logs(k) {
		return
	}
	for start := l.Start; start < l.Start+l.Free; start += claimedAtOnce {
		var claims []certificate.Claim
		for j := start; j < min(start+claimedAtOnce, l.Start+l.Free); j++ {
			if r.State(l, j) == Unstable || r.hovers(j, r.Lo[j], r.Hi[j]) {
				claims = r.appendClaims(claims, j, r.Lo[j], r.Hi[j])
			}
		}
		r.Log.Widen(claims)
	}
}

// claimedAtOnce is the most neurons in one step of NoteUnstable.
const claimedAtOnce = 1 << 12

// NoteEmpty logs that the last step on a layer has made some bounds cross.
func (r *Region) NoteEmpty() {
	if r.Log != nil {
		r.Log.Empty()
	}
}

// IntervalRule returns the rule by which the checker repeats interval arithmetic on r.
func (r *Region) IntervalRule() certificate.Rule {
	if r.Folded {
		return certificate.Ranges
	}
	return certificate.Intervals
}

// NoteFirstIntervals logs that intervals are about to narrow all of a layer that is not sealed, in a net that has more
// than ReLUs. It reports whether it did.
func (r *Region) NoteFirstIntervals(l *Layer) bool {
	if r.Log.Plain() || l.Sealed() || r.Folded || l.Size == 0 {
		return false
	}
	r.Log.Enclose(r.Origin[l.Start])
	return true
}

// IntervalStops returns the multipliers that go with that rule on layer k, or nil for none. A folded net keeps each
// of its ReLUs as a variable, even once that is always on.
func (r *Region) IntervalStops(k int) func(certificate.Side) []certificate.Multiplier {
	if r.Log == nil || !r.Folded {
		return nil
	}
	var stops []certificate.Multiplier
	for _, l := range r.Layers[:k] {
		for j := l.Start; j < l.Start+l.Free && l.IsReLU(); j++ {
			if r.Lo[j] >= 0 {
				stops = append(stops, certificate.Multiplier{Neuron: r.Log.Number(r.Origin[j]), Use: certificate.Fixed})
			}
		}
	}
	if stops == nil {
		return nil
	}
	return func(certificate.Side) []certificate.Multiplier { return stops }
}

// CutAt returns the cut that neuron j stands for, or nil.
func (n *Net) CutAt(j int) *Cut {
	if i := j - n.Output().Start + len(n.Cuts); i >= 0 && i < len(n.Cuts) {
		return &n.Cuts[i]
	}
	return nil
}
