package solve

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bab"
)

// errPaused ends a search whose time is up.
var errPaused = errors.New("the time slice is over")

// A slice is the guide that searches only the open leaves that it was handed, and stops its search once
// a tree has had its time.
type slice struct {
	*recall
	box    int
	length time.Duration
	handed bool // it has only some leaves of the box

	// Of the latest tree, once there is one.
	search  *search
	latest  tree    // before it was planted
	footing footing // on which it was
	due     time.Time
}

func (*slice) willRefine() bool { return false }

// rival allows rivals only to a slice that has the whole box. Their trees are never handed on.
func (g *slice) rival() guide {
	if g.handed {
		return nil
	}
	return fresh{}
}

// catchUp takes every step: leaves that are never dropped need the very bounds that they were made on.
func (g *slice) catchUp(ctx context.Context, st *stages) Outcome {
	for range g.from.Stage {
		if outcome := st.next(ctx); outcome != Open {
			return outcome
		}
	}
	return Open
}

// plant starts the clock. A tree that was handed over is never dropped, and goes depth first so that
// little is left to hand on. One that may yet be dropped gets longer, since cutting it settles the
// relaxation for good.
func (g *slice) plant(s *search, t tree) *tree {
	g.search, g.latest = s, t
	g.footing = s.footing
	g.due = time.Now().Add(g.length)
	if g.from.Root != nil {
		g.stage = g.from.Stage
		t.order, t.budget = bab.DepthFirst(), math.Inf(1)
	} else if !math.IsInf(t.budget, 1) {
		g.due = g.due.Add(extraSlices * g.length)
	}
	planted := g.recall.plant(s, t)
	g.tracker.Trust = true
	g.tracker.Abandoned.Store(s.doubt != nil)
	planted.grow = func(ctx context.Context, nodes int64) bab.Outcome { return g.grow(ctx, planted.Tree, nodes) }
	return planted
}

func (g *slice) drop() {
	g.recall.drop()
	g.search = nil // the latest tree is for the old relaxation
}

// grow is t.Run, but ends the search if its time is over and it has something to show for it.
func (g *slice) grow(ctx context.Context, t *bab.Tree, nodes int64) bab.Outcome {
	step := int64(1)
	if g.search.Threads > 1 {
		step = sliceStep * int64(g.search.Threads)
	}
	state := bab.Paused
	for end := t.Stats().Nodes + nodes; state == bab.Paused && t.Stats().Nodes < end; {
		if g.tracker.Advanced.Load() && time.Now().After(g.due) {
			g.search.referee.stop(errPaused)
			return bab.Stopped
		}
		state = t.Run(ctx, step)
	}
	return state
}

// handOn takes the result of a paused search. It returns that of the leaves which are no longer open, and
// those that are.
func (g *slice) handOn(result Result) (Result, []Part) {
	result.Outcome, result.Doubt = Refuted, nil
	if g.tracker.Abandoned.Load() {
		result.Outcome, result.Doubt = Stopped, ErrUndecided
	}
	open := g.made()
	return result, []Part{{g.box, g.box + 1, &open}}
}

// continues reports whether the search of an earlier slice, which may be nil, has the root that g needs.
func (g *slice) continues(earlier *slice, b box) bool {
	return earlier != nil && g.from.Root != nil && earlier.box == g.box && earlier.stage == g.from.Stage &&
		earlier.search.problem.Model == b.Model
}

// resume searches the slice's leaves with the search and the branchers of an earlier one.
func (g *slice) resume(ctx context.Context, earlier *slice) (Result, witness.Replayed) {
	s := earlier.search
	s.stand(earlier.footing)
	s.guide = g
	s.round = max(s.round-roundsBack, 0)
	next := func(context.Context) (*tree, Outcome) { return g.plant(s, earlier.latest), Open }
	return s.conduct(ctx, func(ctx context.Context) Outcome {
		return s.alternate(ctx, &branchAndBound{s: s, next: next})
	})
}
