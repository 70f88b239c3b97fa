package solve

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
)

// The strategies that are branch and bound. Each says which tree comes next.

// restarting returns the strategy that keeps to one technique and one relaxation.
func (s *search) restarting(how technique) *branchAndBound {
	r := &restarts{s: s, technique: how}
	next := func(context.Context) (*tree, Outcome) { return r.plant(math.Inf(1)), Open }
	return &branchAndBound{s: s, next: next}
}

// A restarts plants the short trees that the options ask for, each with a new seed and twice the nodes.
type restarts struct {
	s         *search
	technique technique
	planted   int // trees
}

// over reports whether the latest tree came after the last restart.
func (r *restarts) over() bool { return r.planted > r.s.Restarts }

// plant returns the next tree. The budget is for those after the last restart.
func (r *restarts) plant(budget float64) *tree {
	s := r.s
	restart := min(r.planted, s.Restarts)
	if restart < s.Restarts {
		budget = math.Ldexp(firstRestart, restart)
	}
	r.planted++
	return s.plant(r.technique, s.Seed+uint64(restart), budget)
}

// strengthening returns the strategy that splits neurons with β-CROWN, and strengthens the relaxation
// whenever a tree outgrows its budget. The other techniques gain nothing from that.
func (s *search) strengthening() *branchAndBound {
	r := &restarts{s: s, technique: dualSplits}
	stage := &stages{s: s, budget: s.Budget.FirstTree, effort: firstEffort}
	next := func(ctx context.Context) (*tree, Outcome) {
		outcome := Open
		if r.planted == 0 {
			outcome = s.guide.catchUp(ctx, stage)
		} else if r.over() {
			s.guide.drop()
			outcome = stage.next(ctx)
		}
		if outcome != Open {
			return nil, outcome
		}
		return r.plant(stage.budget), Open
	}
	return &branchAndBound{s: s, next: next}
}

// stages strengthens a relaxation: first by cuts, then by refining the neurons' bounds with ever more
// effort. What each step gains decides whether it is taken again.
type stages struct {
	s        *search
	budget   float64                       // nodes for the next tree
	effort   float64                       // nodes for each bound in the next refinement
	uncut    float64                       // the root's bound without cuts
	refines  bool                          // the next step starts with a refinement
	lemmas   map[splits.Side]*splits.Lemma // for that to follow; nil for none
	recalled bool                          // and the tree that follows it brings its own cuts
}

// next takes one step.
func (st *stages) next(ctx context.Context) Outcome {
	s := st.s
	share, first := firstTreeShare, !st.refines
	if st.refines {
		if outcome := s.thenCases(ctx, s.refineNeurons(ctx, st.effort, st.lemmas)); outcome != Open {
			return outcome
		}
		share = treeShare(st.gain())
		st.effort *= effortGrowth
	}
	st.lemmas = nil
	st.refines, st.uncut = true, s.rootBound
	st.budget = math.Inf(1)
	if st.affords(st.effort) {
		// Intervals are exact on the first layer, so only the later ones can be refined.
		r := s.goal.Region
		bounds := 2 * float64(r.Free()-r.Layers[r.LayerOfSlot(0)].Free)
		st.budget = share * st.effort * bounds
	}
	if st.recalled {
		s.goal.Uncut, s.goal.Threads = s.goal.Region, s.Threads
	} else if outcome := st.cut(ctx); outcome != Open {
		return outcome
	}
	st.recalled = false
	if first && s.goal.Uncut != nil {
		st.budget *= cutTreeFactor
	}
	return Open
}

// jump takes the step that leads to a stage, without the steps before it.
func (st *stages) jump(ctx context.Context, stage int) Outcome {
	for at := 2; at < stage && st.affords(effortGrowth*st.effort); at++ {
		st.effort *= effortGrowth
	}
	st.refines = stage > 1 && st.affords(st.effort)
	st.uncut = st.s.rootBound
	return st.next(ctx)
}

// affords reports whether the region can be refined with some effort, in the memory allowed.
func (st *stages) affords(effort float64) bool {
	r := st.s.goal.Region
	return !oneLayer(r) && st.s.refiner().Affords(r, effort)
}

// gain returns the fraction of the root's gap that has been closed since the last refinement.
func (st *stages) gain() float64 { return 1 - st.s.rootBound/st.uncut }

// treeShare returns how many nodes the next tree gets for each of the next refinement, given the last one's gain.
func treeShare(gain float64) float64 {
	switch {
	case gain > largeGain:
		return treeShareAfterLargeGain
	case gain > leastGain:
		return treeShareAfterSmallGain
	}
	return math.Inf(1)
}

// cut adds cuts to the region, and keeps them if they close enough of the gap to pay for the larger net.
func (st *stages) cut(ctx context.Context) Outcome {
	s := st.s
	plain, cut := s.goal.Region, dual.Separate(ctx, &s.goal, s.Threads)
	if ctx.Err() != nil {
		return Stopped
	}
	if cut == nil {
		return Open
	}
	s.enter(cut)
	s.goal.Uncut = plain
	open := s.goal.Open
	outcome := s.boundCases(ctx)
	if st.gain() < leastCutGain {
		s.enter(plain)
	} else if s.guide.memo(s).Saves() { // the tree is to have a hint for each case that needs these cuts
		s.goal.Open = open
	}
	return outcome
}

// smooth returns the strategy that splits the neurons of a net with smooth functions, for a while and then again
// on tighter bounds. That is not complete, as halving the box is.
func (s *search) smooth() *branchAndBound {
	first := true
	next := func(ctx context.Context) (*tree, Outcome) {
		s.guide = fresh{} // no other can follow such trees
		if first {
			first = false
			return s.plant(dualSplits, s.Seed, smoothTreeFactor*s.Budget.FirstTree), Open
		}
		if outcome := s.thenCases(ctx, s.tightenForwards(ctx, secondLayerWork)); outcome != Open {
			return nil, outcome
		}
		return s.plant(dualSplits, s.Seed, math.Inf(1)), Open
	}
	return &branchAndBound{s: s, next: next}
}
