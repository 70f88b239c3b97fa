// Package domain bounds networks and decides problems with one abstract domain, without a search:
// intervals, zonotopes, DeepPoly, optimised lines or star sets.
package domain

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/bound"
	"github.com/lodestar-verifier/lodestar/internal/graph"
	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/reach"
	"github.com/lodestar-verifier/lodestar/internal/solve"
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

// A Config is a domain and its limits.
type Config struct {
	Kind    Kind
	Plan    *reach.Plan // for Star; nil lets Decide refine as it needs
	Threads int
	Memory  int64
	Monitor *solve.Monitor // counts the stars of Decide; nil for none
}

// A Hull is a box that grows. It starts empty, with Lo above Hi.
type Hull struct{ Lo, Hi []float64 }

// NewHull returns the empty hull in n dimensions.
func NewHull(n int) Hull {
	return Hull{slices.Repeat([]float64{math.Inf(1)}, n), slices.Repeat([]float64{math.Inf(-1)}, n)}
}

// Add widens h to hold a box.
func (h Hull) Add(lo, hi []float64) {
	for i := range h.Lo {
		h.Lo[i], h.Hi[i] = min(h.Lo[i], lo[i]), max(h.Hi[i], hi[i])
	}
}

// Extend widens h to hold the outputs of g on input, whose variables are its coordinates.
// Only Star heeds the input's constraints. It fails if some function of g may be undefined there.
func (c Config) Extend(ctx context.Context, h Hull, g *graph.Graph, input *reach.Set) error {
	if c.Kind == Star {
		return c.extendByStars(ctx, h, g, input)
	}
	return c.extendByPass(ctx, h, g, input.Lower, input.Upper, false)
}

// extendByPass is Extend for the domains other than Star. With finite, it also fails if a function may overflow.
func (c Config) extendByPass(ctx context.Context, h Hull, g *graph.Graph, lo, hi []float64, finite bool) error {
	r := layered.Compile(g).Over(lo, hi)
	r.Floor(g)
	if ok, err := c.narrow(ctx, r); !ok || err != nil {
		return err
	}
	h.Add(r.Lo[r.Output().Start:], r.Hi[r.Output().Start:])
	return r.Fault(g, finite)
}

// optimisation is how long Optimised works on each bound.
var optimisation = bound.Schedule{Steps: 40, Rate: 0.3, Decay: 0.95}

// narrow bounds a fresh region, and reports false if it is empty.
func (c Config) narrow(ctx context.Context, r *layered.Region) (bool, error) {
	if c.Kind == Interval {
		var e layered.Encloser
		for k := 1; k < len(r.Layers); k++ {
			if !e.Enclose(r, k) {
				return false, nil
			}
		}
		return true, nil
	}
	// Substituting back through parallel lines gives a zonotope's bounds, without storing its generators.
	t := bound.Tightener{Threads: c.Threads, All: true, Parallel: c.Kind == Zonotope}
	ok := t.Tighten(ctx, r, bound.Schedule{})
	if !ok || c.Kind != Optimised || ctx.Err() != nil {
		return ok, context.Cause(ctx)
	}
	return t.Tighten(ctx, r, optimisation), nil // cut short, it leaves DeepPoly's bounds or better
}

func (c Config) job(g *graph.Graph, lo, hi []float64) *reach.Job {
	job := &reach.Job{Graph: g, Lo: lo, Hi: hi, Threads: c.Threads, Memory: c.Memory, Plan: reach.Plan{Level: reach.Whole}}
	if c.Plan != nil {
		job.Plan = *c.Plan
	}
	return job
}

func (c Config) extendByStars(ctx context.Context, h Hull, g *graph.Graph, input *reach.Set) error {
	job := c.job(g, input.Lower, input.Upper)
	if len(input.Limits) > 0 {
		job.Input = input
	}
	var turn sync.Mutex
	job.Visit = func(leaf *reach.Leaf) error {
		turn.Lock()
		lo, hi := slices.Clone(h.Lo), slices.Clone(h.Hi)
		turn.Unlock()
		err := leaf.Extend(lo, hi)
		turn.Lock()
		h.Add(lo, hi)
		turn.Unlock()
		return err
	}
	_, err := job.Walk(ctx)
	return err
}
