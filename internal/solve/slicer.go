package solve

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A Slicer searches parts of a set, each for a limited time. It keeps the specialised root of the last
// box, so that further parts of that box start at once. It is for one goroutine.
type Slicer struct {
	set   *problem.Set
	steps ladder
	tools *toolbox
	batch int    // of boxes
	last  *slice // whose job can go on, or nil
}

// NewSlicer does no work yet. It neither keeps trees nor writes a certificate.
func NewSlicer(set *problem.Set, c Config) *Slicer {
	batch := c.batchSize(set, 1)
	return &Slicer{set: set, steps: ladder{top: set}, tools: newToolbox(c, 0), batch: batch}
}

// Whole returns the part that is all of the set.
func (s *Slicer) Whole() Part { return Part{End: s.set.Len()} }

// Has reports whether p can be a part that Run handed on.
func (s *Slicer) Has(p Part) bool { return p.First < p.End && p.End <= s.set.Len() }

// Run searches a part until one tree has had the given time, after its root's bounds are found, or the
// boxes together have. Its result speaks of the part without the rest that it returns: the set is safe once
// every part is and no rest remains. A search that cannot be cut runs to its end. Once ctx has ended,
// there is no rest.
func (s *Slicer) Run(ctx context.Context, p Part, length time.Duration) (Result, []Part) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	all, start := newSession(stop), time.Now()
	var rest []Part
	var next []*problem.Problem
	var easy []bool // of those
	for ; p.First < p.End && ctx.Err() == nil && rest == nil; p.First, p.Box = p.First+1, nil {
		if len(next) == 0 || next[0].Model != s.steps.current().Model {
			if next, easy = s.tools.screen(ctx, s.steps.current(), p.First, min(p.First+s.batch, p.End)); ctx.Err() != nil {
				break
			}
		}
		box, skip := next[0], easy[0]
		next, easy = next[1:], easy[1:]
		if box.Tentative() && !skip && !s.steps.sameCases(p.First, box) {
			box = s.steps.fall(p.First) // parts name cases by number, and travel between arithmetics
		}
		all.add(s.steps.decide(ctx, p.First, box, skip, s.tools, func(ctx context.Context, box *problem.Problem, _ bool) Result {
			g := &slice{recall: newRecall(p.Box), box: p.First, length: length}
			result := s.decide(ctx, newSession(stop), box, g)
			rest = nil
			if errors.Is(result.Doubt, errPaused) {
				rest, result.Doubt = g.rest()
			}
			return result
		}))
		if !skip && p.First+1 < p.End && (rest != nil || time.Since(start) >= length) {
			rest = append(rest, Part{First: p.First + 1, End: p.End})
		}
	}
	if ctx.Err() != nil {
		all.result.Doubt, all.result.Margin, rest, s.last = context.Cause(ctx), math.Inf(-1), nil, nil
	}
	all.result.Arithmetic = s.steps.current().Arithmetic
	return all.result, rest
}

// decide searches the box of a slice, on the last root if that will do.
func (s *Slicer) decide(ctx context.Context, into *session, p *problem.Problem, g *slice) Result {
	last := s.last
	if s.last = nil; last == nil || g.from.Root == nil || last.box != g.box || last.job.referee.problem.Model != p.Model || last.stage != g.from.Stage {
		if met := into.decide(ctx, g.box, p, s.tools, g); g.job != nil && met.X == nil {
			s.last = g
		}
	} else if result, met := g.resume(ctx, last); met.X == nil {
		into.add(result)
		s.last = g
	} else if met.Witness != nil {
		into.add(result)
	} else { // the case has pending clauses, whose alternatives no tree describes
		into.decide(ctx, g.box, p, s.tools, fresh{})
	}
	return into.result
}
