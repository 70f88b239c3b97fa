package vnnlib

import (
	"math"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/property"
)

func FuzzParseInputs(f *testing.F) {
	queries := []*property.Query{
		mustRead(f, declared+"(assert (<= X_0 1))"),
		mustRead(f, tensors+"(assert (<= P[0,0] 1.0))"),
	}
	f.Add("sat\n((X_0 0.25)\n(X_1 -1e-3)\n(Y_0 3.0))\n")
	f.Add("sat\nP real [1,2]\n0.5\n1\nQ real []\n2\nR real [1,2]\n3\n4\n")
	f.Add("unsat\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, q := range queries {
			point, err := ParseInputs(text, q)
			for i := 0; i < len(q.Tensors) && err == nil; i++ {
				whole := len(point[i]) == q.Tensors[i].Size() &&
					!slices.ContainsFunc(point[i], func(x float64) bool { return math.IsNaN(x - x) })
				if whole != (q.Tensors[i].Role == property.Input) {
					t.Fatalf("%s has the values %v", q.Tensors[i].Name, point[i])
				}
			}
		}
	})
}
