package solve

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bab/enumerate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A problem with integers or finite choices is searched as its convex hull would be, so that they never make it
// harder. The lattice comes in where that does not do:
//
//   - A finite region is enumerated, once the search has spent about as much as that costs.
//   - A point of the hull that meets a case starts a search on the lattice nearby.
//   - If that fails the hull cannot be proved. Input splits follow the lattice, and go on. Any other search
//     ends, and the two halves of the lattice are searched in its place.

// The tuning of all that.
const (
	roundPoints   = 1 << 14 // that cost as much as the rounds up to one of size 1
	passSize      = 0.25    // that of a round which costs as much as the passes
	chunkPoints   = 256     // that a thread takes at once
	nodesPerValue = 256     // of the discrete inputs, after which a search that does not split them is divided
	firstClimbs   = 16      // after which only one in so many points off the lattice starts a climb
)

// inCells returns the search that takes the place of s, which has not begun, if some real inputs are in effect finite
// choices. Neither a certificate nor a saved tree can speak of those.
func (s *search) inCells() *search {
	if celled := s.problem.InCells(); celled != s.problem && s.log == nil {
		return s.newSearch(celled, nil, fresh{})
	}
	return s
}

func (s *search) hasLattice() bool { return s.problem.Lattice != nil }

// fewSteppedPoints reports whether a net with step functions, which bounds serve badly, has few points to run on.
func (s *search) fewSteppedPoints() bool {
	if !s.hasLattice() {
		return false
	}
	count, moving := s.problem.Points()
	steps, _ := s.net.Steps()
	return steps > 0 && moving == 0 && count <= roundPoints
}

// enumerateFresh enumerates the piece without bounds on the neurons, which it neither needs nor suffers from.
func (s *search) enumerateFresh(ctx context.Context) Outcome {
	return s.enumerate(ctx, s.overPiece().Region)
}

// enumerateFew is the pass that enumerates a small region. It keeps the root of a larger one for later rounds.
func (s *search) enumerateFew(ctx context.Context) Outcome {
	s.finite = s.goal.Region
	return s.latticeRound(ctx, passSize)
}

// latticeRound does what a round of the given size can afford to do with the lattice.
func (s *search) latticeRound(ctx context.Context, size float64) Outcome {
	if s.finite == nil {
		return Open
	}
	switch count, moving := s.problem.Points(); {
	case moving == 0 && count <= roundPoints*size:
		r := s.finite
		s.finite = nil // if a point stays open, the region is left to the strategy for good
		if outcome := s.enumerate(ctx, r); outcome != Open || s.fewSteppedPoints() {
			return outcome
		}
		return s.enumerateFresh(ctx)
	case moving > 0 && float64(s.nodes) > nodesPerValue*count && !s.referee.shrinks:
		s.referee.divide(centre(s.lo, s.hi), s.goal.Open[0])
		return Stopped
	}
	return Open
}

// enumerate runs the net on every point of r.
func (s *search) enumerate(ctx context.Context, r *layered.Region) Outcome {
	refutes := func(e *enumerate.Enumerator, first, end int64) bool {
		return e.Refute(ctx, &s.goal, s.goal.Open, first, end)
	}
	if !s.everyChunk(r, r.Output().Sealed(), refutes) || ctx.Err() != nil {
		return outcomeOf(ctx, layered.Open)
	}
	enumerate.Note(r)
	return Refuted
}

// definedAtEveryPoint reports whether the piece has few points, and every function is defined at each.
func (s *search) definedAtEveryPoint(ctx context.Context) bool {
	if !s.hasLattice() {
		return false
	}
	count, moving := s.problem.Points()
	defined := func(e *enumerate.Enumerator, first, end int64) bool { return e.Defined(ctx, first, end) }
	return moving == 0 && count <= roundPoints && s.everyChunk(s.overPiece().Region, true, defined)
}

// everyChunk reports whether r is finite and all its points pass a test. If hasty is set, the first failure ends it.
func (s *search) everyChunk(
	r *layered.Region, hasty bool, test func(e *enumerate.Enumerator, first, end int64) bool,
) bool {
	enumerators := make([]*enumerate.Enumerator, s.Threads)
	enumerators[0] = new(enumerate.Enumerator)
	count := enumerators[0].Load(r)
	if math.IsInf(count, 1) {
		return false
	}
	var failed atomic.Bool
	parallel.For(s.Threads, int(math.Ceil(count/chunkPoints)), func(thread, chunk int) {
		if enumerators[thread] == nil {
			enumerators[thread] = new(enumerate.Enumerator)
			enumerators[thread].Load(r)
		}
		first := int64(chunk) * chunkPoints
		end := min(first+chunkPoints, int64(count))
		skip := hasty && failed.Load()
		if !skip && !test(enumerators[thread], first, end) {
			failed.Store(true)
		}
	})
	return !failed.Load()
}

// favoursLattice reports whether the hull is known to be of no use, and few enough inputs are real to split the box.
func (s *search) favoursLattice() bool {
	if !s.hasLattice() || !s.problem.Divided && s.referee.strays == 0 {
		return false
	}
	_, moving := s.problem.Points()
	return moving <= someInputs
}

// onLattice reports whether a point of r is on the problem's lattice, if that has one.
func (f *referee) onLattice(r *layered.Region, x []float64) bool {
	return f.problem.Lattice == nil || x == nil || f.problem.Lattice.Holds(r.InputSet(), x)
}

// strayed reports whether a point that was offered is off the lattice, and if so deals with it. The caller holds
// the lock.
func (f *referee) strayed(r *layered.Region, p attack.Point) bool {
	if f.onLattice(r, p.X) {
		return false
	}
	x := f.widen(r, p.X)
	f.strays++
	if f.strays <= firstClimbs || f.strays%firstClimbs == 0 {
		f.climb(x, p.Case)
	}
	if !f.shrinks {
		f.stray(x, p.Case)
	}
	return true
}

// climb replays the best point of the lattice that it finds near an input, if that seems to meet a case.
func (f *referee) climb(x []float64, c int) {
	from := attack.Point{X: f.narrow(x), Case: c}
	if best := f.polisher.Climb(f.ctx, f.whole, f.problem.Lattice, f.problem.Cases, from); best.Margin <= polishMargin {
		f.replay(f.widen(f.whole, best.X))
	}
}

// divide ends the search, so that its lattice is divided at x.
func (f *referee) divide(x []float64, c int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stray(x, c)
}

// stray is divide for a caller that holds the lock.
func (f *referee) stray(x []float64, c int) {
	if f.met.Status == witness.Fails {
		f.met, f.divides = witness.Replayed{Status: witness.Pending, Case: c, X: x}, true
		f.stop(errDecided)
	}
}

// divide decides the parts that take the place of a box, after a search of so many nodes. A certificate can expand
// the pending clauses only of a whole problem. So with a log divide stops at a point that needs that, and returns it.
func (w *worker) divide(ctx context.Context, b box, parts []*problem.Problem, nodes int64) (Result, witness.Replayed) {
	result, budget := refuted(nodes), w.Budget.Nodes
	defer func() { w.Budget.Nodes = budget }()
	logs := logsOf(b, parts)
	for i, p := range parts {
		w.Budget.Nodes = budget - float64(result.Nodes)
		if w.Budget.Nodes <= 0 {
			return result.And(stopped(ErrSpent)), witness.Replayed{}
		}
		part, met := w.decide(ctx, box{Problem: p, number: b.number, log: logs[i]}, nil, fresh{})
		result = result.And(part)
		if b.log != nil && met.Status == witness.Pending {
			return result, met
		}
		if part.Witness != nil || part.Outcome != Refuted && b.Tentative() { // which real arithmetic then takes over
			break
		}
	}
	return result, witness.Replayed{}
}

// logsOf returns the log of each part of a box. A box with a log has only whole inputs, so there are two.
func logsOf(b box, parts []*problem.Problem) []*record.Log {
	logs := make([]*record.Log, len(parts))
	if b.log == nil {
		return logs
	}
	lower := 0
	if slices.Equal(parts[0].Hi, b.Hi) {
		lower = 1
	}
	logs[lower], logs[1-lower] = halveLog(b.log, parts[lower].Hi, parts[1-lower].Lo, b.Hi)
	return logs
}

// halves returns the parts of the lattice that should take the place of a search, which has come to a result.
// It returns nil if that result stands.
func (s *search) halves(result Result) []*problem.Problem {
	switch {
	case s.referee.divides:
		return s.problem.Divide(s.referee.met.X)
	case s.hasLattice() && (errors.Is(result.Doubt, ErrUndecided) || errors.Is(result.Doubt, errTie)):
		return s.problem.Divide(centre(s.problem.Lo, s.problem.Hi))
	}
	return nil
}
