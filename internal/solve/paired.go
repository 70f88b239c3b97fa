package solve

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bound/difference"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// The passes for a problem that holds two runs of like networks.

// mostLinkingWork is the most multiply-adds for bounding the differences at the root, from one side.
const mostLinkingWork = 1 << 38

func (s *search) hasRuns() bool { return len(s.problem.Networks) > 1 }

// cancels reports whether the problem is refuted, in real arithmetic, because its runs are one and the same.
func (s *search) cancels() bool {
	return s.hasRuns() && difference.Cancels(s.problem, s.problem.Reruns())
}

// cancelRuns refutes such a problem before any neuron is bounded, if every function is defined everywhere, or
// at each of a few points. A tentative proof must bound how far two executions differ, which is tried only in a
// small net.
func (s *search) cancelRuns(ctx context.Context) Outcome {
	switch p := s.problem; {
	case p.Tentative() && s.compile(p).Entries() > dearNet && s.cancels():
		return s.giveUp(errRounding)
	case p.Arithmetic == problem.Real && p.IsTotal() && s.cancels():
		return s.cancel(s.log)
	case p.Arithmetic == problem.Real && s.log == nil && s.cancels() && s.definedAtEveryPoint(ctx):
		return Refuted
	}
	return Open
}

// cancel refutes a problem that cancels, on the record if there is a log.
func (s *search) cancel(log *record.Log) Outcome {
	if log != nil {
		for c, atoms := range difference.Clashes(s.problem, s.problem.Reruns()) {
			log.Cancel(c, atoms)
		}
	}
	return Refuted
}

// pairNeurons pairs the neurons of the runs, so that input splits bound their differences. For any other strategy
// it bounds the cases through those differences once. The bounds so far have kept every function defined.
func (s *search) pairNeurons(ctx context.Context) Outcome {
	cancels := s.cancels()
	if cancels && s.problem.Arithmetic == problem.Real {
		return s.cancel(s.goal.Region.Log)
	}
	r := s.goal.Region
	s.goal.Pairs = difference.Match(s.problem.Graph, r, s.hasRuns())
	pairs := s.goal.Pairs
	if pairs != nil && (cancels || !s.favoursInputs()) && pairs.Len()*r.Entries() < mostLinkingWork {
		s.goal.Open = difference.NewLinker(pairs).Refute(ctx, r, s.goal.Cases, s.goal.Open, s.goal.Tuned().Root)
	}
	switch {
	case ctx.Err() != nil:
		return Stopped
	case len(s.goal.Open) == 0:
		return Refuted
	case cancels && s.problem.Tentative():
		return s.giveUp(errRounding)
	}
	return Open
}
