package solve

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bab"
)

// errPaused ends a job whose time is up.
var errPaused = errors.New("the time slice is over")

// A slice is the guide that searches only the open leaves that it was handed, and stops its job once
// a tree has had its time.
type slice struct {
	*recall
	box    int
	length time.Duration

	// Of the latest tree, once there is one.
	job  *job
	crew crew
	due  time.Time
}

func (*slice) refines() bool { return false }

// catchUp takes every step: leaves that are never dropped need the very bounds that they were made on.
func (s *slice) catchUp(ctx context.Context, j *job, plan *escalation) bool {
	for range s.from.Stage {
		if !plan.next(ctx, j) {
			return false
		}
	}
	return true
}

// reprieve is the further slices that a tree gets if it may yet be dropped for a stronger relaxation.
// Cutting it settles the relaxation for good.
const reprieve = 9

// plant starts the clock. A tree that was handed over is never dropped, and goes depth first so that
// little is left to hand on.
func (s *slice) plant(j *job, c crew, order bab.Order, budget float64) planting {
	s.job, s.crew, s.due = j, c, time.Now().Add(s.length)
	if s.from.Root != nil {
		s.stage, order, budget = s.from.Stage, bab.DepthFirst(), math.Inf(1)
	} else if !math.IsInf(budget, 1) {
		s.due = s.due.Add(reprieve * s.length)
	}
	p := s.recall.plant(j, c, order, budget)
	s.trail.Trust = true
	s.trail.Abandoned.Store(j.result.Doubt != nil)
	p.advance = func(ctx context.Context, nodes int64) bab.Outcome { return s.advance(ctx, p.tree, nodes) }
	return p
}

func (s *slice) drop() {
	s.recall.drop()
	s.job = nil // its crew is for the old relaxation
}

// advance is tree.Run, but ends the job if its time is over and it has something to show for it.
func (s *slice) advance(ctx context.Context, tree *bab.Tree, nodes int64) bab.Outcome {
	step := int64(1)
	if s.job.Threads > 1 {
		step = 256 * int64(s.job.Threads)
	}
	outcome := bab.Paused
	for end := tree.Stats().Nodes + nodes; outcome == bab.Paused && tree.Stats().Nodes < end; {
		if s.trail.Advanced.Load() && time.Now().After(s.due) {
			s.job.referee.stop(errPaused)
			return bab.Stopped
		}
		outcome = tree.Run(ctx, step)
	}
	return outcome
}

// rest returns the leaves that a paused job left open, and any doubt about the others.
func (s *slice) rest() (_ []Part, doubt error) {
	if s.trail.Abandoned.Load() {
		doubt = ErrUndecided
	}
	box := s.made()
	return []Part{{s.box, s.box + 1, &box}}, doubt
}

// resume searches the slice's leaves with the job of an earlier slice of the same box and stage.
func (s *slice) resume(ctx context.Context, earlier *slice) (Result, witness.Replayed) {
	j := earlier.job
	j.guide, j.result = s, Result{Margin: math.Inf(-1)}
	j.round = max(j.round-2, 0) // so rounds, and their attacks, settle at a size that fits in a slice
	j.referee.renew(j.Schedule)
	return j.conduct(ctx, func(ctx context.Context) { j.grow(ctx, s.plant(j, earlier.crew, nil, 0)) })
}
