package solve

import (
	"context"
	"errors"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bab/inputsplit"
	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

var errProgram = errors.New("the network is too large or too deep for its linear program; use the bound dual, or the default")

// A technique is a way to split subproblems and bound their parts.
type technique uint8

const (
	halving  technique = iota // the box, by [inputsplit.Brancher]
	programs                  // fixing phases, with a linear program for each node
	learning                  // the same, depth first and with learned conflicts
	ascent                    // fixing phases, with gradient ascent on the dual
)

// A crew is the branchers of one tree, one for each thread.
type crew struct {
	technique technique
	workers   []bab.Brancher
}

// choose returns the technique for the region, which it brings into the form that the technique needs.
// It reports whether there is anything to search.
func (j *job) choose(ctx context.Context) (_ technique, more bool) {
	if j.splitsInputs() {
		return halving, true
	} else if !j.solvesPrograms() {
		return ascent, true
	}
	if j.Bound == BoundAuto && j.flat() && j.referee.problem.Tentative() {
		j.referee.stop(errRounding) // such a search lives on ties, which the allowance for rounding blurs
		return programs, false
	}
	j.folder.Limit, j.folder.Tighten = lpsplit.ProgramLimit(j.goal.Region.Net), nil
	folded := j.folder.Fold(ctx, j.goal.Region)
	switch {
	case folded == nil && j.Bound == BoundAuto: // too deep to fold
		return ascent, true
	case folded == nil:
		j.result.Doubt = errProgram
		return programs, false
	}
	if j.enter(folded.Region); j.Branch == BranchAuto && j.Order == OrderAuto {
		return learning, true
	}
	return programs, true
}

// fewInputs is the most moving inputs for which splitting them always beats splitting neurons.
const fewInputs = 10

func (j *job) splitsInputs() bool {
	r := j.goal.Region
	if j.Split != SplitAuto {
		return j.Split == SplitInputs
	}
	// Halving the box tightens later layers, and fixing phases does not.
	deep := r.Inputs() <= 2*fewInputs && !(oneLayer(r) && r.PiecewiseLinear())
	return r.Inputs() <= fewInputs || deep || r.Inputs() <= 32 && r.Unstable() > 16*r.Inputs()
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
	return j.flat() && entries <= 1<<20 || entries <= 1<<15 && (j.Branch == BranchFixed || !oneLayer(r))
}

// flat reports whether the root's bound is zero but for rounding.
func (j *job) flat() bool {
	return j.Branch != BranchFixed && j.rootBound > -1e-6*reach(j.goal.Region)-4*j.allowance
}

// reach returns the largest magnitude that the bounds of r allow an output.
func reach(r *layered.Region) float64 {
	start := r.Output().Start
	return max(slices.Max(r.Hi[start:]), -slices.Min(r.Lo[start:]))
}

// hire returns new branchers for the region as it is now.
func (j *job) hire(how technique) crew {
	var build func() bab.Brancher
	switch how {
	case halving:
		build = func() bab.Brancher { return inputsplit.New(&j.goal) }
	case programs:
		ranking := j.ranking()
		build = func() bab.Brancher { return lpsplit.NewSimplex(&j.goal, ranking) }
	case learning:
		build = func() bab.Brancher { return lpsplit.NewLearner(&j.goal) }
	case ascent:
		rule, leaves := dual.Rule(dual.Scored{Trials: 4}), dual.NewLeaves(&j.goal)
		if j.Branch == BranchScore {
			rule = dual.Scored{Trials: 1}
		} else if ranking := j.ranking(); ranking != nil {
			rule = dual.Fixed{Ranking: ranking}
		}
		j.scouts = nil
		build = func() bab.Brancher {
			j.scouts = append(j.scouts, dual.New(&j.goal, rule, leaves, j.devices[len(j.scouts)]))
			return j.scouts[len(j.scouts)-1]
		}
	}
	c := crew{technique: how}
	for range j.Threads {
		c.workers = append(c.workers, build())
	}
	return c
}

func (j *job) ranking() branch.Ranking {
	if j.Branch != BranchFixed {
		return nil
	}
	return j.scores.Rank(j.goal.Region)
}
