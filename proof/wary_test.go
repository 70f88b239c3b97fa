package proof_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

// Real arithmetic takes a Bound for each side, and the default a Narrow for each layer.
func TestTheCheckerFollowsWaryLines(t *testing.T) {
	rng := rand.New(rand.NewPCG(21, 22))
	unsat, sat := edge(t, denseNet(rng, 3, 24, 5, false), "(>= Y_0 %v)", 0.1)
	for arithmetic, kind := range map[lodestar.Arithmetic]certificate.Kind{
		lodestar.ArithmeticReal: certificate.Bound, "": certificate.Narrow,
	} {
		o := lodestar.Options{Threads: 1, Arithmetic: arithmetic}
		plain := fixture.Must(lodestar.Verify(t.Context(), unsat.net, unsat.query, o))
		var file bytes.Buffer
		o.Proof = &file
		recorded := fixture.Must(lodestar.Verify(t.Context(), unsat.net, unsat.query, o))
		if recorded.Nodes != plain.Nodes {
			t.Errorf("%q: %d nodes, and %d with a certificate", arithmetic, plain.Nodes, recorded.Nodes)
		}
		if err := unsat.check(file.Bytes()); err != nil {
			t.Errorf("%q: %v", arithmetic, err)
		}
		if sat.check(file.Bytes()) == nil {
			t.Errorf("%q: accepted for a sat instance", arithmetic)
		}
		isWary := func(s certificate.Step) bool { return s.Kind == kind && s.Rule == certificate.Wary }
		if !slices.ContainsFunc(decode(file.Bytes()), isWary) {
			t.Errorf("%q: no step of kind %d is wary", arithmetic, kind)
		}
	}
}
