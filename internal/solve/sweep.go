package solve

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// The passes that bound the root of a large sparse net. Each is a sweep in patches, several times as dear as the
// one before. None copies the net, so a piece that one of them refutes is never pruned.

// sweepsFirst reports whether the neurons get their first bounds from sweeps.
func (s *search) sweepsFirst() bool {
	return s.fresh != nil && !s.net.HasProducts() && s.initial.Entries() >= s.Budget.Swept &&
		s.tightener.Sweeps(s.initial)
}

// sweepNeurons makes sweeps until the cases are refuted or the next is unlikely to pay, and then prunes the net.
func (s *search) sweepNeurons(ctx context.Context) Outcome {
	s.bounder = bySweeps
	efforts := []crown.Effort{
		{Quick: true, Hopeless: hopelessZonotope, Sparing: s.problem.Tentative()},
		{Hopeless: hopelessCROWN},
		{Slopes: sweepSchedule},
	}
	if s.expectsInputSplits(someInputs) { // each box is swept in its turn
		efforts = efforts[:1]
		efforts[0].Hopeless = 0
	}
	// Sealing adds slack for the bounds of its time, which a zonotope would carry forward. So each sweep starts from
	// the net as it is now, which may have been made smaller than the whole one.
	unsealed := s.fresh.Copy()
	for i, effort := range efforts {
		if i > 0 {
			r := unsealed.Over(s.initial.Lo, s.initial.Hi)
			r.Log = s.log
			s.startFrom(r)
		}
		if outcome := s.sweep(ctx, effort); outcome != Open {
			return outcome
		}
		if !s.tightener.Swept().Skipped {
			break
		}
	}
	s.tightener.Release()
	s.enter(s.pruner.Prune(s.initial).Region)
	return Open
}

// sweep bounds the net, which is fresh, and drops the cases that its outputs' bounds refute.
func (s *search) sweep(ctx context.Context, effort crown.Effort) Outcome {
	s.Monitor.bounding(s)
	r := s.initial
	outcome := outcomeOf(ctx, s.tightener.Sweep(ctx, r, effort))
	if s.tightener.Swept().Dear {
		s.referee.stop(errRounding)
		return Stopped
	}
	outcome = s.ifDefined(outcome)
	if outcome != Open {
		return outcome
	}
	rows := s.dropRefuted()
	if len(rows) > 0 {
		if !s.tightener.OptimiseOutputs(ctx, rows, sweptSchedule) {
			return Refuted
		}
		s.dropRefuted()
	}
	if len(s.goal.Open) == 0 {
		return Refuted
	}
	return Open
}

// narrowNeurons tightens the goal's region, in patches if the net is large. It reports false if that is empty.
func (s *search) narrowNeurons(ctx context.Context, schedule crown.Schedule) bool {
	r := s.goal.Region
	if s.bounder != bySweeps || !s.tightener.Sweeps(r) {
		return s.tightener.Tighten(ctx, r, schedule)
	}
	var effort crown.Effort
	if schedule.Steps > 0 {
		effort.Slopes = sweptSchedule // further steps gain little, and each costs as much as a sweep
	}
	if _, jumps := r.Steps(); schedule.Steps > 0 && jumps > 0 {
		// A jump costs the bound nearly its whole height until its side is known.
		effort.Few, effort.Rough, effort.Backward = jumpSchedule, true, true
	}
	defer s.tightener.Release() // the tree needs the memory
	return s.tightener.Sweep(ctx, r, effort) != layered.Empty
}

// dropRefuted keeps the open cases that no output's bound refutes. If each of those has a row whose bound is
// near enough for optimised slopes to close it, it returns those rows.
func (s *search) dropRefuted() (near []int) {
	r := s.initial
	lo, hi := r.Lo[r.Output().Start:], r.Hi[r.Output().Start:]
	var open, refuted []int
	least := math.Inf(1)
	for _, c := range s.goal.Open {
		rows, best := s.goal.Cases[c], 0
		for i, row := range rows {
			if lo[row] > lo[rows[best]] {
				best = i
			}
		}
		row := rows[best]
		least = min(least, lo[row])
		if crown.Proves(lo[row]) {
			refuted = append(refuted, c)
			continue
		}
		open = append(open, c)
		if -lo[row] < nearShare*(hi[row]-lo[row]) {
			near = append(near, row)
		}
	}
	r.Log.Exclude(refuted)
	s.goal.Open, s.margin = open, max(s.margin, least)
	if len(near) < len(open) {
		return nil
	}
	return near
}
