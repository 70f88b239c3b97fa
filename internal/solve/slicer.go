package solve

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/problem"
)

// A Slicer searches parts of a set, each for a limited time. It keeps the specialised root of the last
// box, so that further parts of that box start at once. It is for one goroutine.
type Slicer struct {
	set   *problem.Set
	tools *toolbox
	batch int    // of boxes
	last  *slice // whose job can go on, or nil
}

// NewSlicer does no work yet. It neither keeps trees nor writes a certificate.
func NewSlicer(set *problem.Set, c Config) *Slicer {
	batch := c.batchSize(set, 1)
	return &Slicer{set: set, tools: newToolbox(c, 0), batch: batch}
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
			_, easy = s.tools.screen(ctx, s.set, p.First, min(p.First+s.batch, p.End))
		}
		skip := easy[0]
		if easy = easy[1:]; skip {
			all.add(sieved())
			continue
		}
		g := &slice{recall: newRecall(p.Box), box: p.First, length: length}
		result := s.decide(ctx, newSession(stop), g)
		if errors.Is(result.Doubt, errPaused) {
			rest, result.Doubt = g.rest()
		}
		all.add(result)
		if p.First+1 < p.End && (rest != nil || time.Since(start) >= length) {
			rest = append(rest, Part{First: p.First + 1, End: p.End})
		}
	}
	if ctx.Err() != nil {
		all.result.Doubt, all.result.Margin, rest, s.last = context.Cause(ctx), math.Inf(-1), nil, nil
	}
	return all.result, rest
}

// decide searches the box of a slice, on the last root if that will do.
func (s *Slicer) decide(ctx context.Context, into *session, g *slice) Result {
	last := s.last
	if s.last = nil; last == nil || g.from.Root == nil || last.box != g.box || last.stage != g.from.Stage {
		if met := into.decide(ctx, g.box, s.set.At(g.box), s.tools, g); g.job != nil && met.X == nil {
			s.last = g
		}
	} else if result, met := g.resume(ctx, last); met.X == nil {
		into.add(result)
		s.last = g
	} else if met.Witness != nil {
		into.add(result)
	} else { // the case has pending clauses, whose alternatives no tree describes
		into.decide(ctx, g.box, s.set.At(g.box), s.tools, fresh{})
	}
	return into.result
}
