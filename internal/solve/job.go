package solve

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A toolbox is the storage that one problem after another reuses.
type toolbox struct {
	Config
	lookAhead func(ctx context.Context, size float64) // see [lookout.watch]
	sieve     sieve
	encloser  forward.Intervals
	base      *graph.Graph // of the trunk
	trunk     *layered.Trunk
	graph     *graph.Graph
	net       *layered.Net
	attacks   []*attack.Attack // one for each thread
	gpu
	tightener  crown.Tightener
	narrower   crown.Narrower
	restrictor reduce.Pruner
	folder     reduce.Folder
}

func newToolbox(c Config, worker int) *toolbox {
	t := &toolbox{Config: c, gpu: newGPU(c, worker), lookAhead: func(context.Context, float64) {}, tightener: crown.Tightener{Threads: c.Threads}}
	for i := range c.Threads {
		t.attacks = append(t.attacks, attack.New(c.Seed, uint64(worker+i)))
	}
	return t
}

// compile returns the layers of p. All problems of a set differ only in their margins.
func (t *toolbox) compile(p *problem.Problem) *layered.Net {
	if t.base != p.Base {
		t.base, t.trunk, t.sieve = p.Base, layered.CompileTrunk(p.Base, t.Threads), sieve{}
	}
	if t.graph != p.Graph {
		t.graph, t.net = p.Graph, t.trunk.With(p.Graph.Output())
	}
	return t.net
}

// A job is the solving of one problem.
type job struct {
	*toolbox
	guide     guide
	referee   *referee
	goal      branch.Goal
	scores    branch.Scores    // for BranchFixed
	leads     []attack.Point   // starts for the next attack
	scouts    []*dual.Brancher // of the current tree, which has leads too
	rootBound float64          // from the last sift
	allowance float64          // what the model's rounding takes from that bound, roughly
	round     int              // of attack and search
	result    Result
}

func newJob(p *problem.Problem, tools *toolbox, g guide) *job {
	j := &job{toolbox: tools, guide: g, referee: &referee{problem: p, polisher: attack.New(tools.Seed, 0), shrinks: true}}
	j.referee.renew(tools.Schedule)
	j.goal = branch.Goal{Cases: p.Cases, Referee: j.referee}
	j.result.Margin = math.Inf(-1)
	return j
}

// run returns what became of the problem, and the point that ended it, if one did.
func (j *job) run(ctx context.Context, log *record.Log) (Result, witness.Replayed) {
	return j.conduct(ctx, func(ctx context.Context) { j.cover(ctx, log) })
}

// conduct is run for any work on the problem.
func (j *job) conduct(ctx context.Context, work func(context.Context)) (Result, witness.Replayed) {
	ctx, j.referee.stop = context.WithCancelCause(ctx)
	defer j.referee.stop(nil)
	work(ctx)
	if j.result.Witness = j.referee.met.Witness; ctx.Err() != nil {
		j.result.Doubt = context.Cause(ctx)
	}
	j.result.suspect = j.referee.suspect
	if j.result.Doubt == nil {
		j.result.Margin = math.Inf(1)
	}
	j.result.Nodes = max(j.result.Nodes, 1)
	j.Monitor.finish(j)
	return j.result, j.referee.met
}

// enter makes r, which covers the whole box, the region to work on.
func (j *job) enter(r *layered.Region) {
	j.goal.Region, j.referee.whole, j.leads, j.scouts = r, r, nil, nil
}

// admit opens the cases, and settles those that every point meets.
func (j *job) admit(ctx context.Context) {
	for c, rows := range j.goal.Cases {
		if len(rows) > 0 {
			j.goal.Open = append(j.goal.Open, c)
			continue
		}
		if j.referee.Offer(j.goal.Region, attack.Point{Case: c}); !j.goal.Refute(ctx, j.goal.Region, c) {
			j.result.Doubt = ErrUndecided
		}
	}
}
