package solve

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// manyBoxes is the number of boxes, for each thread, from which they are bounded in batches first.
const manyBoxes = 4 * forward.BatchSize

// A sieve settles the easy boxes of a batch in one pass. After a batch in which few were easy it
// rests, for twice as many batches each time.
type sieve struct {
	boxes        *forward.Boxes
	rest, paused int
}

// batchSize returns how many of a set's boxes a worker takes at once. Of very many boxes nearly all must be
// safe and easy, so for those it also stops c from looking for a counterexample before it bounds.
func (c *Config) batchSize(set *problem.Set, workers int) int {
	if set.Len() < manyBoxes*workers {
		return 1
	}
	c.Schedule.Glance = math.MaxInt
	return forward.BatchSize
}

// sieved returns the result of a box that the sieve proved in the arithmetic of p. It reports false if that
// does not settle the box.
func (l *ladder) sieved(ctx context.Context, p *problem.Problem, tools *toolbox) (Result, bool) {
	result := l.probe(ctx, p, nil, tools)
	if result.Witness == nil && result.Doubt == nil {
		result.Margin = math.Inf(1)
	}
	result.Nodes = 1
	return result, p.CheckOverflow() == nil
}

// batch decides the problems from first to end.
func (s *session) batch(ctx context.Context, l *ladder, first, end int, tools *toolbox) {
	for first < end {
		set := l.current()
		problems, safe := tools.screen(ctx, set, first, end)
		for i := 0; first < end && l.current() == set; i, first = i+1, first+1 {
			if ctx.Err() != nil && !safe[i] {
				s.add(Result{Doubt: context.Cause(ctx), Margin: math.Inf(-1)})
				continue
			}
			s.add(l.decide(ctx, first, problems[i], safe[i], tools, tools.searcher(first)))
			tools.Monitor.leave(tools)
		}
	}
}

// decide is [ladder.settle] for a box that the sieve may have proved.
func (l *ladder) decide(ctx context.Context, number int, p *problem.Problem, safe bool, tools *toolbox, prove prover) Result {
	if safe {
		if result, settled := l.sieved(ctx, p, tools); settled {
			return result
		}
	}
	return l.settle(ctx, number, p, tools, prove)
}

// screen builds the problems from first to end, or fewer if ctx ends, and tells which the sieve proves safe.
func (t *toolbox) screen(ctx context.Context, set *problem.Set, first, end int) (problems []*problem.Problem, safe []bool) {
	for i := first; i < end && ctx.Err() == nil; i++ {
		problems = append(problems, set.At(i))
	}
	if safe = make([]bool, end-first); len(problems) > 1 && t.Recorder == nil {
		t.sift(problems, safe)
	}
	return problems, safe
}

// sift marks the problems that one batched pass proves safe.
func (t *toolbox) sift(problems []*problem.Problem, safe []bool) {
	const maxMoving, maxCells = 16, 1 << 25
	if t.sieve.rest--; t.sieve.rest >= 0 {
		return
	}
	var lo, hi [][]float64
	moving := 0
	for _, p := range problems {
		count := 0
		for i := range p.Lo {
			if !layered.Pinned(p.Lo[i], p.Hi[i]) {
				count++
			}
		}
		lo, hi, moving = append(lo, p.Lo), append(hi, p.Hi), max(moving, count)
	}
	if moving > maxMoving || t.compile(problems[0]).Size()*forward.BatchSize*(moving+2) > maxCells {
		return
	}
	if t.sieve.boxes == nil {
		t.sieve.boxes = forward.NewBoxes(t.trunk)
	}
	t.sieve.boxes.Bound(lo, hi, moving)
	proved := 0
	for i, p := range problems {
		least := t.sieve.boxes.Least(i, p.Graph.Output())
		open := func(rows []int) bool {
			return !slices.ContainsFunc(rows, func(row int) bool { return crown.Proves(least[row]) })
		}
		if safe[i] = least != nil && !slices.ContainsFunc(p.Cases, open); safe[i] {
			proved++
		}
	}
	if t.sieve.paused = 2*t.sieve.paused + 1; 4*proved >= len(problems) {
		t.sieve.paused = 0
	}
	t.sieve.rest = t.sieve.paused
}
