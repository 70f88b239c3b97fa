package solve

import (
	"context"
	"errors"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/branch"
	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/search"
)

var errProgram = errors.New("the network is too large or too deep for its linear program; use the bound dual, or the default")

// fewInputs is the most moving inputs for which splitting them always beats splitting neurons.
const fewInputs = 10

func (j *job) splitsInputs() bool {
	r := j.goal.Region
	if j.Split != SplitAuto {
		return j.Split == SplitInputs
	}
	// Halving the box tightens later layers, and fixing phases does not.
	deep := r.Inputs() <= 2*fewInputs && !(oneLayer(r) && r.PiecewiseLinear())
	return r.Inputs() <= fewInputs || deep || j.halves || r.Inputs() <= 32 && r.Unstable() > 16*r.Inputs()
}

// oneLayer reports whether no free neuron of r feeds another.
func oneLayer(r *layered.Region) bool {
	return r.Free() == 0 || r.Layers[r.LayerOfSlot(0)].Free == r.Free()
}

// solvesPrograms reports whether to bound nodes by linear programming. Ascent is several times faster
// for each node, but cannot tell a flat bound from a tie, and converges slowly in small, deep nets.
func (j *job) solvesPrograms() bool {
	if j.Bound != BoundAuto || j.Branch == BranchTrial {
		return j.Bound == BoundLP
	}
	r := j.goal.Region
	entries := (r.Inputs() + r.Free()) * r.Free() // of the tableau, roughly
	flat := j.Branch != BranchFixed && j.rootBound > -1e-6*reach(r)
	return flat && entries <= 1<<20 || entries <= 1<<15 && (j.Branch == BranchFixed || !oneLayer(r))
}

// reach returns the largest magnitude that the bounds of r allow an output.
func reach(r *layered.Region) float64 {
	start := r.Output().Start
	return max(slices.Max(r.Hi[start:]), -slices.Min(r.Lo[start:]))
}

// branchers returns one for each thread, or nil if the region turns out empty.
func (j *job) branchers(ctx context.Context) (workers []search.Brancher) {
	var build func() search.Brancher
	r := j.goal.Region
	if j.splitsInputs() && !j.ascends {
		build = func() search.Brancher { return branch.NewInputs(&j.goal) }
	} else if j.solvesPrograms() && !j.ascends {
		j.folder.Limit, j.folder.Tighten = branch.ProgramLimit(r.Net), nil
		folded, empty := j.folder.Fold(ctx, r)
		if folded == nil && !empty && j.Bound == BoundAuto { // too deep to fold
			j.ascends = true
			return j.branchers(ctx)
		} else if folded == nil {
			if !empty {
				j.result.Doubt = errProgram
			}
			return nil
		}
		j.enter(folded)
		ranking := j.ranking()
		build = func() search.Brancher { return branch.NewSimplex(&j.goal, ranking) }
		if j.Branch == BranchAuto && j.Order == OrderAuto {
			build = func() search.Brancher { return branch.NewLearner(&j.goal) }
		}
	} else {
		j.ascends = true
		rule, leaves := branch.Rule{Ranking: j.ranking(), Trials: 4}, branch.NewLeaves(&j.goal)
		if j.Branch == BranchScore {
			rule.Trials = 1
		}
		j.scouts = nil
		build = func() search.Brancher {
			j.scouts = append(j.scouts, branch.NewDual(&j.goal, rule, leaves))
			return j.scouts[len(j.scouts)-1]
		}
	}
	for range j.Threads {
		workers = append(workers, build())
	}
	return workers
}

func (j *job) ranking() branch.Ranking {
	if j.Branch != BranchFixed {
		return nil
	}
	return j.scores.Rank(j.goal.Region)
}
