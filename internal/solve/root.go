package solve

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bab/inputsplit"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// The passes that bound the root: its neurons, and then its cases.

// A bounder is a way to find the first bounds on the neurons.
type bounder uint8

const (
	byCROWN    bounder = iota // intervals, and back-substitution for those that stay unstable
	byFolding                 // the same while folding the net, for few inputs
	bySweeps                  // both, in patches, for a large sparse net
	byZonotope                // one forward pass, where back-substitution from each neuron would be too dear
)

// boundNeurons bounds every neuron of the initial net, in the cheapest way that suits it.
func (s *search) boundNeurons(ctx context.Context) Outcome {
	if s.sweepsFirst() {
		return s.sweepNeurons(ctx)
	}
	forwards := s.net.HasProducts()
	if s.expectsInputSplits(someInputs) {
		s.bounder = byFolding
		outcome, done := s.fold(ctx)
		if done {
			return s.ifDefined(outcome)
		}
		forwards = forwards || !s.initial.PiecewiseLinear() // each smooth neuron would need a cone of its own
	}
	if forwards {
		s.bounder = byZonotope
		if s.initial.HasProducts() && crown.HasLateProducts(s.initial) { // the zonotope can wait for the second round
			return s.ifDefined(s.pruneUnlessEmpty(ctx, s.tightener.AroundProducts(ctx, s.initial)))
		}
		return s.ifDefined(s.tightenForwards(ctx, 0))
	}
	s.bounder = byCROWN
	if forwardsPays(s.initial) {
		return s.ifDefined(s.enclose(ctx, func(k int) bool {
			return s.tightener.Layer(ctx, s.initial, k, crown.Schedule{})
		}))
	}
	return s.ifDefined(s.tighten(ctx, crown.Schedule{}))
}

// forwardsPays reports whether a zonotope should go before back-substitution, which it spares the neurons that only
// intervals leave unstable. It should if it is cheap by comparison even with a symbol for every other neuron.
// That is so in deep, narrow nets, where cutting the cone of each layer costs more than the products.
func forwardsPays(r *layered.Region) bool {
	var forwards, backwards, below float64
	moving := r.Moving()
	for k, l := range r.Layers {
		entries := 0.0
		for _, t := range l.Terms {
			entries += float64(t.Matrix.Entries())
		}
		below += entries
		forwards += entries * float64(moving+l.Slot/2)
		if k > intervalDepth {
			backwards += below*float64(2*l.Free) + float64(k*coneLayerWork)
		}
	}
	return backwards > max(dearBackwards, forwardsGain*forwards)
}

// fold bounds the neurons while it folds the net. It is not done if the folded net would be too large.
func (s *search) fold(ctx context.Context) (_ Outcome, done bool) {
	s.folder.Limit, s.folder.Tighten = inputsplit.FoldLimit(s.initial.Net), s.narrower.NarrowLast
	var folded *layered.Folded
	var bounded layered.Outcome
	if s.fresh != nil {
		folded, bounded = s.folder.FoldFresh(ctx, s.fresh)
	} else {
		folded = s.folder.Fold(ctx, s.initial)
	}
	if folded != nil {
		s.enter(folded.Region)
	}
	return outcomeOf(ctx, bounded), folded != nil || bounded == layered.Empty || ctx.Err() != nil
}

// boundAsPublished bounds the neurons by DeepZ and DeepPoly, and scores them once and for all.
func (s *search) boundAsPublished(ctx context.Context) Outcome {
	if s.net.HasProducts() { // which the papers do not have
		s.scores = branch.Scores{}
		return s.ifDefined(s.tightenForwards(ctx, 0))
	}
	s.scores = branch.Published(ctx, s.goal.Region)
	if ctx.Err() != nil {
		return Stopped
	}
	s.enter(s.pruner.Prune(s.goal.Region).Region)
	return s.ifDefined(Open)
}

// ifDefined lets the outcome of the first bounds stand if they keep every function defined and finite.
// Otherwise they say nothing of the inputs at which it fails, and [search.cover] takes over.
func (s *search) ifDefined(outcome Outcome) Outcome {
	if outcome != Stopped {
		s.undefined = s.initial.Fault(s.problem.Graph, true)
	}
	if s.undefined != nil {
		return Stopped
	}
	return outcome
}

// boundCases bounds each open case by α-CROWN, and drops those that it refutes. The minimisers of the
// others lead the next attack.
func (s *search) boundCases(ctx context.Context) Outcome {
	s.leads, s.rootBound = dual.AlphaCROWN(ctx, &s.goal, s.devices[0])
	if ctx.Err() != nil && len(s.leads) == 0 {
		return Stopped
	}
	s.margin = max(s.margin, s.rootBound)
	s.Monitor.bounding(s)
	if len(s.leads) == 0 {
		return Refuted
	}
	s.allowance = s.referee.weigh(s.goal.Region, s.leads[0])
	s.goal.Open = nil
	for _, lead := range s.leads {
		s.goal.Open = append(s.goal.Open, lead.Case)
	}
	return outcomeOf(ctx, layered.Open)
}

// optimiseNeurons tightens the neurons' bounds by α-CROWN, and then bounds the cases again.
func (s *search) optimiseNeurons(ctx context.Context) Outcome {
	switch {
	case s.bounder == byZonotope:
		return s.thenCases(ctx, s.tightenForwards(ctx, firstLayerWork))
	case s.guide.willRefine():
		return Open
	}
	return s.thenCases(ctx, s.refineNeurons(ctx, 0, nil))
}

// thenCases bounds the cases again, if tightening the neurons has left the piece open.
func (s *search) thenCases(ctx context.Context, outcome Outcome) Outcome {
	if outcome != Open {
		return outcome
	}
	return s.boundCases(ctx)
}

// refineNeurons tightens the neurons' bounds by α-CROWN, and then by trees of their own with some nodes for
// each bound, on average. If there are lemmas, it follows their trees instead.
func (s *search) refineNeurons(ctx context.Context, nodes float64, lemmas map[splits.Side]*splits.Lemma) Outcome {
	schedule := neuronSchedule
	if lemmas != nil {
		schedule.Steps = lemmaSteps
	}
	if s.deviceLanes(s.goal.Region) > 0 {
		schedule = crown.Schedule{} // the roots of those trees optimise the slopes there
	} else if nodes == 0 {
		return s.tighten(ctx, schedule)
	}
	refiner := s.refiner()
	refiner.Memo, refiner.Lemmas = s.guide.memo(s), lemmas
	refiner.Step = func() { s.Monitor.refining(s, refiner.Nodes.Load()) }
	s.tightener.Refine = func(r *layered.Region, k int) bool { return refiner.Refine(ctx, r, k, nodes) }
	outcome := s.tighten(ctx, schedule)
	s.tightener.Refine = nil
	s.nodes += refiner.Nodes.Load()
	return outcome
}

func (s *search) refiner() *dual.Refiner {
	return dual.NewRefiner(s.devices, s.Memory/refinerMemory)
}

// tighten narrows the neurons' bounds by back-substitution, and prunes the net.
func (s *search) tighten(ctx context.Context, schedule crown.Schedule) Outcome {
	s.Monitor.bounding(s)
	if ctx.Err() != nil {
		return Stopped
	}
	inhabited := s.narrowNeurons(ctx, schedule)
	return s.pruneUnlessEmpty(ctx, inhabited)
}

// pruneUnlessEmpty follows a pass of back-substitution.
func (s *search) pruneUnlessEmpty(ctx context.Context, inhabited bool) Outcome {
	switch {
	case ctx.Err() != nil:
		return Stopped
	case !inhabited:
		return Refuted
	}
	s.enter(s.pruner.Prune(s.goal.Region).Region)
	return Open
}

// tightenForwards is tighten by a zonotope. On the way it uses α-CROWN on each layer for which one pass
// over the layer's neurons costs less than so many multiply-adds.
func (s *search) tightenForwards(ctx context.Context, layerWork float64) Outcome {
	r := s.goal.Region
	entries := float64(r.Entries())
	return s.enclose(ctx, func(k int) bool {
		l := &r.Layers[k]
		return l.Slot == 0 || float64(l.Free)*entries >= layerWork || s.tightener.Layer(ctx, r, k, layerSchedule)
	})
}

// enclose bounds the neurons by a zonotope, which lets tighten narrow each layer further, and prunes the net.
func (s *search) enclose(ctx context.Context, tighten func(k int) bool) Outcome {
	r := s.goal.Region
	zonotope := forward.Zonotope{Threads: s.Threads, Memory: s.Memory / zonotopeMemory, Tighten: tighten}
	if outcome := outcomeOf(ctx, zonotope.Enclose(ctx, r)); outcome != Open {
		return outcome
	}
	if r.Size() > wideNet && s.bounder == byZonotope {
		r = forward.Linearise(r)
	}
	s.enter(s.pruner.Prune(r).Region)
	return Open
}
