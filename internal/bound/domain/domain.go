// Package domain bounds networks with one abstract domain, without a search:
// intervals, zonotopes, DeepPoly, optimised lines or star sets.
package domain

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Kind names a domain.
type Kind uint8

// The domains.
const (
	None Kind = iota
	Interval
	Zonotope
	DeepPoly
	Optimised
	Star
)

// Named returns the domain that users call by a name, or None.
func Named(name string) Kind {
	names := []string{
		Interval: "interval", Zonotope: "zonotope", DeepPoly: "deeppoly", Optimised: "optimised", Star: "star",
	}
	return Kind(max(slices.Index(names, name), 0))
}

// A Config is a domain and its limits.
type Config struct {
	Kind Kind
	Plan *stars.Refinement // for Star; nil relaxes every neuron
	// Ball, unless it is nil, holds the inputs too. Star knows only of the box round it.
	Ball    *inputset.Ball
	Threads int
	Memory  int64
	Nets    *NetCache // nil keeps nothing
}

// Pass bounds the outputs of g, whose compiled form is net, on one box by a domain other than Star. It fails if
// some function may be undefined there, or may overflow. If ctx ends, the bounds are only looser.
func (c Config) Pass(ctx context.Context, g *graph.Graph, net *layered.Net, lo, hi []float64) (Hull, error) {
	h := NewHull(g.Output().Size)
	return h, c.engine(g, net).extendByPass(ctx, c.Kind, h, lo, hi, true)
}

// An engine runs domains on one graph, for one goroutine. It keeps its storage from one input to the next.
type engine struct {
	graph     *graph.Graph
	net       *layered.Net
	encloser  forward.Intervals
	tightener crown.Tightener
	job       stars.Job
	ball      *inputset.Ball
	twins     bool // the net has some
}

// From largeNet entries on, a zonotope may go first in any domain, with a share of the memory. Back-substitution
// from each neuron would take minutes there, and is seldom tighter than the two together.
const (
	largeNet       = 1 << 22
	zonotopeMemory = 2
)

// engine returns an engine for g, whose compiled form is net.
func (c Config) engine(g *graph.Graph, net *layered.Net) *engine {
	e := &engine{
		graph: g, net: net, ball: c.Ball, twins: reduce.HasTwins(net),
		// Substituting back through parallel lines gives a zonotope's bounds, without storing its generators.
		tightener: crown.Tightener{Threads: c.Threads, All: true, Parallel: c.Kind == Zonotope},
		job:       stars.Job{Graph: g, Net: net, Threads: c.Threads, Memory: c.Memory},
	}
	if net.Entries() >= largeNet {
		e.tightener.Memory = c.Memory / zonotopeMemory
	}
	e.job.Refinement = stars.Refinement{Level: stars.Whole}
	if c.Plan != nil {
		e.job.Refinement = *c.Plan
	}
	return e
}

// optimisation is how long Optimised works on each bound.
var optimisation = crown.Schedule{Steps: 40, Rate: 0.3, Decay: 0.95}

// extendByPass widens h to hold the outputs on a box, by a domain other than Star. It fails if some
// function may be undefined there or, with finite, may overflow. If ctx ends, the bounds are only looser.
func (e *engine) extendByPass(ctx context.Context, kind Kind, h Hull, lo, hi []float64, finite bool) error {
	r := e.over(lo, hi)
	if !e.narrow(ctx, kind, r.Region) {
		return nil
	}
	outputs := outputsOf(r.Region)
	if e.twins { // merging them adds slack, so either way may be the tighter
		merged := reduce.MergeTwins(ctx, e.over(lo, hi), math.MaxFloat64)
		if merged != nil && e.narrow(ctx, kind, merged.Region) {
			outputs.intersect(outputsOf(merged.Region))
		}
	}
	h.Add(outputs.Lo, outputs.Hi)
	return r.Fault(e.graph, finite)
}

// over returns the net on a box, with what is known of its neurons before any pass.
func (e *engine) over(lo, hi []float64) *layered.Fresh {
	r := e.net.Over(lo, hi)
	if e.ball != nil {
		r.Shape = e.ball
	}
	r.Floor(e.graph)
	r.Confine(e.graph)
	return r
}

func outputsOf(r *layered.Region) Hull { return Hull{r.Lo[r.Output().Start:], r.Hi[r.Output().Start:]} }

// narrow bounds a fresh region, and reports false if it is empty.
func (e *engine) narrow(ctx context.Context, kind Kind, r *layered.Region) bool {
	if kind != Interval && r.HasProducts() {
		return e.narrowProducts(ctx, kind, r)
	}
	if kind != Interval && e.tightener.Memory > 0 && e.tightener.Sweeps(r) {
		effort := crown.Effort{Quick: kind == Zonotope}
		if kind == Optimised {
			effort.Slopes = optimisation
		}
		return e.tightener.Sweep(ctx, r, effort) != layered.Empty
	}
	if kind != Interval {
		inhabited := e.tightener.Tighten(ctx, r, crown.Schedule{})
		return inhabited && (kind != Optimised || e.tightener.Tighten(ctx, r, optimisation))
	}
	for k := 1; k < len(r.Layers); k++ {
		if !e.encloser.Enclose(r, k) {
			return false
		}
		if k == 1 && e.ball != nil && !e.tightener.Layer(ctx, r, k, crown.Schedule{}) { // by the dual norm
			return false
		}
	}
	return true
}

// extendByStars widens h to hold the outputs on an input whose coordinates are its variables.
// After an error, h may miss some of them.
func (e *engine) extendByStars(ctx context.Context, h Hull, input *stars.Star) error {
	e.job.Input = nil
	e.job.Lo, e.job.Hi = input.Lower, input.Upper
	if len(input.Limits) > 0 {
		e.job.Input = input
	}
	var turn sync.Mutex
	e.job.Visit = func(leaf *stars.Leaf) error {
		turn.Lock()
		lo, hi := slices.Clone(h.Lo), slices.Clone(h.Hi)
		turn.Unlock()
		err := leaf.Extend(lo, hi)
		turn.Lock()
		h.Add(lo, hi)
		turn.Unlock()
		return err
	}
	_, err := e.job.Walk(ctx)
	return err
}
