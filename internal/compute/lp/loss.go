package lp

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Loss returns at least what the last solve's proof would lose if variable j had the wider bounds lo
// and hi, and the same multipliers. The losses of different variables and rows add up.
func (s *Solver) Loss(j int, lo, hi float64) float64 {
	v := &s.vars[j]
	if !(max(-lo, hi) <= v.size) { // the proof's allowance for rounding reaches no farther
		return math.Inf(1)
	}
	return loss(s.residual[j], v, lo, hi)
}

// RowLoss is Loss for row i.
func (s *Solver) RowLoss(i int, lo, hi float64) float64 {
	return loss(s.multipliers[i], &s.rows[i], lo, hi)
}

func loss(y float64, v *variable, lo, hi float64) float64 {
	switch {
	case y > 0:
		return y * (v.lo - lo) * (1 + roundoff.Ops4)
	case y < 0:
		return -y * (hi - v.hi) * (1 + roundoff.Ops4)
	}
	return 0
}

// Surplus returns the bound that the last solve's multipliers prove: on the objective or, after
// Infeasible, on zero. The problem stays refuted while the losses add up to less than that.
func (s *Solver) Surplus() float64 { return s.surplus }

// Reduced returns the coefficient of variable j in the last solve's proof. At any point within the bounds, the
// objective exceeds [Solver.Surplus] by at least each coefficient times its variable's distance from the cheaper bound,
// plus each multiplier times its row's distance from the side that it uses.
func (s *Solver) Reduced(j int) float64 { return s.residual[j] }
