package solve

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// The passes that come before any neuron is bounded.

// specialise starts on a piece with the whole net, of which nothing is known yet.
func (s *search) specialise(context.Context) Outcome {
	r := s.overPiece()
	s.rootBound = math.Inf(-1)
	s.startFrom(r)
	return Open
}

// overPiece returns the net on the piece, with only what is known without a pass.
func (s *search) overPiece() *layered.Fresh {
	if s.condensed != nil {
		return s.overCondensed()
	}
	r := s.compile(s.problem).Over(s.lo, s.hi)
	r.Shape = s.problem.Shape()
	r.Log = s.log
	if s.hasLattice() || !r.PiecewiseLinear() { // the piece may yet be cut, or started on again
		r.Log = s.log.Copy()
	}
	r.Floor(s.problem.Graph)
	r.Confine(s.problem.Graph)
	return r
}

func (s *search) startFrom(r *layered.Fresh) {
	s.fresh, s.initial = r, r.Region
	s.enter(r.Region)
}

func (s *search) mostlyPinned() bool {
	return s.net.HasProducts() && pinnedPerMoving*s.fresh.Moving() <= s.fresh.Inputs()
}

// prunePinned drops what reads only pinned inputs, if that is most of the net. Where a mask multiplies
// activations, that is known only from their values.
func (s *search) prunePinned(ctx context.Context) Outcome {
	r := s.fresh.Region
	if s.intervals.EncloseAll(ctx, r) == layered.Open && r.Fault(s.problem.Graph, true) == nil {
		small := s.pruner.Prune(r)
		// Slack grows with the magnitudes, which intervals may overstate.
		blurs := func(slack float64) bool { return !(slack < s.tolerance()) }
		if pinnedGain*small.Size() < r.Size() && !slices.ContainsFunc(small.Slack, blurs) {
			s.fresh, s.initial = nil, small.Region
			s.enter(s.initial)
			return Open
		}
	}
	return s.specialise(ctx) // the intervals have spent r
}

// worthThinning holds for input splits alone, since thinning drops neurons that are unstable. A certificate
// has a step for it only in a net of ReLUs.
func (s *search) worthThinning() bool {
	return s.log.Plain() && s.fresh != nil && s.expectsInputSplits(fewInputs)
}

// thin merges the ReLUs of a sparse net that read the same sum.
func (s *search) thin(ctx context.Context) Outcome {
	if thinned := reduce.Thin(ctx, s.fresh, s.tolerance()); thinned != nil {
		s.startFrom(thinned)
	}
	return Open
}

// tolerance returns the most slack that a neuron may gather while the net is made smaller. A tentative proof
// takes the way that one in real arithmetic would, and gives way if that costs it the margin.
func (s *search) tolerance() float64 {
	if s.problem.Tentative() {
		return math.MaxFloat64
	}
	return reductionSlack
}

// openCases lists the cases to refute, and settles those that have no margin, which every point meets.
func (s *search) openCases(ctx context.Context) Outcome {
	s.goal.Open = nil
	for c, rows := range s.goal.Cases {
		if len(rows) > 0 {
			s.goal.Open = append(s.goal.Open, c)
			continue
		}
		s.referee.Offer(s.goal.Region, attack.Point{Case: c})
		if !s.goal.Refute(ctx, s.goal.Region, c) {
			s.doubt = ErrUndecided // another case may still have a witness
		}
	}
	switch {
	case len(s.goal.Open) > 0:
		return Open
	case s.doubt != nil:
		return Stopped
	}
	return Refuted
}

// retryWitness offers an earlier search's counterexample, moved into the box.
func (s *search) retryWitness(context.Context) Outcome {
	r, lead := s.goal.Region, s.guide.lead()
	if lead.X == nil || len(lead.X) != r.Inputs() || lead.Case >= len(s.goal.Cases) {
		return Open
	}
	near := attack.Point{Case: lead.Case}
	for i, x := range lead.X {
		near.X = append(near.X, min(max(x, r.Lo[i]), r.Hi[i]))
	}
	s.referee.Offer(r, near)
	return Open
}

// weighRounding ends a tentative search at once if the centre of the piece shows that it would not pay. It
// asks only where the net is large, or has gathered slack by being made smaller.
func (s *search) weighRounding(context.Context) Outcome {
	if !s.problem.Tentative() {
		return Open
	}
	r := s.goal.Region
	symbols := r.HasProducts() && r.Size() >= manySymbols
	large := r.Entries() >= largeNet || symbols
	if !large && r.Size() >= s.net.Size() {
		return Open
	}
	at := s.referee.gauge.Read(r, r.InputSet().Centre(), s.goal.Cases[s.goal.Open[0]])
	if at.Margin < 0 {
		return Open // a counterexample is near
	}
	growth := freeGrowth
	if at.Margin > easyMargin*(at.Spread+at.Least) {
		growth = mostGrowth
	} else if symbols {
		growth = 0
	}
	if !(at.Margin > room*at.Least) || large && at.Least > growth*at.Spread {
		s.referee.stop(errRounding)
		return Stopped
	}
	return Open
}

// centre returns the middle of a box.
func centre(lo, hi []float64) []float64 {
	x := make([]float64, len(lo))
	for i := range x {
		x[i] = lo[i]/2 + hi[i]/2
	}
	return x
}
