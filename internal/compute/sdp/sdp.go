// Package sdp relaxes a quadratic program to a semidefinite one, and finds its multipliers by an interior-point method
// (Helmberg, Rendl, Vanderbei and Wolkowicz, SIAM J. Optim. 1996). It is approximate: its caller must prove a bound.
package sdp

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// A Program asks for the least vᵀ·Cost·v. Its constraints are, in order:
//
//   - v² ≤ 1, for each of the first Boxed variables;
//   - v² ≤ (form·v)², for each later variable but the last and one of the first Forms, which reads no variable from
//     its own on but the last;
//   - v = 1, for the last variable;
//   - (form·v)² ≤ 1, for each further form.
//
// The relaxation puts any positive semidefinite matrix in place of v·vᵀ: the moments of a cloud of points.
type Program struct {
	Cost, Forms Matrix
	Boxed       int
}

// last returns the number of the last variable, and of its constraint.
func (p *Program) last() int { return p.Cost.Rows - 1 }

// ConstraintOf returns the constraint that has a form, and the sign of the form's square on its left side.
func (p *Program) ConstraintOf(form int) (constraint int, sign float64) {
	if p.Boxed+form < p.last() {
		return p.Boxed + form, -1
	}
	return p.Boxed + form + 1, 1
}

// Limit returns the right side of a constraint, once all of its squares are on the left.
func (p *Program) Limit(constraint int) float64 {
	if constraint >= p.Boxed && constraint < p.last() {
		return 0
	}
	return 1
}

// A Solver keeps its storage from one program to the next. The zero value is ready, for one goroutine.
type Solver struct {
	Program
	Multipliers []float64 // of the constraints; only that of the equation may be negative
	Moments     Matrix
	Steps       int // of the last solve

	lagrangian            Matrix    // Cost, plus each multiplier times the left side of its constraint
	room                  []float64 // that the moments should leave in each constraint
	dMultipliers, dRoom   []float64
	dLagrangian, dMoments Matrix
	inverse               Matrix // of the Lagrangian
	normal                Matrix // Newton's equations
	across                Matrix // Forms, transposed
	ofMoments, ofInverse  image
	weights               []float64
	left, right           Matrix
	factor, other         Factor
}

// An image holds F·M and F·M·Fᵀ, for the forms F and a symmetric matrix M.
type image struct{ once, twice Matrix }

// The method's tuning.
const (
	mostSteps    = 30
	backtracks   = 12
	backtrack    = 0.7  // the factor on a step that leaves the cone
	boundary     = 0.95 // the share of the way to a bound that a step may go
	dominance    = 1.2  // of the first Lagrangian's diagonal
	leastMoment  = 1e-12
	feasible     = 0.05 // the share of the first excess over the constraints that counts as none
	fastCentring = 0.15 // the factor on the duality gap that a step aims for, after a long one
	slowCentring = 0.5  // and after a short one
)

// Solve raises the dual bound until enough reports true for it and for about the most that it could yet gain. It
// reports false if it has no multipliers, or if the context ends first.
func (s *Solver) Solve(ctx context.Context, enough func(bound, gap float64) bool) bool {
	s.Steps = 0
	if !s.start() {
		return false
	}
	centring, excess := slowCentring, 1.0
	for range mostSteps {
		if ctx.Err() != nil {
			return false
		}
		products := s.lagrangian.Dot(&s.Moments) + kernel.Active[float64]().Dot(s.room, s.Multipliers)
		gap := products
		if excess > feasible {
			gap = math.Inf(1)
		}
		if enough(s.bound(), gap) || !s.direct(centring*products/float64(s.last()+len(s.room))) {
			break
		}
		s.Steps++
		primal := s.advance(&s.other, &s.Moments, &s.dMoments, s.room, s.dRoom)
		dual := s.advance(&s.factor, &s.lagrangian, &s.dLagrangian, s.Multipliers, s.dMultipliers)
		if primal == 0 || dual == 0 {
			break
		}
		excess *= 1 - primal
		centring = slowCentring + (fastCentring-slowCentring)*min(primal, dual)
	}
	return true
}

// bound returns the least cost that the multipliers allow.
func (s *Solver) bound() float64 {
	pivot := s.factor.Row(s.last())[s.last()]
	bound := pivot * pivot
	for i, y := range s.Multipliers {
		bound -= y * s.Limit(i)
	}
	return bound
}

// AddConstraints adds to m each multiplier times the left side of its constraint.
func (s *Solver) AddConstraints(m *Matrix, multipliers []float64) {
	s.weights = s.weights[:0]
	for form := range s.Forms.Rows {
		constraint, sign := s.ConstraintOf(form)
		s.weights = append(s.weights, sign*multipliers[constraint])
	}
	m.AddSquares(s.weights, &s.Forms, &s.left)
	for i := range m.Rows {
		m.Row(i)[i] += multipliers[i]
	}
}

// start takes diagonal moments that use half of each variable's constraint, and multipliers that make the diagonal of
// the Lagrangian dominant.
func (s *Solver) start() bool {
	k, n := kernel.Active[float64](), s.Cost.Rows
	count := s.Boxed + s.Forms.Rows + 1
	s.across.Transpose(&s.Forms)
	s.room, s.dRoom = kernel.Zeros(s.room, count), kernel.Zeros(s.dRoom, count)
	s.Multipliers, s.dMultipliers = kernel.Zeros(s.Multipliers, count), kernel.Zeros(s.dMultipliers, count)
	spread := s.dRoom[:n]
	spread[n-1] = 1
	for i := range n - 1 {
		limit := 1.0
		if i >= s.Boxed {
			limit = leastMoment
			for j, w := range s.Forms.Row(i - s.Boxed) {
				limit += w * w * spread[j] * spread[j]
			}
		}
		s.room[i], spread[i] = limit/2, math.Sqrt(limit/2)
	}
	s.Moments.Reset(n, n)
	size := leastMoment
	for i := range n {
		s.Moments.Row(i)[i] = spread[i] * spread[i]
		size += spread[i] * k.DotAbs(s.Cost.Row(i), spread) / float64(n)
	}
	for i := n; i < count; i++ {
		s.room[i], s.Multipliers[i] = 1, size
	}
	s.lagrangian.Copy(&s.Cost, n)
	for turn := range n {
		i := (2*n - 2 - turn) % n // a multiplier changes only the rows before its own, and the last
		y := dominance*k.DotAbs(s.lagrangian.Row(i), spread)/spread[i] + size/(spread[i]*spread[i])
		s.Multipliers[i] = y
		if s.Limit(i) == 0 {
			form := s.Forms.Row(i - s.Boxed)
			for j, w := range form {
				if w != 0 {
					k.Axpy(s.lagrangian.Row(j), form, -y*w)
				}
			}
		}
	}
	s.lagrangian.Copy(&s.Cost, n)
	s.AddConstraints(&s.lagrangian, s.Multipliers)
	return s.factor.Of(&s.lagrangian)
}

// direct finds Newton's step towards the point of the central path at which each product of a variable and its dual is
// tau. It reports false if rounding has spoiled the equations.
func (s *Solver) direct(tau float64) bool {
	n := s.Cost.Rows
	s.factor.invert(&s.inverse, &s.left)
	s.apply(&s.ofMoments, &s.Moments)
	s.apply(&s.ofInverse, &s.inverse)
	s.formEquations()
	for i, y := range s.Multipliers {
		s.dMultipliers[i] = -s.Limit(i)
		if i < n {
			s.dMultipliers[i] += tau * s.inverse.Row(i)[i]
		}
		if i != s.last() {
			s.dMultipliers[i] += tau / y
			s.normal.Row(i)[i] += s.room[i] / y
		}
	}
	for form := range s.Forms.Rows {
		constraint, sign := s.ConstraintOf(form)
		s.dMultipliers[constraint] += sign * tau * s.ofInverse.twice.Row(form)[form]
	}
	if !s.other.Of(&s.normal) {
		return false
	}
	s.other.solve(s.dMultipliers)
	for i, y := range s.Multipliers {
		s.dRoom[i] = (tau-s.room[i]*s.dMultipliers[i])/y - s.room[i]
	}
	s.dRoom[s.last()] = 0
	s.dLagrangian.Reset(n, n)
	s.AddConstraints(&s.dLagrangian, s.dMultipliers)
	s.left.Product(&s.dLagrangian, &s.Moments)
	s.right.Product(&s.inverse, &s.left)
	s.left.Transpose(&s.right)
	s.dMoments.Reset(n, n)
	s.dMoments.Add(tau, &s.inverse)
	s.dMoments.Add(-1, &s.Moments)
	s.dMoments.Add(-0.5, &s.left)
	s.dMoments.Add(-0.5, &s.right)
	return true
}

func (s *Solver) apply(out *image, m *Matrix) {
	out.once.Product(&s.Forms, m)
	out.twice.Product(&out.once, &s.across)
}

// formEquations sets the upper half of normal to the traces of A·Moments·B·inverse, for the left sides A and B of all
// constraints.
func (s *Solver) formEquations() {
	n := s.Cost.Rows
	s.normal.Reset(len(s.room), len(s.room))
	for i := range n {
		row, moments, inverse := s.normal.Row(i), s.Moments.Row(i), s.inverse.Row(i)
		for j := i; j < n; j++ {
			row[j] = moments[j] * inverse[j]
		}
	}
	for form := range s.Forms.Rows {
		i, sign := s.ConstraintOf(form)
		row, inverse := s.normal.Row(i), s.ofInverse.once.Row(form)
		for j, moment := range s.ofMoments.once.Row(form) {
			if j <= i {
				s.normal.Row(j)[i] += sign * moment * inverse[j]
			}
			if j >= i {
				row[j] += sign * moment * inverse[j]
			}
		}
		moments, inverse := s.ofMoments.twice.Row(form), s.ofInverse.twice.Row(form)
		for other := form; other < len(moments); other++ {
			j, otherSign := s.ConstraintOf(other)
			row[j] += sign * otherSign * moments[other] * inverse[other]
		}
	}
}

// advance moves a matrix and a vector as far in a direction as keeps the first positive definite, and the second
// positive in each inequality. It leaves the matrix factored in f, and returns the length of the step, or 0 for none.
func (s *Solver) advance(f *Factor, m, dm *Matrix, v, dv []float64) float64 {
	length := 1.0
	for i, d := range dv {
		if d < 0 && i != s.last() {
			length = min(length, -boundary*v[i]/d)
		}
	}
	for range backtracks {
		s.left.Copy(m, m.Rows)
		s.left.Add(length, dm)
		if f.Of(&s.left) {
			*m, s.left = s.left, *m
			kernel.Active[float64]().Axpy(v, dv, length)
			return length
		}
		length *= backtrack
	}
	return 0
}
