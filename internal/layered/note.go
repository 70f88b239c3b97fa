package layered

import (
	"math"

	"github.com/lodestar-verifier/lodestar/proof"
)

// Note logs what Narrow(j, lo, hi) is about to change, as proved by a rule with the multipliers that
// of gives for each side, unless that is nil. Call it only if r has a log.
func (r *Region) Note(j int, lo, hi float64, rule proof.Rule, of func(proof.Side) []proof.Multiplier) {
	if r.CutAt(j) != nil {
		return
	}
	side := func(s proof.Side, value float64) float64 {
		var multipliers []proof.Multiplier
		if of != nil {
			multipliers = of(s)
		}
		r.Log.Bound(proof.Subject{Side: s, Index: r.Log.Number(r.Origin[j])}, value, rule, multipliers)
		return value
	}
	least, most := r.Lo[j], r.Hi[j]
	if lo > least && lo <= math.MaxFloat64 {
		least = side(proof.Lower, lo)
	}
	if hi < most && hi >= -math.MaxFloat64 {
		most = side(proof.Upper, hi)
	}
	if least > most {
		r.Log.Empty()
	}
}

// intervalRule returns the rule by which the checker repeats interval arithmetic on r.
func (r *Region) intervalRule() proof.Rule {
	if r.Folded {
		return proof.Ranges
	}
	return proof.Intervals
}

// CutAt returns the cut that neuron j stands for, or nil.
func (n *Net) CutAt(j int) *Cut {
	if i := j - n.Output().Start + len(n.Cuts); i >= 0 && i < len(n.Cuts) {
		return &n.Cuts[i]
	}
	return nil
}
