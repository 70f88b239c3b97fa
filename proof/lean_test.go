package proof

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

func TestLeaningGivesTheProversLinesAndOnlyLoosens(t *testing.T) {
	rng := rand.New(rand.NewPCG(19, 20))
	rules := []certificate.Rule{certificate.Lines, certificate.Wary}
	for trial := range 2000 {
		prover := interval{-rng.Float64(), 2 * rng.Float64()}
		own := interval{prover.lo * rng.Float64(), prover.hi * rng.Float64()}
		if trial%2 == 0 { // just on a threshold
			own.hi = -own.lo * rules[trial/2%2].Reach()
			prover.hi = math.Max(prover.hi, own.hi)
		}
		s := &sheet{bounds: []interval{own}}
		mark := certificate.Mark{Set: rules[0].Rises(prover.lo, prover.hi), Far: rules[1].Rises(prover.lo, prover.hi)}
		s.lean([]certificate.Mark{mark})
		got := s.bounds[0]
		if got.lo > own.lo || got.hi < own.hi || got.lo < prover.lo*(1+8*unit) || got.hi > prover.hi {
			t.Fatalf("%v is not between %v and %v", got, own, prover)
		}
		for _, rule := range rules {
			if rule.Rises(got.lo, got.hi) != rule.Rises(prover.lo, prover.hi) {
				t.Fatalf("rule %d takes other lines on %v than on %v", rule, got, prover)
			}
		}
	}
}
