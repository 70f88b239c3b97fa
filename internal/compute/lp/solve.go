package lp

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Status tells why a solve ended.
type Status uint8

// The statuses.
const (
	Failed     Status = iota // numerical trouble, or a number that is not finite
	Stopped                  // by the context or the limit on pivots
	Optimal                  // Bound and Value agree closely
	Infeasible               // proved; Bound is +Inf
	CutOff                   // Bound is above the cutoff
	Reached                  // Value is below the target
)

// A Result is the outcome of a solve.
type Result struct {
	Status Status
	// Bound is at most the objective at every feasible point, in real arithmetic, whatever the status.
	Bound float64
	// Value is the objective at [Solver.Point]. It proves nothing.
	Value  float64
	Pivots int
}

// Tolerances, on scaled values. They affect only how tight a bound is.
const (
	primalTolerance = 1e-9
	dualTolerance   = 1e-10
	pivotTolerance  = 1e-10
	gapTolerance    = 1e-7
)

// stallLimit is the number of pivots in a row without progress that sets off a remedy for cycling.
const stallLimit = 20

// manyFlips is the number of variables at the wrong bound from which a new objective goes to the dual
// method. That moves them all at once, where the primal method would take a step for each; but only
// that can end early at a target.
const manyFlips = 64

// The limits of a solve. A line is a row or a column.
const (
	retries                   = 2        // after a failure
	basePivots, pivotsPerLine = 1000, 20 // before it gives up
	baseAge, agePerLine       = 200, 20  // pivots before the tableau is computed afresh
	pollInterval              = 32       // pivots between looks at the context
	largeTableau              = 1 << 14  // entries, from which every pivot is worth a look
)

// scratch is what a solve needs besides the problem. It is not copied.
type scratch struct {
	column, solved, weights, residual []float64
	chosen                            selection
	breaks                            []breakpoint
	blockers                          []blocker
	duals                             []dual
	multipliers                       []float64 // the duals, by row
	surplus                           float64   // the bound that they prove
	saved                             snapshot
	random                            rand.PCG
	done                              <-chan struct{}
	pivots, limit                     int
}

// Minimize solves the problem from the current basis. Once its storage has grown it does not allocate.
func (s *Solver) Minimize(ctx context.Context) Result {
	return s.Decide(ctx, math.Inf(-1), math.Inf(1))
}

// Decide is Minimize, but may end early at a feasible point whose value is below target,
// or with a proved bound above cutoff.
func (s *Solver) Decide(ctx context.Context, target, cutoff float64) Result {
	s.prepare(ctx)
	switch {
	case s.invalid:
		return Result{Status: Failed, Bound: math.Inf(-1), Value: math.NaN()}
	case s.crossed():
		return Result{Status: Infeasible, Bound: math.Inf(1), Value: math.NaN()}
	}
	res := s.attempt(target, cutoff)
	for retry := 0; retry < retries && res.Status == Failed; retry++ {
		if retry > 0 { // the basis itself may be the trouble
			s.startOver()
		}
		s.refactor()
		res = s.attempt(target, cutoff)
	}
	res.Pivots = s.pivots
	return res
}

func (s *Solver) prepare(ctx context.Context) {
	m, n := len(s.rows), len(s.vars)
	s.column = resize(s.column, m)
	s.weights = resize(s.weights, n)
	s.residual = resize(s.residual, n)
	s.breaks, s.duals = resize(s.breaks, n), s.duals[:0]
	s.multipliers, s.surplus = resize(s.multipliers, m), math.Inf(-1)
	clear(s.multipliers)
	s.done = ctx.Done()
	s.pivots = 0
	s.limit = basePivots + pivotsPerLine*(m+n)
	s.random.Seed(1, 1)
	if s.unscaled {
		s.rescale()
	} else if s.age > baseAge+agePerLine*min(m, n) {
		s.refactor()
	}
}

// crossed reports whether the bounds of some variable or row admit no value.
func (s *Solver) crossed() bool {
	for _, list := range [...][]variable{s.vars, s.rows} {
		for i := range list {
			if v := &list[i]; v.lo > v.hi || v.lo > math.MaxFloat64 || v.hi < -math.MaxFloat64 {
				return true
			}
		}
	}
	return false
}

// startOver names the rows as the basis, for refactor to build.
func (s *Solver) startOver() {
	for j := range s.free.id {
		s.free.id[j] = id(j)
	}
	for i := range s.basic.id {
		s.basic.id[i] = ^id(i)
	}
}

// attempt runs the dual method until the point is feasible, then the primal method, which has work
// to do only if the objective is new or the dual method had to perturb it.
func (s *Solver) attempt(target, cutoff float64) Result {
	far := false
	if s.repriced {
		s.price()
		far = math.IsInf(target, -1) && len(s.misplaced()) >= manyFlips
	}
	if s.moved {
		s.evaluate()
	}
	status := Optimal
	if far || !s.feasible() {
		status = s.dual(cutoff)
	}
	if s.repriced {
		s.price()
	}
	if status == Optimal {
		status = s.primal(target)
	}
	res := Result{Status: status, Bound: math.Inf(1), Value: s.objective()}
	if status != Infeasible {
		res.Bound = s.proveBound()
	}
	gap := math.Abs(res.Value-res.Bound) / (s.costScale + math.Abs(res.Value))
	if status == Optimal && !(gap <= gapTolerance) || status == CutOff && !(res.Bound > cutoff) {
		res.Status = Failed
	}
	return res
}

func (s *Solver) feasible() bool {
	x := s.basic.x
	lo, hi := s.basic.lo[:len(x)], s.basic.hi[:len(x)]
	for r, v := range x {
		if v < lo[r]-primalTolerance || v > hi[r]+primalTolerance {
			return false
		}
	}
	return true
}

// objective returns the objective at the current point.
func (s *Solver) objective() float64 {
	sum := 0.0
	for j, c := range s.cost {
		if c != 0 {
			sum += c * s.Value(j)
		}
	}
	return sum
}

// scaled returns the scaled objective that corresponds to value.
func (s *Solver) scaled(value float64) float64 {
	if !roundoff.Finite(value) {
		return value
	}
	for j, c := range s.cost {
		value -= c * s.vars[j].centre
	}
	return value / s.costScale
}

// spend counts a pivot, and reports whether the solve may go on.
func (s *Solver) spend() bool {
	if s.pivots >= s.limit {
		return false
	}
	if s.done != nil && (s.pivots%pollInterval == pollInterval-1 || len(s.entries) > largeTableau) {
		select {
		case <-s.done:
			return false
		default:
		}
	}
	s.pivots++
	return true
}

// noise returns a pseudo-random number in [1, 2).
func (s *Solver) noise() float64 { return 1 + float64(s.random.Uint64()>>11)*0x1p-53 }
