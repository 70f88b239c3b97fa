package solve

import (
	"context"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/branch"
	"github.com/lodestar-verifier/lodestar/internal/search"
	"github.com/lodestar-verifier/lodestar/internal/splits"
)

// Trees gives a run the tree of an earlier one to start from, and takes its own. No closed leaf of the
// earlier tree is believed.
type Trees struct {
	From splits.Tree
	Made splits.Tree // has the boxes that were searched; its map must exist
	mu   sync.Mutex
}

// A memo is what a job knows of an earlier search of its box, and what it notes of its own. A nil memo
// does neither.
type memo struct {
	from  *splits.Box // nil for none
	stage int         // of the relaxation that the job has now
	trail *branch.Trail
	made  splits.Box
	slice *slice // if the job is to stop early
}

// open returns the memo for a box.
func (t *Trees) open(box int) *memo {
	if t == nil {
		return nil
	}
	return &memo{from: t.From.Boxes[box]}
}

// keep takes what a memo noted. What it did not get to stays as in the earlier tree.
func (t *Trees) keep(box int, m *memo) {
	if t == nil {
		return
	}
	made := splits.Box{Root: &splits.Node{}}
	if m.trail != nil && m.trail.Root != nil {
		made = splits.Box{Stage: m.made.Stage, Widths: m.trail.Widths, Root: m.trail.Root}
	} else if old := t.From.Boxes[box]; old != nil {
		made = *old
	} else if m.made.Lead == nil {
		return
	}
	if m.made.Lead != nil {
		made.Lead, made.LeadCase = m.made.Lead, m.made.LeadCase
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Made.Boxes[box] = &made
}

// retry looks for a counterexample near the earlier one.
func (m *memo) retry(j *job) {
	if m == nil || m.from == nil {
		return
	}
	r, lead := j.goal.Region, attack.Point{Case: m.from.LeadCase}
	if len(m.from.Lead) == r.Inputs() && lead.Case < len(j.goal.Cases) {
		for i, x := range m.from.Lead {
			lead.X = append(lead.X, min(max(x, r.Lo[i]), r.Hi[i]))
		}
		j.referee.Offer(r, lead)
	}
}

// note keeps the point that ended a job, if one did.
func (m *memo) note(j *job) {
	if m != nil {
		m.made.Lead, m.made.LeadCase = j.referee.met.X, j.referee.met.Case
	}
}

// escalate takes the relaxation to the earlier search's stage in one step, with none of the trees and
// lesser refinements on the way. It reports whether anything is left to search.
func (m *memo) escalate(ctx context.Context, j *job, plan *escalation) bool {
	if m == nil || m.from == nil || m.from.Stage == 0 || j.splitsInputs() || j.solvesPrograms() || j.Branch == BranchFixed {
		return true
	}
	j.ascends, m.stage = true, m.from.Stage
	if m.slice != nil { // its leaves are never dropped, so it needs the very bounds that they were made on
		for range m.stage {
			if !plan.next(ctx, j) {
				return false
			}
		}
		return true
	}
	j.attackRound(ctx, 4)
	for stage := 2; stage < m.stage && plan.affords(j, 4*plan.effort); stage++ {
		plan.effort *= 4
	}
	plan.started, plan.uncut = m.stage > 1 && plan.affords(j, plan.effort), j.rootBound
	return plan.next(ctx, j)
}

// plant returns a fresh search tree, and the nodes that it may bound.
func (m *memo) plant(j *job, order search.Order, workers []search.Brancher, budget float64) (*search.Tree, float64) {
	if m != nil {
		m.trail, m.made.Stage = &branch.Trail{From: m.from, Lambda: j.Lambda}, m.stage
		if j.Recorder != nil {
			m.trail.From = nil // a certificate needs every split to be a real one
		} else if m.from != nil {
			open, closed := m.from.Root.Count()
			budget = max(budget, recheckNodes*float64(open+closed))
		}
		if m.slice != nil {
			order, budget = m.slice.begin(j, m, workers, order, budget)
		}
		workers, m.from = m.trail.Wrap(j.referee.problem.Graph, j.goal.Region, workers), nil
	}
	return search.New(order, workers, j.Memory/4), budget
}

// recheckNodes is the budget, for each of its leaves, of a search that follows an earlier tree.
const recheckNodes = 8

// strengthen drops the last tree, and takes the next step of the escalation.
func (m *memo) strengthen(ctx context.Context, j *job, plan *escalation) bool {
	if m != nil {
		m.stage++
		m.made.Stage, m.trail.Root = m.stage, &splits.Node{}
	}
	return plan.next(ctx, j)
}

// refines reports whether escalate will refine the neurons' bounds, so that optimising them first is a waste.
func (m *memo) refines() bool { return m != nil && m.from != nil && m.from.Stage > 1 && m.slice == nil }
