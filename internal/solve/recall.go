package solve

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
)

// Trees gives a run the tree of an earlier one to start from, and takes its own. No closed leaf of the
// earlier tree is believed.
type Trees struct {
	From splits.Tree
	Made splits.Tree // has the boxes that were searched; its map must exist
	// Discard tells that Made is not wanted, and so needs no hints.
	Discard bool
	mu      sync.Mutex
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
	saves     bool            // hints
	hints     *dual.Memo      // nil until it is needed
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
	made := splits.Box{Stage: r.stage, Widths: r.tracker.Widths, Root: r.tracker.Root}
	if r.hints != nil {
		made.Lemmas = r.hints.Lemmas()
	}
	return made
}

func (r *recall) memo(s *search) *dual.Memo {
	if r.hints == nil {
		var room int64
		if r.saves {
			room = s.Memory / hintMemory
		}
		r.hints = dual.NewMemo(branch.NewNamer(s.problem.Graph), room)
	}
	return r.hints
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
	st.lemmas, st.recalled = r.from.Lemmas, r.from.Root.HasCuts()
	return st.jump(ctx, r.stage)
}

// plant follows the earlier tree, once.
func (r *recall) plant(s *search, t tree) *tree {
	r.tracker = &branch.Tracker{Lambda: s.Weight(), Cases: r.closedCases(s.goal.Open)}
	for _, b := range t.duals {
		b.Remember(r.memo(s))
	}
	if from := r.from; from.Root != nil {
		open, closed := from.Root.Count()
		r.tracker.From = &from
		t.budget = max(t.budget, recheckNodes*float64(open+closed))
		if from.Root.Hinted() {
			t.hinted = int64(open + closed)
		}
	}
	r.from.Root = nil
	t.branchers = r.tracker.Wrap(s.problem.Graph, s.goal.Region, t.branchers)
	return fresh{}.plant(s, t)
}

// drop keeps the trees of the cases that are closed, since the next tree will not have them.
func (r *recall) drop() {
	r.stage++
	for c, root := range r.tracker.Cases {
		if open, _ := root.Count(); open > 0 || r.tracker.Abandoned.Load() {
			r.tracker.Cases[c] = &splits.Node{}
		}
	}
	r.tracker.Gather()
}

// closedCases returns the trees of the cases that the latest tree has proved, and that are no longer open.
func (r *recall) closedCases(open []int) map[int]*splits.Node {
	cases := maps.Clone(r.tracker.Cases)
	maps.DeleteFunc(cases, func(c int, root *splits.Node) bool {
		left, _ := root.Count()
		return left > 0 || c == splits.AnyCase || slices.Contains(open, c) || r.tracker.Abandoned.Load()
	})
	return cases
}

func (r *recall) follows() splits.Kind { return r.from.Root.Style() }

func (r *recall) strengthened() bool { return r.from.Stage > 0 }

func (r *recall) rival() guide {
	return &recall{tracker: new(branch.Tracker), favourite: r.favourite, saves: r.saves}
}

func (r *recall) favour() { *r.favourite = r }
