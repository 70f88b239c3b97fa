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
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A referee judges the points and the ties that a search comes across, and ends the search when a point meets a
// case or the model's rounding rules a tentative proof out. It is safe for concurrent use.
type referee struct {
	problem *problem.Problem
	ctx     context.Context // of the search
	stop    context.CancelCauseFunc

	// The search changes these only between turns.
	whole   *layered.Region // covers the piece
	shrinks bool            // the search may yet halve the box, and with it the allowance for rounding

	mu        sync.Mutex
	met       witness.Replayed // the first point to meet a case
	polisher  *attack.Attack
	failures  int // of polishing
	gauge     forward.Gauge
	nearest   float64   // the least margin that was weighed
	allowance float64   // at the last point that was gauged
	suspect   []float64 // see [Result]
	disputed  []float64 // an input that breaks the property in some runtimes only; nil for none
	best      *Approach // of the points that are no witness
	blur      float64   // see [search.blurred]
	strays    int       // points that were offered, and are off the lattice
	divides   bool      // met is such a point, at which to divide the lattice

	exactTries atomic.Int32 // that may still fail
}

// begin starts on a search, or on a further slice of it, and forgets the failures so far.
func (f *referee) begin(ctx context.Context, stop context.CancelCauseFunc, b Budget) {
	f.ctx, f.stop = ctx, stop
	f.failures, f.nearest = 0, math.Inf(1)
	f.exactTries.Store(b.Exact)
	if f.problem.Tentative() {
		f.exactTries.Store(min(b.Exact, tentativeExactFailures))
	}
}

// Offer implements branch.Referee. It first looks nearby for a point with more margin, which is
// likelier to survive another runtime's rounding.
func (f *referee) Offer(r *layered.Region, p attack.Point) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.met.Status != witness.Fails || f.strayed(r, p) {
		return
	}
	if p.Margin > 0 && f.problem.Arithmetic != problem.Real && !f.tight(r, p) {
		return
	}
	x := f.widen(r, p.X)
	if better := f.polish(x, p); better != nil {
		f.replay(better)
	}
	f.replay(x)
	f.failures++
	if f.met.Status == witness.Fails && p.X != nil && f.failures <= polishFailures && len(f.problem.Cases[p.Case]) > 0 {
		p.Margin = f.gauge.Read(r, p.X, f.problem.Cases[p.Case]).Margin
		f.approach(r, p)
	}
	f.giveWay(r, p)
}

// polish returns a point that meets the case of p, by a short descent from its input x. It returns nil if
// it finds none, or if that is not worth trying.
func (f *referee) polish(x []float64, p attack.Point) []float64 {
	needless := p.Margin <= -polishMargin && f.whole.Entries() >= cheapPolish
	if needless || f.failures >= polishFailures || len(f.problem.Cases[p.Case]) == 0 {
		return nil
	}
	plan := polishing
	plan.From = []attack.Point{{X: f.narrow(x), Case: p.Case}}
	if better := f.polisher.Run(f.ctx, f.whole, f.problem.Cases, nil, plan); better.Margin < 0 {
		return f.widen(f.whole, better.X)
	}
	return nil
}

// weigh takes a point of low margin that does not seem to meet its case. It may meet it as the networks run,
// or show that their rounding leaves no room for a proof. weigh returns the latest allowance that it measured.
func (f *referee) weigh(r *layered.Region, p attack.Point) (allowance float64) {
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
	if !f.onLattice(r, p.X) {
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

// confirm replays the best point of a long attack, if the proof is for real arithmetic only and nobody asked
// for that.
func (f *referee) confirm(r *layered.Region, p attack.Point) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.problem.AsItRuns && !f.problem.Tentative() && p.X != nil {
		f.replay(f.widen(r, p.X))
	}
}

// accept ends the search with a point that has been replayed, and meets a case.
func (f *referee) accept(met witness.Replayed) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.met.Status == witness.Fails {
		f.met = met
		f.stop(errDecided)
	}
}

// replay ends the search if x is the first point to meet a case. The caller holds the lock.
func (f *referee) replay(x []float64) {
	if f.met.Status != witness.Fails {
		return
	}
	f.met = f.firm(witness.Replay(f.problem, x))
	if f.met.Disputed && f.problem.AsItRuns && f.disputed == nil {
		f.disputed = slices.Clone(x)
	}
	if f.met.Status != witness.Fails {
		f.stop(errDecided)
	}
}

// widen returns the problem's input for a point of r. Inputs that r lacks take their middle value.
func (f *referee) widen(r *layered.Region, x []float64) []float64 {
	all := f.problem.InputSet().Centre()
	for i, v := range x {
		all[r.Origin[i].Index] = v
	}
	return all
}

// narrow returns the point of the whole piece's region for an input of the problem.
func (f *referee) narrow(x []float64) []float64 {
	point := make([]float64, f.whole.Inputs())
	for i := range point {
		point[i] = x[f.whole.Origin[i].Index]
	}
	return point
}

// Refute implements branch.Referee.
func (f *referee) Refute(
	ctx context.Context, r *layered.Region, c int, splits exact.Splits,
) (record.Fact, bool) {
	if f.exactTries.Load() <= 0 {
		return 0, false
	}
	lo, hi := slices.Clone(f.problem.Lo), slices.Clone(f.problem.Hi)
	for i, input := range r.Origin[:r.Inputs()] {
		lo[input.Index], hi[input.Index] = r.Lo[i], r.Hi[i]
	}
	answer, x, fact := exact.Decide(ctx, f.problem, c, lo, hi, splits, r.Log)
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
