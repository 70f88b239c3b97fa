package solve

import (
	"context"
	"errors"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
)

// This file is the one place where the options, and the shape of a problem, decide how it is searched.

var errProgram = errors.New("the network is too large or too deep for its linear program; " +
	"use the bound dual, or the default")

// choosePasses returns the passes that come before the strategy.
func (s *search) choosePasses() []pass {
	switch {
	case !s.Method.GrowsTree(): // these bound the net in their own way
		return nil
	case s.Branch == option.BranchFixed:
		return olivaPasses
	}
	return defaultPasses
}

// chooseStrategy returns the strategy for what the passes have left, or a reason to give up.
func (s *search) chooseStrategy(ctx context.Context) (strategy, error) {
	switch {
	case s.Method == option.MethodStar:
		return &starSets{search: s}, nil
	case !s.Method.GrowsTree():
		return onePass{search: s}, nil
	case s.favoursInputs():
		return s.restarting(inputSplits), nil
	case !s.goal.Region.PiecewiseLinear():
		return s.smooth(!s.SplitsNeurons()), nil
	}
	programs := s.favoursPrograms()
	if programs && s.Bound == "" && s.flat() && s.problem.Tentative() {
		return nil, errRounding // such a search lives on ties, which the allowance for rounding blurs
	}
	programs = programs && s.foldForPrograms(ctx)
	switch {
	case !programs && s.Bound == option.BoundLP:
		return nil, errProgram
	case s.Branch == option.BranchFixed:
		return s.oliva(programs), nil
	case programs && s.Branch == "" && s.Order == "":
		return s.restarting(lpLearning), nil
	case programs:
		return s.restarting(lpSplits), nil
	}
	return s.strengthening(), nil
}

// oliva returns the algorithm of Zhang et al. (ECOOP 2025): ReLUs are split in one order, on root bounds
// that are never strengthened. The paper bounds each node by its linear program.
func (s *search) oliva(programs bool) strategy {
	if programs {
		return s.restarting(lpSplits)
	}
	return s.restarting(dualSplits)
}

// favoursInputs reports whether to split the box of a region whose neurons are bounded.
func (s *search) favoursInputs() bool {
	if s.Method == option.MethodInputs || s.SplitsNeurons() {
		return s.Method == option.MethodInputs
	}
	r := s.goal.Region
	switch inputs := r.Inputs(); {
	case inputs <= fewInputs || s.favoursLattice():
		return true
	case inputs <= someInputs && !(oneLayer(r) && r.PiecewiseLinear()):
		return true // halving the box tightens later layers, and fixing phases does not
	default:
		return inputs <= mostInputs && r.Unstable() > unstablePerInput*inputs
	}
}

// favoursPrograms reports whether to bound nodes by linear programming. β-CROWN is several times faster
// for each node, but cannot tell a flat bound from a tie, and converges slowly in small, deep nets.
func (s *search) favoursPrograms() bool {
	if s.Bound != "" || s.Branch == option.BranchTrial {
		return s.Bound == option.BoundLP
	}
	r := s.goal.Region
	tableau := (r.Inputs() + r.Free()) * r.Free() // roughly
	small := tableau <= smallTableau && (s.Branch == option.BranchFixed || !oneLayer(r))
	return small || s.flat() && tableau <= largeTableau
}

// flat reports whether the root's bound is zero but for rounding. A folded root, whose cases no pass has
// bounded, counts as flat.
func (s *search) flat() bool {
	if s.Branch == option.BranchFixed {
		return false
	}
	r := s.goal.Region
	start := r.Output().Start
	reach := max(slices.Max(r.Hi[start:]), -slices.Min(r.Lo[start:]))
	return s.rootBound > -flatShare*reach-flatAllowances*s.allowance
}

// foldForPrograms brings the region into the form that linear programs need, and reports whether it could.
func (s *search) foldForPrograms(ctx context.Context) bool {
	s.folder.Limit, s.folder.Tighten = lpsplit.ProgramLimit(s.goal.Region.Net), nil
	folded := s.folder.Fold(ctx, s.goal.Region)
	if folded != nil {
		s.enter(folded.Region)
	}
	return folded != nil
}

// oneLayer reports whether no free neuron of r feeds another.
func oneLayer(r *layered.Region) bool {
	return r.Free() == 0 || r.Layers[r.LayerOfSlot(0)].Free == r.Free()
}

// The rest tell the passes which of their work the strategy is likely to need.

// expectsInputSplits reports whether the initial net is sparse, and its box is to be split or has at most so
// many moving inputs.
func (s *search) expectsInputSplits(most int) bool {
	asked := s.Method == option.MethodInputs
	return (asked || !s.SplitsNeurons() && s.initial.Moving() <= most) && !s.initial.Dense()
}

// needsTightRoot reports whether α-CROWN should work on the root. Input splits gain little from it, since
// each of their nodes bounds every neuron again.
func (s *search) needsTightRoot() bool {
	switch s.bounder {
	case byFolding:
		return false
	case byZonotope:
		return !s.favoursInputs()
	}
	return !s.favoursInputs() || s.goal.Region.Inputs() > fewInputs
}
