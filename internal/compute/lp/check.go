package lp

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A dual is a row's multiplier.
type dual struct {
	row int
	y   float64
}

// proveBound returns a lower bound on the objective from the current reduced costs.
func (s *Solver) proveBound() float64 {
	s.duals = s.duals[:0]
	s.propose(s.reduced, s.costScale)
	return s.check(s.cost)
}

// proveEmpty reports whether it is certain that basic variable r cannot move far enough the way of sign.
func (s *Solver) proveEmpty(r int, sign float64) bool {
	s.duals = s.duals[:0]
	s.propose(s.at(r), -sign)
	s.proposeRow(s.basic.id[r], sign)
	return s.check(nil) > 0
}

// propose takes multipliers from a form in the nonbasic variables.
func (s *Solver) propose(form []float64, factor float64) {
	for q, v := range s.free.id {
		s.proposeRow(v, form[q]*factor)
	}
}

// proposeRow records y as the scaled multiplier of v, if v is a row and the side that y uses is finite.
func (s *Solver) proposeRow(v id, y float64) {
	if v >= 0 {
		return
	}
	if r := &s.rows[^v]; y > 0 && roundoff.Finite(r.lo) || y < 0 && roundoff.Finite(r.hi) {
		s.duals = append(s.duals, dual{int(^v), y / r.scale})
	}
}

// check returns a lower bound on c·x over the feasible set, from s.duals and the problem as given
// (Neumaier and Shcherbina, 2004). For any y,
//
//	c·x = y·Ax + (c − Aᵀy)·x ≥ Σ min(y_i·lo_i, y_i·hi_i) + Σ min(g_j·lo_j, g_j·hi_j),  g = c − Aᵀy.
//
// No sum here is longer than k = len(duals) + len(vars) + 1, so in any order, fused or not, the result
// is off by at most about k·2⁻⁵³ times the sum of the magnitudes of all products. Twice that is taken off.
func (s *Solver) check(c []float64) float64 {
	g := s.residual
	clear(g[copy(g, c):])
	clear(s.multipliers)
	var sum, magnitude, sizes float64
	for j, cj := range c {
		magnitude += math.Abs(cj) * s.vars[j].size
	}
	for _, d := range s.duals {
		r := &s.rows[d.row]
		s.multipliers[d.row] = d.y
		term := d.y * r.lo
		if d.y < 0 {
			term = d.y * r.hi
		}
		sum += term
		magnitude += math.Abs(term) + math.Abs(d.y)*r.size
		axpy(-d.y, s.row(d.row), g)
	}
	for j, gj := range g {
		v := &s.vars[j]
		term := min(gj*v.lo, gj*v.hi)
		sum += term
		magnitude += math.Abs(term)
		sizes += v.size
	}
	bound := sum - (float64(len(s.duals)+len(g)+4)*roundoff.Ops1*magnitude + roundoff.Underflow*(1+sizes))
	if !roundoff.Finite(bound) {
		bound = math.Inf(-1)
	}
	s.surplus = bound
	return bound
}
