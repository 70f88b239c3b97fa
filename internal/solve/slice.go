package solve

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/problem"
	"github.com/lodestar-verifier/lodestar/internal/search"
	"github.com/lodestar-verifier/lodestar/internal/splits"
)

// A Part is a share of a problem set: the boxes from First up to End or, if Box is set, its open leaves
// in box First.
type Part struct {
	First, End int
	Box        *splits.Box
}

// Deal shares p among at most count parts.
func (p Part) Deal(count int) (parts []Part) {
	if p.Box != nil {
		for _, root := range p.Box.Root.Deal(count) {
			parts = append(parts, Part{p.First, p.End, &splits.Box{Stage: p.Box.Stage, Widths: p.Box.Widths, Root: root}})
		}
		return parts
	}
	n := p.End - p.First
	count = min(count, n)
	for i := range count {
		parts = append(parts, Part{First: p.First + i*n/count, End: p.First + (i+1)*n/count})
	}
	return parts
}

// A Slicer searches parts of a set, each for a limited time. It keeps the specialised root of the last
// box, so that further parts of that box start at once. It is for one goroutine.
type Slicer struct {
	set   *problem.Set
	tools *toolbox
	last  *slice
}

// NewSlicer does no work yet.
func NewSlicer(set *problem.Set, c Config) *Slicer { return &Slicer{set: set, tools: newToolbox(c, 0)} }

// errPaused ends a job whose time is up.
var errPaused = errors.New("the time slice is over")

// A slice is the part of a memo that stops a job early, and lets it go on with other leaves.
type slice struct {
	box     int
	length  time.Duration
	due     time.Time
	job     *job
	workers []search.Brancher
	stage   int // that was asked for
}

// Run searches a part until one tree has had the given time, or the boxes together have. Its result
// speaks of the part without the rest that it returns. Once ctx has ended, there is no rest.
func (s *Slicer) Run(ctx context.Context, p Part, length time.Duration) (Result, []Part) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	all, start := newSession(stop), time.Now()
	var rest []Part
	var easy []bool // of the next boxes
	for ; p.First < p.End && ctx.Err() == nil && rest == nil; p.First, p.Box = p.First+1, nil {
		if len(easy) == 0 {
			easy = s.sift(p)
		}
		skip := easy[0]
		if easy = easy[1:]; skip {
			all.add(Result{Nodes: 1, Margin: math.Inf(1)})
			continue
		}
		m := &memo{from: p.Box, slice: &slice{box: p.First, length: length}}
		if p.Box != nil {
			m.slice.stage = p.Box.Stage
		}
		one := newSession(stop)
		if s.decide(ctx, one, m); errors.Is(one.result.Doubt, errPaused) {
			if one.result.Doubt = nil; m.trail.Abandoned.Load() {
				one.result.Doubt = ErrUndecided
			}
			rest = []Part{{p.First, p.First + 1, &splits.Box{Stage: m.made.Stage, Widths: m.trail.Widths, Root: m.trail.Root}}}
		}
		all.add(one.result)
		if p.First+1 < p.End && (rest != nil || time.Since(start) >= length) {
			rest = append(rest, Part{First: p.First + 1, End: p.End})
		}
	}
	if ctx.Err() != nil {
		all.result.Doubt, all.result.Margin, rest, s.last = context.Cause(ctx), math.Inf(-1), nil, nil
	}
	return all.result, rest
}

// sift tells for one or more boxes at the start of p whether a batched pass proves them safe.
func (s *Slicer) sift(p Part) []bool {
	if s.tools.crowded = s.set.Len() >= manyBoxes; !s.tools.crowded || p.End-p.First == 1 {
		return []bool{false}
	}
	var problems []*problem.Problem
	for i := p.First; i < min(p.First+layered.BatchSize, p.End); i++ {
		problems = append(problems, s.set.At(i))
	}
	safe := make([]bool, len(problems))
	s.tools.sift(problems, safe)
	return safe
}

// decide searches the box of a memo, on the last root if that will do.
func (s *Slicer) decide(ctx context.Context, into *session, m *memo) {
	last := s.last
	if s.last = nil; last != nil && m.from != nil && last.box == m.slice.box && last.stage == m.slice.stage {
		if result, pending := last.again(ctx, m); !pending {
			into.add(result)
			s.last = last
			return
		}
		into.decide(ctx, m.slice.box, s.set.At(m.slice.box), s.tools, nil)
		return
	}
	into.decide(ctx, m.slice.box, s.set.At(m.slice.box), s.tools, m)
	if m.slice.job != nil && m.slice.job.memo == m && m.slice.job.referee.met.X == nil {
		s.last, m.slice.stage = m.slice, m.made.Stage
	}
}

// again runs the slice's job on other leaves. It reports whether that met a case with pending clauses.
func (s *slice) again(ctx context.Context, m *memo) (_ Result, pending bool) {
	j := s.job
	j.memo, j.result, m.stage = m, Result{Margin: math.Inf(-1)}, s.stage
	j.round = max(j.round-2, 0) // so rounds, and their attacks, settle at a size that fits in a slice
	j.referee.failures = 0
	j.referee.giveUps.Store(0)
	result, met := j.conduct(ctx, func(ctx context.Context) {
		tree, budget := m.plant(j, nil, s.workers, 0)
		j.grow(ctx, tree, budget)
	})
	return result, met.X != nil && met.Witness == nil
}

// reprieve is the further slices that a tree gets if it may yet be dropped for a stronger relaxation.
// Cutting it settles the relaxation for good.
const reprieve = 9

// begin starts the clock for a tree. One that was handed over is never dropped, and goes depth first so
// that little is left to hand on.
func (s *slice) begin(j *job, m *memo, workers []search.Brancher, order search.Order, budget float64) (search.Order, float64) {
	s.job, s.workers, s.due = j, workers, time.Now().Add(s.length)
	m.trail.Trust = true
	m.trail.Abandoned.Store(j.result.Doubt != nil)
	if m.from == nil {
		if !math.IsInf(budget, 1) {
			s.due = s.due.Add(reprieve * s.length)
		}
		return order, budget
	}
	m.made.Stage = m.from.Stage
	return search.DepthFirst(), math.Inf(1)
}

// run is tree.Run, but ends the job if its slice is over and it has something to show for it.
func (m *memo) run(ctx context.Context, j *job, tree *search.Tree, budget int64) search.Outcome {
	if m == nil || m.slice == nil {
		return tree.Run(ctx, budget)
	}
	step := int64(1)
	if j.Threads > 1 {
		step = 256 * int64(j.Threads)
	}
	outcome := search.Paused
	for end := tree.Stats().Nodes + budget; outcome == search.Paused && tree.Stats().Nodes < end; {
		if m.trail.Advanced.Load() && time.Now().After(m.slice.due) {
			j.referee.stop(errPaused)
			return search.Stopped
		}
		outcome = tree.Run(ctx, step)
	}
	return outcome
}
