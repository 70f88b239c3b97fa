package solve

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// mostlyJumps reports whether the net is large and binarised. The lines round its jumps are then so loose that a
// counterexample is far likelier than a proof.
func (s *search) mostlyJumps() bool {
	_, jumps := s.goal.Region.Steps()
	return s.dearToBound() && !s.NoAttack && freePerJump*jumps >= s.goal.Region.Free()
}

// attackWhileGaining is the pass that attacks in ever longer runs, each from the best point so far as well, until
// one no longer closes much of what was left of the margin.
func (s *search) attackWhileGaining(ctx context.Context) Outcome {
	best := attack.Point{Margin: math.Inf(1)}
	for steps := shortestAttack; steps <= longestAttack && ctx.Err() == nil; steps *= 2 {
		runs := (len(s.goal.Open) + s.Threads*attackLanes - 1) / (s.Threads * attackLanes)
		found := s.attack(ctx, s.Threads, min(runs, mostGainingRuns), steps)
		if !(math.Abs(found.Margin) < (1-leastAttackGain)*math.Abs(best.Margin)) {
			break
		}
		best, s.leads = found, []attack.Point{found}
	}
	s.leads = nil
	return Open
}

// hasFewJumps reports whether a swept net has a few jumps, such as the decisions for the pixels of a mask.
func (s *search) hasFewJumps() bool {
	_, jumps := s.goal.Region.Steps()
	return s.bounder == bySweeps && s.log == nil && jumps > 0 && freePerJump*jumps < s.goal.Region.Free()
}

// refineJumps is the pass that seeks the side of each jump by a tree of its own, with ever more nodes for as long as
// that gains. One tree for the whole net would multiply the sizes of those, where this adds them.
func (s *search) refineJumps(ctx context.Context) Outcome {
	refiner := s.refiner()
	for effort := float64(firstEffort); ; effort *= effortGrowth {
		r, before := s.goal.Region, s.rootBound
		first := slices.IndexFunc(r.Layers, func(l layered.Layer) bool {
			_, jumps := l.Func.(relax.Jump)
			return jumps && l.Free > 0
		})
		if first < 0 {
			return Open
		}
		inhabited := refiner.Refine(ctx, r, first, effort) && s.intervals.EncloseAll(ctx, r) != layered.Empty
		s.nodes += refiner.Nodes.Swap(0)
		if outcome := s.thenCases(ctx, s.pruneUnlessEmpty(ctx, inhabited)); outcome != Open {
			return outcome
		}
		if !(s.rootBound > (1-leastGain)*before) {
			return Open
		}
	}
}

// mostlyStairs reports whether the net is quantised, and fit for annealing.
func (s *search) mostlyStairs() bool {
	r := s.goal.Region
	steps, jumps := r.Steps()
	return jumps == 0 && 2*steps > r.Free() && r.Shape == nil && r.Entries() <= annealedNet
}

// anneal spends a share of a round on turning the roundings of a quantised net against the property, from a point
// that gradients have led to.
func (s *search) anneal(ctx context.Context, from attack.Point, size float64) {
	if from.X == nil || ctx.Err() != nil {
		return
	}
	r := s.goal.Region
	sweeps := int(min(roundSweeps*size, mostSweeps))
	offer := func(p attack.Point) { s.referee.Offer(r, p) }
	parallel.For(s.Threads, s.Threads, func(_, i int) {
		if best := s.attacks[i].Anneal(ctx, r, s.goal.Cases, from, sweeps, offer); best.Margin > 0 {
			s.referee.note(r, best)
		}
	})
}

// firm returns a counterexample near one that has been met, whose outcome no step's rounding decides, or else that
// one. The caller holds the lock.
func (f *referee) firm(met witness.Replayed) witness.Replayed {
	if f.whole == nil || met.Status != witness.Holds || len(f.problem.Cases[met.Case]) == 0 {
		return met
	}
	if steps, _ := f.whole.Steps(); steps == 0 {
		return met
	}
	x := f.polisher.Firm(f.ctx, f.whole, f.problem.Cases, attack.Point{X: f.narrow(met.X), Case: met.Case})
	if x == nil || slices.Equal(x, f.narrow(met.X)) {
		return met
	}
	if other := witness.Replay(f.problem, f.widen(f.whole, x)); other.Status == witness.Holds {
		return other
	}
	return met
}
