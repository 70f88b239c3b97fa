package solve

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// manyBoxes is the number of boxes, for each thread, from which they are bounded in batches first.
const manyBoxes = 4 * layered.BatchSize

// A sieve settles the easy boxes of a batch in one pass. After a batch in which few were easy it
// rests, for twice as many batches each time.
type sieve struct {
	boxes        *layered.Boxes
	rest, paused int
}

// batchSize returns how many of a set's boxes a worker takes at once. Of very many boxes nearly all must be
// safe and easy, so for those it also stops c from looking for a counterexample before it bounds.
func (c *Config) batchSize(set *problem.Set, workers int) int {
	if set.Len() < manyBoxes*workers {
		return 1
	}
	c.Schedule.Glance = math.MaxInt
	return layered.BatchSize
}

// sieved returns the result of a box that the sieve proved.
func sieved() Result { return Result{Nodes: 1, Margin: math.Inf(1)} }

// batch decides the problems of a set from first to end.
func (s *session) batch(ctx context.Context, set *problem.Set, first, end int, tools *toolbox) {
	problems, safe := tools.screen(ctx, set, first, end)
	for i := range safe {
		switch {
		case safe[i]:
			s.add(sieved())
		case ctx.Err() != nil:
			s.add(Result{Doubt: context.Cause(ctx), Margin: math.Inf(-1)})
			continue
		default:
			s.box(ctx, first+i, problems[i], tools)
		}
		s.guard(problems[i])
		tools.Monitor.leave(tools)
	}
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
	if moving > maxMoving || t.compile(problems[0]).Size()*layered.BatchSize*(moving+2) > maxCells {
		return
	}
	if t.sieve.boxes == nil {
		t.sieve.boxes = t.trunk.Boxes()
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
