package solve

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// dearToBound reports whether bounding the net costs more than a first look for a counterexample. Of very
// many boxes nearly all must be safe and easy, so those are bounded first.
// In a ball few neurons need a pass, and each step of the attack needs a search.
func (s *search) dearToBound() bool {
	r, dear := s.goal.Region, dearNet
	if r.InputSet().IsRound() {
		dear = dearNetInBall
	}
	return s.batch == 1 && r.Entries() > dear
}

// attackBriefly is the pass that takes that look.
func (s *search) attackBriefly(ctx context.Context) Outcome {
	s.attack(ctx, 1, 1, briefAttack)
	return Open
}

// attackLeads is the pass that descends from the minimisers of the root's bounds.
func (s *search) attackLeads(ctx context.Context) Outcome {
	s.attack(ctx, s.Threads, 1, leadAttack)
	return Open
}

// attackRound spends on the attack a share of a round of the given size, which falls as rounds grow.
func (s *search) attackRound(ctx context.Context, size float64) {
	work, longest := roundSteps*math.Pow(size, roundStepsPower), float64(longestAttack)
	if s.tree != nil {
		for _, brancher := range s.tree.duals {
			if lead := brancher.Lead(); lead.X != nil {
				s.leads = append(s.leads, lead)
			}
		}
		if s.tree.technique.rebounds() {
			// A node costs ten times as much here, and with few inputs restarts find more than long runs.
			work, longest = roundSteps*size, longestInputAttack
		}
	}
	steps := int(min(max(work, shortestAttack), longest))
	best := s.attack(ctx, s.Threads, int(math.Ceil(work/float64(steps))), steps)
	if s.mostlyStairs() {
		s.anneal(ctx, best, size)
	}
	s.attackWaiting(ctx, size)
}

// attack makes some runs of PGD on each of some threads, from the leads and from fresh starts. A GPU makes
// at least as many starts, from one thread. The referee ends the search if a point meets a case. It returns the
// best point.
func (s *search) attack(ctx context.Context, threads, runs, steps int) attack.Point {
	bests := slices.Repeat([]attack.Point{{Margin: math.Inf(1)}}, threads)
	if s.NoAttack {
		return bests[0]
	}
	r := s.goal.Region
	if r.Cuts != nil {
		r = s.goal.Uncut
	}
	common := attack.Plan{Lanes: attackLanes, Steps: steps, Fresh: true}
	common.First, common.Last = firstStep, max(firstStep/float64(steps), leastStep)
	if s.round == 0 && s.net.Entries() >= s.Budget.Swept {
		common.Patience = sweptPatience
	}
	if s.tree != nil && s.onDevice(s.tree) { // the attack goes where the tree is
		lanes, starts := min(s.deviceLanes(r), deviceAttackLanes), threads*runs*attackLanes
		if lanes > 0 {
			common.Lanes, common.Walker = min(lanes, starts), s.first.Walker()
			threads, runs = 1, (starts+lanes-1)/lanes
		}
	}
	if common.Walker == nil {
		threads = min(threads, s.attackers(r.Size()))
	}
	parallel.For(threads, threads, func(_, i int) {
		for run := 0; run < runs && ctx.Err() == nil; run++ {
			plan, led := common, i == 0 && run == 0
			if led {
				plan.From = s.leads[:min(len(s.leads), attackLanes/2)]
			}
			best := s.attacks[i].Run(ctx, r, s.goal.Cases, s.goal.Open, plan)
			if best.Margin > 0 {
				s.referee.note(r, best)
			}
			if best.Margin > 0 && s.mayBlur() {
				s.referee.measureBlur(r, best)
			}
			if best.Margin < bests[i].Margin {
				bests[i] = best
			}
			switch {
			case best.Margin <= 0:
				s.referee.Offer(r, best)
			case led && steps >= confirmedAttack:
				s.referee.weigh(r, best)
				s.referee.confirm(r, best)
			case steps > briefAttack && r.Entries() < largeNet || s.round > 0:
				s.referee.weigh(r, best)
			}
		}
	})
	s.leads = nil
	return slices.MinFunc(bests, func(a, b attack.Point) int { return cmp.Compare(a.Margin, b.Margin) })
}

// attackers returns how many threads, perhaps none, can attack a net of so many neurons in the memory allowed.
func (s *search) attackers(neurons int) int {
	const laneBytes = 2 * 4 // for each neuron: a value and a gradient, in float32
	bytes := int64(neurons) * attackLanes * laneBytes
	if bytes > s.Memory/loneAttackMemory {
		return 0
	}
	return max(int(min(s.Memory/attackMemory/bytes, math.MaxInt32)), 1)
}

// A queue is the boxes of a set that wait for their turn.
type queue struct {
	set      *problem.Set
	tally    *tally
	attacked atomic.Int64 // boxes, from the end
}

// attackWaiting spends a share of a round on the boxes that wait behind a hard one, so that it does not hide
// an easy counterexample in those. All workers together go through the set once, from the end.
func (w *worker) attackWaiting(ctx context.Context, size float64) {
	q := w.waiting
	for ; q != nil && size >= roundPerWaitingBox && ctx.Err() == nil; size -= roundPerWaitingBox {
		i := q.set.Len() - int(q.attacked.Add(1))
		if i <= 0 {
			return
		}
		if w.helper == nil {
			c := w.Config
			c.Threads, c.Monitor = 1, nil
			w.helper = newWorker(c, w.id, 1)
		}
		s := w.helper.newSearch(q.set.At(i), nil, fresh{})
		if result, _ := s.conduct(ctx, s.attackEachCase); result.Witness != nil {
			q.tally.add(Result{Outcome: Stopped, Witness: result.Witness}, 0)
		}
	}
}

// attackEachCase gives each case one short descent.
func (s *search) attackEachCase(ctx context.Context) Outcome {
	if !s.compileTrunk(ctx, s.problem) {
		return Stopped
	}
	s.specialise(ctx)
	if s.openCases(ctx) == Open {
		s.attack(ctx, 1, (len(s.goal.Open)+attackLanes-1)/attackLanes, shortestAttack)
	}
	return Open
}
