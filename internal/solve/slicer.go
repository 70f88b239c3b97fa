package solve

import (
	"context"
	"errors"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A Slicer searches parts of a set, each for a limited time. It keeps the specialised root of the last
// box, so that further parts of that box start at once. It is for one goroutine.
type Slicer struct {
	arithmetics ladder
	worker      *worker
	last        *slice // whose search can go on, or nil
}

// NewSlicer does no work yet. It neither keeps trees nor writes a certificate.
func NewSlicer(set *problem.Set, c Config) *Slicer {
	return &Slicer{arithmetics: ladder{top: set}, worker: newWorker(c, 0, batchSize(set, c, 1))}
}

// Whole returns the part that is all of the set.
func (s *Slicer) Whole() Part { return Part{End: s.arithmetics.top.Len()} }

// Has reports whether p can be a part that Run handed on.
func (s *Slicer) Has(p Part) bool { return p.First < p.End && p.End <= s.Whole().End }

// Run searches a part until one tree has had the given time, after its root's bounds are found, or the
// boxes together have. Its result speaks of the part without the rest that it returns: the set is safe once
// every part is refuted and no rest remains. A search that cannot be cut runs to its end. After a witness,
// or once ctx has ended, there is no rest.
func (s *Slicer) Run(ctx context.Context, p Part, length time.Duration) (result Result, rest []Part) {
	start, leaves := time.Now(), p.Box
	prove := func(ctx context.Context, b box, _ *record.Recorder) Result {
		g := &slice{recall: newRecall(leaves), box: b.number, length: length, handed: leaves != nil}
		found := s.decide(ctx, b, g)
		rest = nil
		if errors.Is(found.Doubt, errPaused) {
			found, rest = g.handOn(found)
		}
		return found
	}
	result = refuted(0)
	for b := range s.worker.boxes(ctx, &s.arithmetics, p.First, p.End) {
		if b.Tentative() && !b.sieved && !s.arithmetics.sameCases(b) {
			b = s.arithmetics.fall(b) // parts name cases by number, and travel between arithmetics
		}
		result = result.And(s.arithmetics.decide(ctx, s.worker, b, prove))
		leaves = nil // they were of the first box
		if rest != nil || result.Witness != nil || !b.sieved && time.Since(start) >= length {
			if b.number+1 < p.End {
				rest = append(rest, Part{First: b.number + 1, End: p.End})
			}
			break
		}
	}
	if ctx.Err() != nil {
		result = stopped(context.Cause(ctx)).And(result)
	}
	if ctx.Err() != nil || result.Witness != nil {
		rest, s.last = nil, nil
	}
	result.Arithmetic = s.arithmetics.current().Arithmetic
	return result, rest
}

// decide searches the box of a slice, on the last root if that will do.
func (s *Slicer) decide(ctx context.Context, b box, g *slice) Result {
	earlier := s.last
	s.last = nil
	if !g.continues(earlier, b) {
		result, met := s.worker.decide(ctx, b, nil, g)
		if g.search != nil && met.X == nil {
			s.last = g
		}
		return result
	}
	result, met := g.resume(ctx, earlier)
	if met.X == nil {
		s.last = g
	} else if met.Witness == nil { // the case has pending clauses, whose alternatives no tree describes
		result, _ = s.worker.decide(ctx, b, nil, fresh{})
	}
	return result
}
