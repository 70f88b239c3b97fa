package solve

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bound/certify"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A referee is the branch.Referee of one problem.
type referee struct {
	problem *problem.Problem
	whole   *layered.Region // covers the problem's box; changed only while nothing is offered
	stop    context.CancelCauseFunc

	mu       sync.Mutex
	met      certify.Replayed // the best point so far
	polisher *attack.Attack
	failures int

	exactTries atomic.Int32 // that may still fail
}

// patience is how often polishing may fail before it is no longer tried.
const patience = 32

// renew forgets the failures so far.
func (f *referee) renew(s Schedule) {
	f.failures = 0
	f.exactTries.Store(s.Exact)
}

// Offer implements branch.Referee. It first looks nearby for a point with more margin, which is
// likelier to survive another runtime's rounding.
func (f *referee) Offer(r *layered.Region, p attack.Point) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.met.Status != certify.Fails {
		return
	}
	candidates := [][]float64{f.widen(r, p.X)}
	if rows := f.problem.Cases[p.Case]; f.failures < patience && len(rows) > 0 && (p.Margin > -1e-3 || f.whole.Entries() < 1<<16) {
		from := attack.Point{X: make([]float64, f.whole.Inputs()), Case: p.Case}
		for i := range from.X {
			from.X[i] = candidates[0][f.whole.Origin[i].Index]
		}
		plan := attack.Plan{Lanes: 1, Steps: 8, First: 0.25, Last: 0.05, From: []attack.Point{from}}
		if better := f.polisher.Run(context.Background(), f.whole, f.problem.Cases, nil, plan); better.Margin < 0 {
			candidates = slices.Insert(candidates, 0, f.widen(f.whole, better.X))
		}
	}
	for _, x := range candidates {
		f.replay(x)
	}
	f.failures++
}

// replay ends the search if x is the first point to meet a case. The caller holds the lock.
func (f *referee) replay(x []float64) {
	if f.met.Status != certify.Fails {
		return
	}
	if f.met = certify.Replay(f.problem, x); f.met.Status != certify.Fails {
		f.stop(errDecided)
	}
}

// widen returns the problem's input for a point of r. Inputs that r lacks take their middle value.
func (f *referee) widen(r *layered.Region, x []float64) []float64 {
	all := make([]float64, len(f.problem.Lo))
	for i := range all {
		all[i] = f.problem.Lo[i]/2 + f.problem.Hi[i]/2
	}
	for i, v := range x {
		all[r.Origin[i].Index] = v
	}
	return all
}

// Refute implements branch.Referee.
func (f *referee) Refute(ctx context.Context, r *layered.Region, c int, phases map[graph.Neuron]bool) (record.Fact, bool) {
	if f.exactTries.Load() <= 0 {
		return 0, false
	}
	lo, hi := slices.Clone(f.problem.Lo), slices.Clone(f.problem.Hi)
	for i, input := range r.Origin[:r.Inputs()] {
		lo[input.Index], hi[input.Index] = r.Lo[i], r.Hi[i]
	}
	answer, x, fact := certify.Exact(ctx, f.problem, c, lo, hi, phases, r.Log)
	if answer == certify.Inhabited {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.replay(x)
	}
	if answer != certify.Empty {
		f.exactTries.Add(-1)
	}
	return fact, answer == certify.Empty
}
