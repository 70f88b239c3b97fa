package solve

import (
	"context"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A lookout attacks the problems that wait behind a hard one, so that it does not hide an easy
// counterexample in those. It sweeps the set once, from the end.
type lookout struct {
	*session
	set  *problem.Set
	seen atomic.Int64 // problems
}

// lookoutShare is the size of a round for each problem that the lookout attacks in it.
const lookoutShare = 8

// watch returns the function with which a worker's jobs lend it a share of each round.
func (l *lookout) watch(c Config, worker int) func(ctx context.Context, size float64) {
	var tools *toolbox
	c.Threads, c.Monitor = 1, nil
	return func(ctx context.Context, size float64) {
		for ; size >= lookoutShare && ctx.Err() == nil; size -= lookoutShare {
			i := l.set.Len() - int(l.seen.Add(1))
			if i <= 0 {
				return
			} else if tools == nil {
				tools = newToolbox(c, worker)
			}
			if witness := glance(ctx, l.set.At(i), tools).Witness; witness != nil {
				l.add(Result{Witness: witness})
			}
		}
	}
}

// glance gives each case of p one short descent.
func glance(ctx context.Context, p *problem.Problem, tools *toolbox) Result {
	j := newJob(p, tools, fresh{})
	result, _ := j.conduct(ctx, func(ctx context.Context) {
		j.enter(j.over(p.Lo, p.Hi).Region)
		if j.admit(ctx); len(j.goal.Open) > 0 {
			j.attack(ctx, 1, (len(j.goal.Open)+attackLanes-1)/attackLanes, 10)
		}
	})
	return result
}
