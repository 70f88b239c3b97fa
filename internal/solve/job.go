package solve

import (
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bound"
	"github.com/lodestar-verifier/lodestar/internal/branch"
	"github.com/lodestar-verifier/lodestar/internal/certify"
	"github.com/lodestar-verifier/lodestar/internal/graph"
	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/parallel"
	"github.com/lodestar-verifier/lodestar/internal/problem"
	"github.com/lodestar-verifier/lodestar/internal/search"
	"github.com/lodestar-verifier/lodestar/internal/tune"
)

// A toolbox is the storage that one problem after another reuses.
type toolbox struct {
	Config
	graph      *graph.Graph
	net        *layered.Net
	attacks    []*attack.Attack // one for each thread
	tightener  bound.Tightener
	narrower   bound.Narrower
	restrictor layered.Restrictor
	folder     layered.Folder
}

func newToolbox(c Config, worker int) *toolbox {
	t := &toolbox{Config: c, tightener: bound.Tightener{Threads: c.Threads}}
	for i := range c.Threads {
		t.attacks = append(t.attacks, attack.New(c.Seed, uint64(worker+i)))
	}
	return t
}

// A job is the solving of one problem.
type job struct {
	*toolbox
	referee *referee
	goal    branch.Goal
	scores  branch.Scores // for BranchFixed
	leads   []attack.Point
	result  Result
}

func newJob(p *problem.Problem, tools *toolbox) *job {
	j := &job{toolbox: tools, referee: &referee{problem: p, polisher: attack.New(tools.Seed, 0)}}
	j.goal = branch.Goal{Cases: p.Cases, Referee: j.referee}
	j.result.Margin = math.Inf(-1)
	return j
}

var t0 = time.Now()

func (j *job) debug(format string, args ...any) {
	if tune.Debug > 0 {
		r := j.goal.Region
		fmt.Fprintf(os.Stderr, "%8.2fms n=%d size=%d unstable=%d entries=%d open=%d margin=%.4g: %s\n", time.Since(t0).Seconds()*1e3, r.Inputs(), r.Size(), r.Unstable(), r.Entries(), len(j.goal.Open), j.result.Margin, fmt.Sprintf(format, args...))
	}
}

// run returns what became of the problem, and the point that ended it, if one did.
func (j *job) run(ctx context.Context) (Result, certify.Replayed) {
	ctx, j.referee.stop = context.WithCancelCause(ctx)
	defer j.referee.stop(nil)
	p := j.referee.problem
	j.enter(j.compile(p.Graph).Over(p.Lo, p.Hi))
	j.debug("compiled")
	j.admit(ctx)
	if len(j.goal.Open) > 0 && j.prepare(ctx) {
		j.search(ctx)
	}
	if j.result.Witness = j.referee.met.Witness; ctx.Err() != nil {
		j.result.Doubt = context.Cause(ctx)
	}
	if j.result.Doubt == nil {
		j.result.Margin = math.Inf(1)
	}
	j.result.Nodes = max(j.result.Nodes, 1)
	j.debug("done nodes=%d", j.result.Nodes)
	return j.result, j.referee.met
}

// enter makes r, which covers the whole box, the region to work on.
func (j *job) enter(r *layered.Region) { j.goal.Region, j.referee.whole, j.leads = r, r, nil }

// admit opens the cases, and settles those that every point meets.
func (j *job) admit(ctx context.Context) {
	for c, rows := range j.goal.Cases {
		if len(rows) > 0 {
			j.goal.Open = append(j.goal.Open, c)
			continue
		}
		if j.referee.Offer(j.goal.Region, attack.Point{Case: c}); !j.referee.Refute(ctx, j.goal.Region, c, nil) {
			j.result.Doubt = ErrUndecided
		}
	}
}

// prepare specialises the network to the box, and reports whether anything is left to search.
func (j *job) prepare(ctx context.Context) bool {
	r := j.goal.Region
	if r.Entries() > 1<<17 { // bounding costs more than a first look for a counterexample
		j.attack(ctx, 1, 16, 6)
		j.debug("attacked")
	}
	if (j.Split == SplitAuto && r.Moving() <= 2*fewInputs || j.Split == SplitInputs) && !r.Dense() {
		j.folder.Limit, j.folder.Tighten = branch.FoldLimit(r.Net), j.narrower.NarrowLast
		if folded, empty := j.folder.Fold(ctx, r); folded != nil || empty {
			if !empty {
				j.enter(folded)
				j.debug("folded")
			}
			return !empty
		}
	}
	if j.Branch == BranchFixed {
		j.scores = branch.Zonotope(ctx, r)
	}
	if !j.tighten(ctx, bound.Schedule{}) {
		return false
	}
	if j.Branch == BranchFixed || j.splitsInputs() && j.goal.Region.Inputs() <= fewInputs {
		return true
	}
	if !j.sift(ctx) {
		return false
	}
	j.attack(ctx, j.Threads, 16, 16)
	j.debug("attacked")
	return j.tighten(ctx, bound.Schedule{Steps: tune.RSteps, Rate: tune.RRate, Decay: tune.RDecay}) && j.sift(ctx)
}

// fewInputs is the most moving inputs for which splitting them always beats splitting neurons.
const fewInputs = 10

func (j *job) splitsInputs() bool {
	r := j.goal.Region
	if j.Split != SplitAuto {
		return j.Split == SplitInputs
	}
	return r.Inputs() <= fewInputs || !r.PiecewiseLinear() || r.Inputs() <= 32 && r.Unstable() > 16*r.Inputs()
}

// tighten narrows the neurons' bounds and prunes the net. It reports whether there is more to do.
func (j *job) tighten(ctx context.Context, s bound.Schedule) bool {
	if ctx.Err() != nil || !j.tightener.Tighten(ctx, j.goal.Region, s) || ctx.Err() != nil {
		return false
	}
	j.enter(j.restrictor.Prune(j.goal.Region))
	j.debug("tightened")
	return true
}

// sift drops the cases that optimised slopes refute with no split, and reports whether any are left.
func (j *job) sift(ctx context.Context) bool {
	j.leads, j.result.Margin = branch.Sift(ctx, &j.goal)
	j.goal.Open = j.goal.Open[:0]
	for _, lead := range j.leads {
		j.goal.Open = append(j.goal.Open, lead.Case)
	}
	j.debug("sifted")
	return len(j.goal.Open) > 0 && ctx.Err() == nil
}

// attack runs gradient descent on some threads, from the leads and from fresh starts.
func (j *job) attack(ctx context.Context, threads, lanes, steps int) {
	if j.NoAttack {
		return
	}
	r := j.goal.Region
	parallel.For(threads, threads, func(_, i int) {
		plan := attack.Plan{Lanes: lanes, Steps: steps, First: 0.5, Last: max(0.5/float64(steps), 0.002), Fresh: true}
		if i == 0 {
			plan.From = j.leads[:min(len(j.leads), lanes/2)]
		}
		best := j.attacks[i].Run(ctx, r, j.goal.Cases, j.goal.Open, plan)
		if tune.Debug > 1 {
			j.debug("attack %d steps %g", steps, best.Margin)
		}
		if best.Margin <= 0 {
			j.referee.Offer(r, best)
		}
	})
	j.leads = nil
}

// search alternates branch and bound with attacks, in rounds that grow.
func (j *job) search(ctx context.Context) {
	workers := j.branchers(ctx)
	if workers == nil {
		return
	}
	restarts := j.Restarts
	tree := search.New(j.order(j.net.Free(), j.Seed), workers, j.Memory/2)
	outcome := tree.Run(ctx, 0)
	for round := 0; outcome == search.Paused; round++ {
		size := int64(1) << min(round, 40)
		j.attackRound(ctx, size)
		outcome = tree.Run(ctx, 64*size)
		if tune.Debug > 0 {
			j.result.Margin = tree.Bound()
			j.debug("round %d %+v", round, tree.Stats())
		}
		if outcome == search.Paused && restarts > 0 && round >= 3 {
			j.result.Nodes += tree.Stats().Nodes
			tree = search.New(j.order(j.net.Free(), j.Seed+uint64(restarts)), workers, j.Memory/2)
			restarts--
		}
	}
	j.result.Nodes += tree.Stats().Nodes
	if least := tree.Bound(); least <= 0 {
		j.result.Margin = max(j.result.Margin, least)
	}
	switch outcome {
	case search.Undecided:
		j.result.Doubt = ErrUndecided
	case search.OutOfMemory:
		j.result.Doubt = ErrMemory
	}
}

// attackRound spends on the attack a share of a round of the given size, which falls as rounds grow.
func (j *job) attackRound(ctx context.Context, size int64) {
	work := 8 * math.Pow(float64(size), 0.75) // steps on 16 lanes
	steps := int(min(max(work, 10), 200))
	for runs := int(math.Ceil(work / float64(steps))); runs > 0 && ctx.Err() == nil && !j.NoAttack; runs-- {
		j.attack(ctx, j.Threads, 16, steps)
	}
}

// branchers returns one for each thread, or nil if the region turns out empty.
func (j *job) branchers(ctx context.Context) (workers []search.Brancher) {
	var build func() search.Brancher
	r := j.goal.Region
	small := (r.Inputs()+r.Free())*r.Free() <= tune.I("Small", 1<<15)
	if j.splitsInputs() {
		build = func() search.Brancher { return branch.NewInputs(&j.goal) }
	} else if j.Bound == BoundLP || j.Bound == BoundAuto && j.Branch != BranchTrial && small {
		j.folder.Limit, j.folder.Tighten = branch.ProgramLimit(r.Net), nil
		folded, empty := j.folder.Fold(ctx, r)
		if folded == nil {
			if !empty {
				j.result.Doubt = ErrMemory
			}
			return nil
		}
		j.enter(folded)
		ranking := j.ranking()
		build = func() search.Brancher { return branch.NewSimplex(&j.goal, ranking) }
	} else {
		rule, leaves := branch.Rule{Ranking: j.ranking(), Trials: tune.DCands}, branch.NewLeaves(&j.goal)
		if j.Branch == BranchScore {
			rule.Trials = 1
		}
		build = func() search.Brancher { return branch.NewDual(&j.goal, rule, leaves) }
	}
	for range j.Threads {
		workers = append(workers, build())
	}
	j.debug("%T", workers[0])
	return workers
}

func (j *job) ranking() branch.Ranking {
	if j.Branch != BranchFixed {
		return nil
	}
	return j.scores.Rank(j.goal.Region)
}
