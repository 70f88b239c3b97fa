package domain

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A net with products is bounded forwards. The relaxation of a product is fitted to the ranges of its factors, so
// every neuron needs tight bounds, and attention has too many for a backward pass from each.

// The most multiply-adds for one backward pass over the neurons of a hidden layer: as they are, and while optimising.
const (
	substitutionWork = 1 << 18
	optimisationWork = 1 << 24
)

// narrowProducts is [engine.narrow] for a net with products, and a domain other than Interval.
func (e *engine) narrowProducts(ctx context.Context, kind Kind, r *layered.Region) bool {
	if kind == DeepPoly && crown.HasLateProducts(r) {
		return e.tightener.AroundProducts(ctx, r)
	}
	entries := r.Entries()
	zonotope := forward.Zonotope{Threads: e.job.Threads, Memory: e.job.Memory / 2}
	zonotope.Tighten = func(k int) bool {
		l := &r.Layers[k]
		affords := func(work int) bool { return l == r.Output() || l.Free > 0 && l.Free*entries <= work }
		switch {
		case kind == Optimised && l.Slot > 0 && affords(optimisationWork):
			return e.tightener.Layer(ctx, r, k, crown.Schedule{}) && e.tightener.Layer(ctx, r, k, optimisation)
		case kind != Zonotope && l == r.Output():
			return e.tightener.Outputs(ctx, r)
		case kind != Zonotope && affords(substitutionWork), !r.InputSet().FillsBox():
			return e.tightener.Layer(ctx, r, k, crown.Schedule{})
		}
		return true
	}
	return zonotope.Enclose(ctx, r) != layered.Empty
}
