package solve

import (
	"context"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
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
	r = *r.favourite
	if r.tracker.Root != nil {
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
	from      splits.Box      // has no Root if there is nothing to follow
	stage     int             // of the relaxation that the search has now
	tracker   *branch.Tracker // of the latest tree
	favourite **recall        // among it and its rivals, which share this
}

// newRecall takes the earlier search, or nil for none.
func newRecall(from *splits.Box) *recall {
	r := &recall{tracker: new(branch.Tracker), favourite: new(*recall)}
	r.favour()
	if from != nil {
		r.from = *from
	}
	return r
}

// made returns the latest tree.
func (r *recall) made() splits.Box {
	return splits.Box{Stage: r.stage, Widths: r.tracker.Widths, Root: r.tracker.Root}
}

func (r *recall) lead() attack.Point { return attack.Point{X: r.from.Lead, Case: r.from.LeadCase} }

func (r *recall) willRefine() bool { return r.from.Stage > 1 }

// catchUp takes one step, with none of the trees and lesser refinements on the way.
func (r *recall) catchUp(ctx context.Context, st *stages) Outcome {
	r.stage = r.from.Stage
	if r.stage == 0 {
		return Open
	}
	st.s.attackRound(ctx, catchUpRound)
	return st.jump(ctx, r.stage)
}

// plant follows the earlier tree, once.
func (r *recall) plant(s *search, t tree) *tree {
	r.tracker = &branch.Tracker{Lambda: s.Weight()}
	if from := r.from; from.Root != nil {
		open, closed := from.Root.Count()
		r.tracker.From = &from
		t.budget = max(t.budget, recheckNodes*float64(open+closed))
	}
	r.from.Root = nil
	t.branchers = r.tracker.Wrap(s.problem.Graph, s.goal.Region, t.branchers)
	return fresh{}.plant(s, t)
}

func (r *recall) drop() {
	r.stage++
	r.tracker.Root = &splits.Node{}
}

func (r *recall) follows() splits.Kind { return r.from.Root.Style() }

func (r *recall) strengthened() bool { return r.from.Stage > 0 }

func (r *recall) rival() guide { return &recall{tracker: new(branch.Tracker), favourite: r.favourite} }

func (r *recall) favour() { *r.favourite = r }
