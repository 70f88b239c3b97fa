package solve

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bound/exact"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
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
	shrinks bool // the search may yet halve the box, and with it the allowance for rounding

	mu        sync.Mutex
	met       witness.Replayed // the best point so far
	polisher  *attack.Attack
	failures  int
	gauge     forward.Gauge
	nearest   float64   // the least margin that was weighed
	allowance float64   // at the last point that was gauged
	suspect   []float64 // see [Result]

	exactTries atomic.Int32 // that may still fail
}

// patience is how often polishing may fail before it is no longer tried.
const patience = 32

// renew forgets the failures so far.
func (f *referee) renew(s Schedule) {
	f.failures, f.nearest = 0, math.Inf(1)
	f.exactTries.Store(s.Exact)
	if f.problem.Tentative() { // rationals settle only what no rounding touches
		f.exactTries.Store(min(s.Exact, 2))
	}
}

// Offer implements branch.Referee. It first looks nearby for a point with more margin, which is
// likelier to survive another runtime's rounding.
func (f *referee) Offer(r *layered.Region, p attack.Point) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.met.Status != witness.Fails {
		return
	}
	if p.Margin > 0 && f.problem.Arithmetic != problem.Real && !f.tight(r, p) {
		return
	}
	defer f.giveWay(r, p)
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

// Weigh takes a point of low margin that does not seem to meet its case. It may meet it as the networks run,
// or show that their rounding leaves no room for a proof. Weigh returns the latest allowance that it measured.
func (f *referee) Weigh(r *layered.Region, p attack.Point) (allowance float64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.problem.Arithmetic == problem.Real || p.X == nil || !(p.Margin > 0 && p.Margin < f.nearest/2) {
		return f.allowance
	}
	f.nearest = p.Margin
	if f.tight(r, p) {
		f.replay(f.widen(r, p.X))
		f.giveWay(r, p)
	}
	return f.allowance
}

// room is the margin, in allowances for rounding, that a proof can be expected to need.
const room = 2

// Limits on the allowance for rounding in a large net, where a proof that fails costs as much as one that holds.
// Measured against how far the box moves the margin, the allowance acts as if the box were larger by that share.
const (
	largeNet    = 1 << 21 // entries
	manySymbols = 1 << 13 // neurons of a net with products, whose affine forms pay a symbol for each rounding
	freeGrowth  = 0.025   // costs little even in a hard proof
	mostGrowth  = 0.5     // makes too many more neurons unstable even in an easy one
	easyMargin  = 10      // is how many times the box's reach the margin of an easy proof is
)

// screen ends a tentative search at once if the centre of a fresh region shows that it would not pay.
// reduced tells that making the region has gathered slack.
func (f *referee) screen(r *layered.Region, c int, reduced bool) {
	symbols := r.HasProducts() && r.Size() >= manySymbols
	large := r.Entries() >= largeNet || symbols
	if !f.problem.Tentative() || !large && !reduced {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	centre := make([]float64, r.Inputs())
	for i := range centre {
		centre[i] = r.Lo[i]/2 + r.Hi[i]/2
	}
	at := f.gauge.Read(r, centre, f.problem.Cases[c])
	if at.Margin < 0 {
		return // a counterexample is near
	}
	growth := freeGrowth
	if at.Margin > easyMargin*(at.Spread+at.Least) {
		growth = mostGrowth
	} else if symbols {
		growth = 0
	}
	if !(at.Margin > room*at.Least) || large && at.Least > growth*at.Spread {
		f.stop(errRounding)
	}
}

// tight reports whether the slack of r takes up much of the margin at a point.
func (f *referee) tight(r *layered.Region, p attack.Point) bool {
	reading := f.gauge.Read(r, p.X, f.problem.Cases[p.Case])
	f.allowance = reading.Allowance
	return !(reading.Margin > room*reading.Allowance)
}

// giveWay ends a tentative search if the point is no witness, and no box round it would be small enough to close.
func (f *referee) giveWay(r *layered.Region, p attack.Point) {
	rows := f.problem.Cases[p.Case]
	if !f.problem.Tentative() || f.met.Status != witness.Fails || len(rows) == 0 || p.X == nil {
		return
	}
	reading := f.gauge.Read(r, p.X, rows)
	if f.shrinks {
		reading.Allowance = reading.Least
	}
	if !(reading.Margin > room*reading.Allowance) {
		f.suspect = f.widen(r, p.X)
		f.stop(errRounding)
	}
}

// Confirm replays the best point of a long attack, if the proof is for real arithmetic only and nobody asked for that.
func (f *referee) Confirm(r *layered.Region, p attack.Point) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.problem.AsItRuns && !f.problem.Tentative() && p.X != nil {
		f.replay(f.widen(r, p.X))
	}
}

// replay ends the search if x is the first point to meet a case. The caller holds the lock.
func (f *referee) replay(x []float64) {
	if f.met.Status != witness.Fails {
		return
	}
	if f.met = witness.Replay(f.problem, x); f.met.Status != witness.Fails {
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
	answer, x, fact := exact.Decide(ctx, f.problem, c, lo, hi, phases, r.Log)
	if answer == exact.Inhabited {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.replay(x)
	}
	if answer != exact.Empty {
		f.exactTries.Add(-1)
	}
	return fact, answer == exact.Empty
}
