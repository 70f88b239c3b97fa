package acceptance

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// A claim of isomorphism is never relied on, so a false one cannot change the verdict.
func TestAFalseIsomorphismIsHarmless(t *testing.T) {
	relu := fixture.Chain(network.Float32, network.Shape{1}, network.ReLU)
	abs := fixture.Chain(network.Float32, network.Shape{1}, network.Neg, network.Abs)
	for condition, want := range map[string]lodestar.Verdict{"(>= D[0] (+ B[0] 0.5))": lodestar.Sat, "(<= D[0] (- B[0] 0.5))": lodestar.Unsat} {
		q := fixture.Must(vnnlib.Read(strings.NewReader(`
			(declare-network f (declare-input A real [1]) (declare-output B real [1]))
			(declare-network g (isomorphic-to f) (declare-input C real [1]) (declare-output D real [1]))
			(assert (and (<= -1 A[0] 1) (== A[0] C[0]) ` + condition + "))")))
		if r, err := lodestar.VerifyAll(t.Context(), []*network.Network{relu, abs}, q, lodestar.Options{}); err != nil || r.Verdict != want {
			t.Errorf("%s: verdict %v, error %v", condition, r.Verdict, err)
		}
	}
}
