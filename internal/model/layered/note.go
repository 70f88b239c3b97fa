package layered

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// Note logs what Narrow(j, lo, hi) is about to change, as proved by a rule with the multipliers that
// of gives for each side, unless that is nil. Call it only if r has a log.
func (r *Region) Note(j int, lo, hi float64, rule certificate.Rule,
	of func(certificate.Side) []certificate.Multiplier) {
	if r.CutAt(j) != nil {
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
	}
}

// IntervalRule returns the rule by which the checker repeats interval arithmetic on r.
func (r *Region) IntervalRule() certificate.Rule {
	if r.Folded {
		return certificate.Ranges
	}
	return certificate.Intervals
}

// CutAt returns the cut that neuron j stands for, or nil.
func (n *Net) CutAt(j int) *Cut {
	if i := j - n.Output().Start + len(n.Cuts); i >= 0 && i < len(n.Cuts) {
		return &n.Cuts[i]
	}
	return nil
}
