package solve

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A search is the work on one problem in one arithmetic.
type search struct {
	*worker
	problem *problem.Problem
	log     *record.Log // of the certificate; nil for none
	referee *referee
	footing

	// Of the piece of the box that is being searched.
	lo, hi    []float64
	condensed *layered.Fresh  // that stands for the whole net; nil for none
	initial   *layered.Region // the net over the piece, on which the neurons get their first bounds
	fresh     *layered.Fresh  // the same, unless a reduction has had to bound it already
	undefined error           // names a function that those bounds do not keep defined
	mayHalve  bool            // the piece could be cut in two
	bounder   bounder         // that found them
	scores    branch.Scores   // of Oliva's order; nil for any other
	finite    *layered.Region // the root, while the lattice may yet be enumerated or divided
	round     int             // of attack and strategy

	doubt  error   // why some part will not be refuted
	margin float64 // the best bound so far on all that is open
	proved float64 // the largest share of the piece that a tree has closed
	nodes  int64
}

// A footing is what a strategy stands on. Each member of a [portfolio] has its own.
type footing struct {
	goal      branch.Goal // the tightest region so far, and the cases that are still open
	guide     guide
	rootBound float64        // the least on an open case, from boundCases; -Inf before that
	allowance float64        // what the model's rounding takes from that bound, roughly
	leads     []attack.Point // starts for the next attack
	tree      *tree          // that grew last on this region; nil for none
}

func (w *worker) newSearch(p *problem.Problem, log *record.Log, g guide) *search {
	s := &search{worker: w, problem: p, log: log, lo: p.Lo, hi: p.Hi}
	s.referee = &referee{problem: p, polisher: attack.New(w.Seed, 0), shrinks: true}
	s.footing = footing{goal: branch.Goal{Cases: p.Cases, Referee: s.referee}, guide: g}
	return s
}

// conduct does some work under a context that the referee can end. It returns what became of the problem,
// and the point that ended the work, if one did.
func (s *search) conduct(ctx context.Context, work func(context.Context) Outcome) (Result, witness.Replayed) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.referee.begin(ctx, stop, s.Budget)
	s.doubt, s.nodes = nil, 0
	s.margin, s.proved = math.Inf(-1), 0

	outcome := work(ctx)

	// Work that was cut short may have left out anything, so no claim of its counts.
	if ctx.Err() != nil {
		s.doubt = context.Cause(ctx)
	}
	if s.doubt == nil && outcome == Refuted && s.referee.disputed != nil {
		s.doubt = errDisputed
	}
	if s.doubt != nil {
		outcome = Stopped
	}
	if outcome == Refuted && !(s.margin > 0) {
		s.margin = math.Inf(1)
	}
	if s.Method.GrowsTree() {
		s.nodes = max(s.nodes, 1) // the root
	}
	met := s.referee.met
	result := Result{
		Outcome: outcome, Witness: met.Witness, Doubt: s.doubt,
		Margin: s.margin, Nodes: s.nodes, Proved: s.proved, Nearest: s.referee.best, suspect: s.referee.suspect,
	}
	if s.referee.disputed != nil { // for the probe of a later proof in real arithmetic
		result.suspect = s.referee.disputed
	}
	s.Monitor.finish(s, result)
	return result, met
}

// giveUp notes why there will be no proof.
func (s *search) giveUp(reason error) Outcome {
	s.doubt = reason
	return Stopped
}

// enter makes r, which covers the whole piece, the region to work on.
func (s *search) enter(r *layered.Region) {
	s.goal.Region, s.referee.whole = r, r
	s.goal.Uncut = nil
	s.leads, s.tree = nil, nil
}

// outcomeOf translates what bounding a region came to.
func outcomeOf(ctx context.Context, bounded layered.Outcome) Outcome {
	switch {
	case bounded == layered.Stopped || ctx.Err() != nil:
		return Stopped
	case bounded == layered.Empty:
		return Refuted
	}
	return Open
}
