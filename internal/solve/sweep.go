package solve

import (
	"context"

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
	effort := crown.Effort{Quick: true, Sparing: s.problem.Tentative()}
	outcome := s.sweep(ctx, effort)
	splitsInputs := s.expectsInputSplits(someInputs)
	if outcome == Open && s.tightener.Swept().Skipped && !splitsInputs {
		outcome = s.sweep(ctx, crown.Effort{})
	}
	if outcome != Open {
		return outcome
	}
	s.enter(s.pruner.Prune(s.initial).Region)
	return Open
}

// sweep bounds the whole net afresh, and drops the cases that its outputs' bounds refute.
func (s *search) sweep(ctx context.Context, effort crown.Effort) Outcome {
	if earlier := s.initial; earlier.Output().Sealed() {
		// Sealing added slack for the bounds of that time, which a zonotope would carry forward.
		s.specialise(ctx)
		s.initial.Lo, s.initial.Hi = earlier.Lo, earlier.Hi
	}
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
	var open []int
	least := 0.0
	for i, c := range s.goal.Open {
		bound := s.refuteByOutputs(r, c)
		if i == 0 || bound < least {
			least = bound
		}
		if !crown.Proves(bound) {
			open = append(open, c)
		}
	}
	s.goal.Open, s.margin = open, max(s.margin, least)
	if len(open) == 0 {
		return Refuted
	}
	return Open
}

// refuteByOutputs returns the best lower bound that r has on a row of case c, and logs it if it refutes the case.
func (s *search) refuteByOutputs(r *layered.Region, c int) float64 {
	rows, lo := s.goal.Cases[c], r.Lo[r.Output().Start:]
	best := 0
	for i, row := range rows {
		if lo[row] > lo[rows[best]] {
			best = i
		}
	}
	bound := lo[rows[best]]
	if r.Log != nil && crown.Proves(bound) {
		mix := make([]float64, len(rows))
		mix[best] = 1
		r.Log.Clip(c, mix, nil, true)
	}
	return bound
}
