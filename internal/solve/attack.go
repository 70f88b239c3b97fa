package solve

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// attackLanes is the starts in one run of the attack.
const attackLanes = 16

// attack makes some runs of gradient descent on each of some threads, from the leads and from fresh
// starts. A GPU makes at least as many starts, from one thread.
func (j *job) attack(ctx context.Context, threads, runs, steps int) {
	if j.NoAttack {
		return
	}
	r := j.goal.Region
	fresh := attack.Plan{Lanes: attackLanes, Steps: steps, First: 0.5, Last: max(0.5/float64(steps), 0.002), Fresh: true}
	if lanes := j.attackLanesOnDevice(); lanes > 0 {
		fresh.Lanes, fresh.Walker = min(lanes, threads*runs*attackLanes), j.first.Walker()
		threads, runs = 1, (threads*runs*attackLanes+lanes-1)/lanes
	}
	parallel.For(threads, threads, func(_, i int) {
		plan := fresh
		if i == 0 {
			plan.From = j.leads[:min(len(j.leads), attackLanes/2)]
		}
		for run := 0; run < runs && ctx.Err() == nil; run, plan.From = run+1, nil {
			if best := j.attacks[i].Run(ctx, r, j.goal.Cases, j.goal.Open, plan); best.Margin <= 0 {
				j.referee.Offer(r, best)
			} else if run == 0 && i == 0 && steps >= 2*attackLanes {
				j.referee.Weigh(r, best)
				j.referee.Confirm(r, best)
			} else if r.Entries() < largeNet || j.round > 0 {
				j.referee.Weigh(r, best)
			}
		}
	})
	j.leads = nil
}

// retry offers an earlier counterexample, moved into the box.
func (j *job) retry(lead attack.Point) {
	r := j.goal.Region
	if lead.X == nil || len(lead.X) != r.Inputs() || lead.Case >= len(j.goal.Cases) {
		return
	}
	near := attack.Point{Case: lead.Case}
	for i, x := range lead.X {
		near.X = append(near.X, min(max(x, r.Lo[i]), r.Hi[i]))
	}
	j.referee.Offer(r, near)
}

// attackRound spends on the attack a share of a round of the given size, which falls as rounds grow.
func (j *job) attackRound(ctx context.Context, how technique, size float64) {
	for _, scout := range j.scouts {
		if lead := scout.Lead(); lead.X != nil {
			j.leads = append(j.leads, lead)
		}
	}
	work, longest := 8*math.Pow(size, 0.75), 200.0 // steps on 16 lanes
	if how == halving {
		// A node costs ten times as much here, and with few inputs restarts find more than long runs.
		work, longest = 8*size, 24
	}
	steps := int(min(max(work, 10), longest))
	j.attack(ctx, j.Threads, int(math.Ceil(work/float64(steps))), steps)
	j.lookAhead(ctx, size)
}
