package solve

import (
	"context"
	"errors"

	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/quadratic"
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
	}
	leader, err := s.chooseLeader(ctx)
	if err != nil {
		return nil, err
	}
	if s.Method == option.MethodInputs || s.Bound != "" || s.Branch != "" || s.guide.rival() == nil {
		return s.strategyOf(leader), nil
	}
	return s.newPortfolio(leader, s.chooseRivals(leader)), nil
}

// chooseLeader returns the technique that the options ask for, or else the likeliest, and readies the region for it.
func (s *search) chooseLeader(ctx context.Context) (technique, error) {
	switch {
	case s.favoursInputs():
		return inputSplits, nil
	case !s.goal.Region.PiecewiseLinear():
		return dualSplits, nil
	}
	programs := s.favoursPrograms()
	if programs && s.Bound == "" && s.flat() && s.problem.Tentative() {
		return 0, errRounding // such a search lives on ties, which the allowance for rounding blurs
	}
	switch {
	case programs && s.foldForPrograms(ctx):
		return s.programs(), nil
	case s.Bound == option.BoundLP:
		return 0, errProgram
	}
	return dualSplits, nil
}

// programs returns the technique that bounds by linear programs. Learning needs its own rule and order.
func (s *search) programs() technique {
	if s.Branch == "" && s.Order == "" {
		return lpLearning
	}
	return lpSplits
}

// chooseRivals returns the other techniques that could decide the region, each with its odds against the leader.
func (s *search) chooseRivals(leader technique) (rivals []entry) {
	r := s.goal.Region
	piecewise := r.PiecewiseLinear()
	// Neuron splits have about the same odds against input splits, whatever bounds them.
	odds, inputOdds := longOdds, min(max(1/neuronOdds(r), longOdds), shortOdds)
	if leader == inputSplits {
		odds = min(max(neuronOdds(r), longOdds), shortOdds)
	} else if r.Unstable() <= fewNeurons {
		odds = shortOdds
	}
	dualOdds, programOdds := odds, odds
	if piecewise && r.Unstable() <= fewNeurons && s.programs() == lpLearning {
		dualOdds, programOdds = max(odds/programEdge, longOdds), min(odds*programEdge, 1)
	}
	steps, _ := r.Steps() // halving the box never closes a tie along a jump
	if leader != dualSplits && (!s.flat() || steps > 0) {
		rivals = append(rivals, entry{dualSplits, dualOdds})
	}
	if leader != s.programs() && piecewise && tableau(r) <= rivalTableau {
		rivals = append(rivals, entry{s.programs(), programOdds})
	}
	// Nothing else is complete for smooth functions.
	if leader != inputSplits && !s.SplitsNeurons() && (r.Inputs() <= rivalInputs || !piecewise) {
		rivals = append(rivals, entry{inputSplits, inputOdds})
	}
	if s.log == nil && !s.SplitsNeurons() && r.InputSet().FillsBox() && quadratic.Suits(r.Net) {
		rivals = append(rivals, entry{quadraticSplits, quadraticOdds(r)})
	}
	return rivals
}

// quadraticOdds guesses the odds that second-order bounds beat lines. They grow with the inputs, as a tree of lines
// does far sooner, and fall where a node is dear.
func quadraticOdds(r *layered.Region) float64 {
	ratio := float64(r.Inputs()) / evenInputs
	odds := min(ratio*ratio, quadraticLead)
	if r.Unstable() > fewNeurons {
		return odds * longOdds
	}
	return odds
}

// neuronOdds guesses the odds that neuron splits beat input splits. A tree of either kind grows exponentially with
// what it has to split, and each input takes several halvings.
func neuronOdds(r *layered.Region) float64 {
	ratio := float64(r.Inputs()*r.Inputs()) / (evenRatio * float64(r.Unstable()+1))
	return ratio * ratio
}

// strategyOf returns the strategy of a technique, on a region that is ready for it. With a fixed ranking that
// is the algorithm of Zhang et al. (ECOOP 2025), whose root bounds are never strengthened.
func (s *search) strategyOf(how technique) *branchAndBound {
	switch {
	case how != dualSplits:
		return s.restarting(how)
	case !s.goal.Region.PiecewiseLinear():
		return s.smooth()
	case s.Branch == option.BranchFixed:
		return s.restarting(how)
	}
	return s.strengthening()
}

// favoursInputs reports whether to split the box of a region whose neurons are bounded.
func (s *search) favoursInputs() bool {
	if s.Method == option.MethodInputs || s.SplitsNeurons() {
		return s.Method == option.MethodInputs
	}
	r := s.goal.Region
	switch inputs, earlier := r.Inputs(), s.guide.follows(); {
	case earlier != splits.Open:
		return earlier == splits.Input
	case inputs <= fewInputs || s.favoursLattice():
		return true
	default:
		return inputs <= mostInputs && neuronOdds(r) < 1
	}
}

// favoursPrograms reports whether to bound nodes by linear programming. β-CROWN is several times faster
// for each node, but cannot tell a flat bound from a tie, and converges slowly in small, deep nets.
func (s *search) favoursPrograms() bool {
	if s.Bound != "" || s.Branch == option.BranchTrial || s.Branch == "" && s.guide.strengthened() {
		return s.Bound == option.BoundLP
	}
	r := s.goal.Region
	if r.InputSet().IsRound() { // which a program only approaches, plane by plane
		return false
	}
	small := tableau(r) <= smallTableau && (s.Branch == option.BranchFixed || !oneLayer(r))
	return small || s.flat() && tableau(r) <= largeTableau
}

// tableau returns about how many entries the linear program of r has.
func tableau(r *layered.Region) int { return (r.Inputs() + r.Free()) * r.Free() }

// flat reports whether the root's bound is zero but for rounding.
func (s *search) flat() bool {
	if s.Branch == option.BranchFixed {
		return false
	}
	return s.rootBound > -flatShare*s.reach()-flatAllowances*s.allowance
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
	return !s.favoursInputs() || s.bounder == byCROWN && s.goal.Region.Inputs() > fewInputs
}
