package acceptance

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// onReLU returns a ReLU of two inputs, and a query about it that declares the given type.
func onReLU(t *testing.T, element, conditions string) (*network.Network, *property.Query) {
	const text = "(declare-network f (declare-input X %[1]s [2]) (declare-output Y %[1]s [2])) (assert (and %s))"
	net := fixture.Chain(network.Float32, network.Shape{2}, network.ReLU)
	return net, parseQuery(t, fmt.Sprintf(text, element, conditions))
}

const unitSquare = "(<= 0 X[0] 1) (<= 0 X[1] 1)"

func TestAFloat32PropertyIsEvaluatedInFloat32(t *testing.T) {
	const sat, unsat = lodestar.Sat, lodestar.Unsat
	for conditions, want := range map[string]struct{ float32, real lodestar.Verdict }{
		unitSquare + "(>= Y[0] 1.00000002)":                                          {sat, unsat},
		unitSquare + "(> Y[0] 0.99999999)":                                           {unsat, sat},
		unitSquare + "(>= Y[0] (+ 1 0.00000005 0.00000005))":                         {sat, unsat},
		unitSquare + "(>= (+ Y[0] Y[1]) 2.001)":                                      {unsat, unsat},
		unitSquare + "(>= (* Y[0] Y[1]) 1.001)":                                      {unsat, unsat},
		unitSquare + "(>= Y[0] 1e39)":                                                {unsat, unsat},
		unitSquare + "(== (+ X[0] X[1]) 0.75) (>= Y[0] 0.625)":                       {sat, sat},
		"(<= 1.00000002 X[0] 1) (== X[1] 0)":                                         {sat, unsat},
		"(<= 16777216 X[0] 16777218) (<= 0.5 X[1] 0.75) (<= (+ Y[0] Y[1]) 16777216)": {sat, unsat},
		"(<= 1 X[0] 2) (<= 1e-8 X[1] 2e-8) (<= (+ X[0] X[1]) 1)":                     {sat, unsat},
		"(== X[0] 4097) (== X[1] 0) (<= (* Y[0] Y[0]) 16785408)":                     {sat, unsat},
		"(>= X[0] 0) (>= X[1] 0) (<= (+ X[0] X[1]) 1) (>= Y[0] 1.001)":               {unsat, unsat},
	} {
		net, q := onReLU(t, "float32", conditions)
		for arithmetic, want := range map[lodestar.Arithmetic]lodestar.Verdict{"": want.float32, "real": want.real} {
			r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{Threads: 1, Arithmetic: arithmetic})
			if err != nil || r.Verdict != want {
				t.Errorf("%s in %q: %v (%s), %v; want %v", conditions, arithmetic, r.Verdict, r.Reason, err, want)
			}
		}
	}
}

func TestAnOverflowInAFloat32PropertyIsNeverProvedAway(t *testing.T) {
	net, q := onReLU(t, "float32", "(<= 1e9 X[0] 2e9) (== X[1] 0) (>= (* 1e-30 (* 1e30 Y[0])) 1e10)")
	if r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{}); err != nil || r.Verdict == lodestar.Unsat {
		t.Errorf("got %v, %v", r.Verdict, err)
	}
}

// A certificate may have been written for float32 execution against the property's exact numbers.
func TestACertificateCountsOnlyForTheReadingThatItProves(t *testing.T) {
	for limit, inFloat32 := range map[string]bool{"1.00000002": false, "1.1": true} {
		net, q := onReLU(t, "float32", unitSquare+"(>= Y[0] "+limit+")")
		var certificate bytes.Buffer
		o := lodestar.Options{Arithmetic: lodestar.ArithmeticFloat32, Proof: &certificate}
		r, err := lodestar.Verify(t.Context(), net, q.WithFloat32(nil), o)
		if err != nil || r.Verdict != lodestar.Unsat {
			t.Fatalf("%s: %v, %v", limit, r.Verdict, err)
		}
		_, err = lodestar.Check(t.Context(), net, q, bytes.NewReader(certificate.Bytes()), lodestar.Options{})
		if (err == nil) != inFloat32 {
			t.Errorf("%s as declared: %v", limit, err)
		}
		o = lodestar.Options{Arithmetic: lodestar.ArithmeticReal}
		s, err := lodestar.Check(t.Context(), net, q, &certificate, o)
		if err != nil || s.Arithmetic != "real" {
			t.Errorf("%s in real arithmetic: valid for %q, %v", limit, s.Arithmetic, err)
		}
	}
}
