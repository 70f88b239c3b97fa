package lp

import (
	"math/rand/v2"
	"testing"
)

func TestLossesCoverWhatWideningCosts(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 0))
	var narrow, wide Solver
	lossy, stillEmpty := 0, 0
	for trial := range 2000 {
		p := oftenInfeasible(rng, 2+rng.IntN(8), 1+rng.IntN(8))
		p.load(&narrow)
		p.load(&wide)
		j, i := rng.IntN(len(p.lo)), rng.IntN(len(p.rows))
		narrow.SetBounds(j, p.lo[j], p.lo[j])
		lo, hi := p.rowLo[i]-rng.Float64(), p.rowHi[i]+rng.Float64()
		wide.SetRowBounds(i, lo, hi)
		before, after := narrow.Minimize(t.Context()), wide.Minimize(t.Context())
		left := narrow.Surplus() - narrow.Loss(j, p.lo[j], p.hi[j]) - narrow.RowLoss(i, lo, hi)
		switch {
		case before.Status == Infeasible && left > 0:
			if stillEmpty++; after.Status != Infeasible {
				t.Fatalf("trial %d: the widened problem should be infeasible, but is %+v", trial, after)
			}
		case before.Status == Optimal:
			if left > after.Value+1e-7 {
				t.Fatalf("trial %d: bound %g after losses is above the optimum %g", trial, left, after.Value)
			}
			if after.Value < before.Bound-1e-3 {
				lossy++
			}
		}
	}
	if lossy < 100 || stillEmpty < 20 {
		t.Errorf("only %d trials lost anything, and %d stayed infeasible", lossy, stillEmpty)
	}
}
