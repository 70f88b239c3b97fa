package proof_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

func integerRows(rng *rand.Rand, inputs, outputs int) (rows [][]float64) {
	for range outputs {
		row := make([]float64, inputs+1)
		for i := range row {
			row[i] = float64(rng.IntN(5) - 2)
		}
		rows = append(rows, row)
	}
	return rows
}

// With small integer weights the greatest output is often an integer, so the strict query is a tie.
func TestTies(t *testing.T) {
	rng, split := rand.New(rand.NewPCG(9, 10)), 0
	for trial := range 400 {
		net := rowsNet(integerRows(rng, 2, 3), integerRows(rng, 3, 3), integerRows(rng, 3, 1))
		limit := -1e9
		for _, corner := range [][]float64{{-1, -1}, {-1, 1}, {1, -1}, {1, 1}} {
			limit = max(limit, net.Eval(corner)[0])
		}
		var file bytes.Buffer
		in, o := pose(net, "(> Y_0 %v)", limit), []lodestar.Options{inputs, dual, learner, simplex}[trial%4]
		o.Threads, o.Proof = 1, &file
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		result := fixture.Must(lodestar.Verify(ctx, net, in.query, o))
		if cancel(); result.Verdict == lodestar.Sat {
			continue
		} else if result.Verdict != lodestar.Unsat {
			t.Fatalf("trial %d: %+v", trial, result)
		}
		if err := in.check(file.Bytes()); err != nil {
			t.Errorf("trial %d: %v", trial, err)
		}
		if pose(net, "(>= Y_0 %v)", limit).check(file.Bytes()) == nil {
			t.Errorf("trial %d: accepted for the limit itself", trial)
		}
		for _, s := range decode(file.Bytes()) {
			if s.Kind == certificate.Exact && len(s.Phases) > s.Other {
				split++
			}
		}
	}
	if split == 0 {
		t.Error("no proof in rationals split a ReLU")
	}
}
