package solve

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	"github.com/lodestar-verifier/lodestar/property"
)

// A vast net in which few inputs move is never compiled, since that takes hundreds of bytes for each neuron. The search
// works on the small net of its unstable ReLUs, which a [forward.Condenser] finds in one pass.

// vast reports whether the graph of p has so many neurons that compiling it is to be avoided.
func (w *worker) vast(p *problem.Problem) bool { return p.Graph.Size() >= w.Budget.Vast }

// condenses reports whether a search of p should start from a condensed net, once it is in real arithmetic.
// A certificate has no step for that.
func (w *worker) condenses(p *problem.Problem) bool {
	plain := w.Method.GrowsTree() && w.Branch != option.BranchFixed && w.Recorder == nil
	if !plain || !w.vast(p) || p.Shape() != nil || len(p.Networks) > 1 || !forward.Condenses(p.Graph) {
		return false
	}
	moving := 0
	for i, lo := range p.Lo {
		if !layered.Pinned(lo, p.Hi[i]) {
			moving++
		}
	}
	return moving > 0 && moving <= condensedInputs && pinnedPerMoving*moving <= len(p.Lo)
}

// runCondensed is [search.run] on the condensed net. It is not done if there is none, or if its slack leaves doubt.
func (s *search) runCondensed(ctx context.Context) (_ Outcome, done bool) {
	s.Monitor.bounding(s)
	condenser := forward.Condenser{
		Threads: s.Threads, Memory: s.Memory / condenserMemory, Symbols: condensedSymbols, Pins: s.pin,
	}
	s.condensed = condenser.Condense(ctx, s.problem.Graph, s.lo, s.hi)
	if s.condensed == nil {
		return Stopped, ctx.Err() != nil
	}
	defer func() { s.condensed = nil }()
	doubt := s.doubt
	outcome := s.runPasses(ctx)
	if outcome != Stopped || ctx.Err() != nil || s.doubt == doubt || isLimit(s.doubt) {
		return outcome, true
	}
	s.doubt, s.round = doubt, 0
	s.guide = fresh{}
	return Stopped, false
}

// overCondensed is [search.overPiece] for the condensed net, which takes the place of the worker's own.
func (s *search) overCondensed() *layered.Fresh {
	s.graph, s.net = nil, s.condensed.Net
	return s.net.Over(s.condensed.Lo, s.condensed.Hi)
}

// pin is [forward.Condenser.Pins]. A decimal that is no float64 would otherwise be an error from the first layer on.
func (s *search) pin(input int) (offset, radius float64, ok bool) {
	lower, upper := s.problem.Confines(input)
	if lower == nil || upper == nil || lower.Value.Cmp(upper.Value) != 0 {
		return 0, 0, false
	}
	offset, above := lower.Value.Add(property.Float(-s.lo[input])).Enclose()
	return offset, math.Abs(above-offset) * (1 + roundoff.Ops1), true
}
