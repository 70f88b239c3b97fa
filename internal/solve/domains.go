package solve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/bound/exact"
	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// The strategies that are one abstract domain, with no tree. They end in their first turn.

// Their reasons to give up.
var (
	errLoose = errors.New("one pass of this domain does not rule out the unwanted case; " +
		"the default method would search further")
	errRough = errors.New("a star meets the unwanted case, but the network does not at that input; refine more neurons")
	errTie   = errors.New("a star that cannot be refined meets the unwanted case, " +
		"but no input of the model's type was found that does")
)

// smoothDoubt takes the place of errRough for a function and its node.
const smoothDoubt = "a star meets the unwanted case, but the network does not at that input; " +
	"stars are exact only for continuous piecewise-linear networks, whatever the analysis, " +
	"and this one has the %s of node %q; " +
	"use the analysis adaptive, higher levels or the default method"

// oneTurn is the resume of a strategy whose start never leaves it open.
type oneTurn struct{}

func (oneTurn) resume(context.Context, float64) Outcome { return Stopped }

// A onePass bounds the margins once, in the domain that the method names.
type onePass struct {
	oneTurn
	*search
}

func (o onePass) start(ctx context.Context) Outcome {
	margin, err := o.passOnce(ctx, domain.Named(string(o.Method)))
	if err != nil || ctx.Err() != nil {
		return o.giveUp(err)
	}
	o.nodes++
	o.margin = margin
	if margin > 0 {
		return Refuted
	}
	return o.giveUp(errLoose)
}

// passOnce returns the least bound that a domain gives to a case.
func (s *search) passOnce(ctx context.Context, kind domain.Kind) (least float64, err error) {
	p := s.problem
	c := domain.Config{Ball: p.Ball, Kind: kind, Threads: s.Threads, Memory: s.Memory}
	margins, err := c.Pass(ctx, p.Graph, s.compile(p), p.Lo, p.Hi)
	least = math.Inf(1)
	for _, rows := range p.Cases {
		bound := math.Inf(-1)
		for _, row := range rows {
			bound = max(bound, margins.Lo[row])
		}
		least = min(least, bound)
	}
	return least, err
}

// A starSets walks the output stars, and intersects each with every case.
type starSets struct {
	oneTurn
	*search
	exactlyEmpty []func() bool // for each case

	mu         sync.Mutex // guards the rest against the walk's goroutines
	least      float64    // margin in any star
	rough, tie bool       // some star meets a case, and could have been cut further; or could not
}

func (w *starSets) start(ctx context.Context) Outcome {
	outcome := Open
	if w.Refinement == nil {
		outcome = w.enclose(ctx)
	}
	if outcome == Open {
		outcome = w.walk(ctx)
	}
	if outcome == Stopped && w.Refinement != nil && ctx.Err() == nil && w.enclose(ctx) == Refuted {
		return Refuted
	}
	return outcome
}

// enclose tries intervals, with the cheap facts that they have and stars do not.
func (w *starSets) enclose(ctx context.Context) Outcome {
	margin, err := w.passOnce(ctx, domain.Interval)
	if err != nil || !(margin > 0) {
		return Open
	}
	w.margin, w.doubt = margin, nil
	w.nodes = max(w.nodes, 1)
	return Refuted
}

func (w *starSets) walk(ctx context.Context) Outcome {
	p := w.problem
	for c := range p.Cases {
		w.exactlyEmpty = append(w.exactlyEmpty, sync.OnceValue(func() bool {
			answer, _, _ := exact.Decide(ctx, p, c, p.Lo, p.Hi, nil, nil)
			return answer == exact.Empty
		}))
	}
	walk := stars.Job{
		Graph: p.Graph, Net: w.compile(p), Lo: p.Lo, Hi: p.Hi, Threads: w.Threads, Memory: w.Memory,
		Refinement: stars.Refinement{Level: stars.Whole}, Refinable: w.Refinement == nil,
		Visit: func(leaf *stars.Leaf) error { return w.check(ctx, leaf) },
	}
	if w.Refinement != nil {
		walk.Refinement = *w.Refinement
	}
	w.least = math.Inf(1)
	visited, err := walk.Walk(ctx)
	w.nodes += visited
	if err != nil || ctx.Err() != nil {
		return w.giveUp(err)
	}
	w.margin = w.least
	switch {
	case w.rough:
		return w.giveUp(roughness(p.Base))
	case w.tie:
		return w.giveUp(errTie)
	}
	return Refuted
}

// check intersects a star with every case, and runs the input of each meeting point through the network.
// A case that it only grazes may yet be refuted in exact arithmetic.
func (w *starSets) check(ctx context.Context, leaf *stars.Leaf) error {
	w.Monitor.visit(w.search)
	margin, meets := math.Inf(1), false
	for c, rows := range w.problem.Cases {
		x, least := leaf.Meet(rows)
		if x != nil && least > -grazing && w.exactlyEmpty[c]() {
			x, least = nil, 0
		}
		margin = min(margin, least)
		if x == nil {
			continue
		}
		if replayed := witness.Replay(w.problem, x); replayed.Status != witness.Fails {
			w.referee.accept(w.deepen(ctx, replayed))
			return errDecided
		}
		if w.Refinement == nil && leaf.Refine() {
			return nil // its two halves will answer for it
		}
		meets = true
	}
	final := meets && (w.Refinement == nil || leaf.Exact())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.least = min(w.least, margin)
	w.tie = w.tie || final
	w.rough = w.rough || meets && !final
	return nil
}

// deepen looks near a witness, which may only graze its case, for one with more margin.
func (w *starSets) deepen(ctx context.Context, found witness.Replayed) witness.Replayed {
	p := w.problem
	if found.Witness == nil || len(p.Cases[found.Case]) == 0 {
		return found
	}
	plan := deepening
	plan.From = []attack.Point{{X: found.X, Case: found.Case}}
	better := attack.New(0, 0).Run(ctx, w.net.Over(p.Lo, p.Hi).Region, p.Cases, nil, plan)
	if better.Margin < 0 {
		found.Witness = cmp.Or(witness.Replay(p, better.X).Witness, found.Witness)
	}
	return found
}

// roughness returns the doubt that a relaxed star of g leaves, with the remedy that there is for g.
func roughness(g *graph.Graph) error {
	for i := range g.Nodes {
		switch n := &g.Nodes[i]; {
		case n.Kind == graph.Product:
			return fmt.Errorf(smoothDoubt, "product", n.Name)
		case n.Kind == graph.Function && n.Func != relax.ReLU{}:
			return fmt.Errorf(smoothDoubt, n.Func.Name(), n.Name)
		}
	}
	return errRough
}
