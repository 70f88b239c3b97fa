package proof

import (
	"context"
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// A work is a step on its way through the checker.
type work struct {
	certificate.Step
	number    int64
	sheet     *sheet // nil if its scope is closed
	objective        // whose top is 0 if it has no pass
	row       [1]int // room for an objective of one row
	sign      [1]float64
	result    float64
	overBox   float64   // what the result would be without a ball
	proved    bool      // by the fold, so that it needs no pass
	inputs    []float64 // for a Clip
}

const (
	// maxBatch is the most steps whose passes run together.
	maxBatch = 256
	// maxEntries ends a batch whose lists are long.
	maxEntries = 1 << 20
)

// run reads the steps in batches. The passes of a batch run at once, on the bounds from before it, and
// then its steps are applied in order.
func (c *checker) run(ctx context.Context, r *certificate.Reader) error {
	batch := make([]work, maxBatch+1)
	for n, entries := 0, 0; ; n++ {
		w := &batch[n]
		if err := r.Read(&w.Step); err != nil {
			return err
		}
		c.summary.Steps++
		w.number = c.summary.Steps
		if n == maxBatch || n > 0 && (entries > maxEntries || !together(&batch[0], w)) {
			if err := c.finish(ctx, batch[:n]); err != nil {
				return err
			}
			batch[0], batch[n] = batch[n], batch[0]
			if entries > maxEntries {
				clear(batch[1:]) // their lists are too long to keep for reuse
			}
			n = 0
			entries = 0
			w = &batch[0]
		}
		entries += len(w.Values) + len(w.Phases) + len(w.Multipliers) + len(w.Terms)
		if w.Kind == certificate.End {
			return nil
		}
		if err := w.admit(c.sheets[c.current]); err != nil {
			return w.reject(err)
		}
	}
}

func (w *work) reject(err error) error { return fmt.Errorf("step %d is wrong: %w", w.number, err) }

// together reports whether next can join the batch that first began: both make facts, or both bound
// neurons of one layer. Neither then changes the current sheet or any bound that the other reads.
// The first leaf to cite facts starts a batch, so that those are in.
func together(first, next *work) bool {
	if first.Kind == certificate.Bound && next.Kind == certificate.Bound && first.top > 0 {
		l := &first.sheet.net.layers[first.top]
		return within(next.Subject.Index-l.start, l.size)
	}
	onFacts := func(k certificate.Kind) bool {
		return k == certificate.Leaf || k == certificate.Join || k == certificate.Recall || k == certificate.Forget
	}
	return onFacts(first.Kind) && onFacts(next.Kind) && (len(next.Terms) == 0 || len(first.Terms) > 0)
}

func (c *checker) runPasses(batch []work) {
	c.due, c.wide = c.due[:0], c.wide[:0]
	for i := range batch {
		switch w := &batch[i]; {
		case w.top == 0 || w.proved:
		case w.fitsWide():
			c.wide = append(c.wide, w)
		default:
			c.due = append(c.due, w)
		}
	}
	groups := (len(c.wide) + lanes - 1) / lanes
	parallel.For(min(len(c.widePasses), 1+groups/2), groups, func(thread, i int) {
		c.widePasses[thread].bound(c.wide[i*lanes : min((i+1)*lanes, len(c.wide))])
	})
	parallel.For(min(len(c.passes), 1+len(c.due)/16), len(c.due), func(thread, i int) {
		w := c.due[i]
		p := c.passOn(w.sheet, thread)
		if w.Kind == certificate.Clip {
			p.links = w.sheet.links.byFollower
		}
		w.overBox = p.bound(&w.Step, w.objective, w.inputs)
		w.result = max(w.overBox, p.inBall)
	})
}

// passOn returns the pass of a thread, ready for a sheet.
func (c *checker) passOn(s *sheet, thread int) *pass {
	p := c.passes[thread]
	if p == nil || p.size != s.net.size || len(p.layers) != len(s.net.layers) {
		p = newPass(s.net)
		c.passes[thread] = p
	}
	p.net, p.bounds = s.net, s.bounds
	p.allowed, p.outlines = s.allowed, s.outlines
	p.ball, p.links = s.ball, nil
	return p
}

func (c *checker) finish(ctx context.Context, batch []work) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	c.fold.confirm(batch)
	c.runPasses(batch)
	for i := range batch {
		if err := c.apply(ctx, &batch[i]); err != nil {
			return batch[i].reject(err)
		}
		if err := c.checkRoom(); err != nil {
			return err
		}
	}
	return nil
}
