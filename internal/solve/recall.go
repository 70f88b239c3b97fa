package solve

import (
	"context"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
)

// Trees gives a run the tree of an earlier one to start from, and takes its own. No closed leaf of the
// earlier tree is believed.
type Trees struct {
	From splits.Tree
	Made splits.Tree // has the boxes that were searched; its map must exist
	mu   sync.Mutex
}

// keep takes the tree of a box, and the point that ended its search, if one did. What the search did not
// get to stays as in the earlier tree.
func (t *Trees) keep(box int, r *recall, met witness.Replayed) {
	made := splits.Box{Root: &splits.Node{}}
	if r.trail.Root != nil {
		made = r.made()
	} else if old := t.From.Boxes[box]; old != nil {
		made = *old
	} else if met.X == nil {
		return
	}
	if met.X != nil {
		made.Lead, made.LeadCase = met.X, met.Case
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Made.Boxes[box] = &made
}

// A recall is the guide whose first tree follows an earlier search of the box. It notes the splits of each.
type recall struct {
	from  splits.Box      // has no Root if there is nothing to follow
	stage int             // of the relaxation that the job has now
	trail *branch.Tracker // of the latest tree
}

// newRecall takes the earlier search, or nil for none.
func newRecall(from *splits.Box) *recall {
	r := &recall{trail: new(branch.Tracker)}
	if from != nil {
		r.from = *from
	}
	return r
}

// made returns the latest tree.
func (r *recall) made() splits.Box {
	return splits.Box{Stage: r.stage, Widths: r.trail.Widths, Root: r.trail.Root}
}

func (r *recall) lead() attack.Point { return attack.Point{X: r.from.Lead, Case: r.from.LeadCase} }

func (r *recall) refines() bool { return r.from.Stage > 1 }

// catchUp takes one step, with none of the trees and lesser refinements on the way.
func (r *recall) catchUp(ctx context.Context, j *job, plan *escalation) bool {
	if r.stage = r.from.Stage; r.stage == 0 {
		return true
	}
	j.attackRound(ctx, ascent, 4)
	return plan.jump(ctx, j, r.stage)
}

// recheckNodes is the budget, for each of its leaves, of a search that follows an earlier tree.
const recheckNodes = 8

func (r *recall) plant(j *job, c crew, order bab.Order, budget float64) planting {
	r.trail = &branch.Tracker{Lambda: j.Lambda}
	// A certificate needs every split to be a real one.
	if from := r.from; from.Root != nil && j.Recorder == nil {
		open, closed := from.Root.Count()
		r.trail.From, budget = &from, max(budget, recheckNodes*float64(open+closed))
	}
	r.from.Root = nil
	c.workers = r.trail.Wrap(j.referee.problem.Graph, j.goal.Region, c.workers)
	return fresh{}.plant(j, c, order, budget)
}

func (r *recall) drop() { r.stage, r.trail.Root = r.stage+1, &splits.Node{} }
