package solve

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/branch"
	"github.com/lodestar-verifier/lodestar/internal/search"
	"github.com/lodestar-verifier/lodestar/internal/tune"
)

// fewInputs is the most moving inputs for which splitting them always beats splitting neurons.
const fewInputs = 10

func (j *job) splitsInputs() bool {
	r := j.goal.Region
	if j.Split != SplitAuto {
		return j.Split == SplitInputs
	}
	return r.Inputs() <= fewInputs || !r.PiecewiseLinear() || r.Inputs() <= 32 && r.Unstable() > 16*r.Inputs()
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
