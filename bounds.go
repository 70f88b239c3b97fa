package lodestar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/question/ranges"
	"github.com/lodestar-verifier/lodestar/internal/question/region"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/star"
)

// DefaultGap is the default of BoundsOptions.Gap.
const DefaultGap = 1e-3

// ErrEmptyRegion reports that no input meets a query's constraints on the inputs.
var ErrEmptyRegion = region.ErrEmpty

// A Domain is a way to bound a network.
type Domain string

// The domains, roughly from the loosest to the tightest.
const (
	DomainInterval  Domain = "interval"
	DomainZonotope  Domain = "zonotope"
	DomainDeepPoly  Domain = "deeppoly"
	DomainOptimised Domain = "optimised" // DeepPoly with the best lines that gradient ascent finds for each bound
	DomainStar      Domain = "star"
	DomainExact     Domain = "exact" // branch and bound, down to a gap
)

// firstPass has the pass of each domain; for DomainExact, the one that it starts from.
var firstPass = map[Domain]domain.Kind{
	DomainInterval: domain.Interval, DomainZonotope: domain.Zonotope, DomainDeepPoly: domain.DeepPoly,
	DomainOptimised: domain.Optimised, DomainStar: domain.Star, DomainExact: domain.Optimised,
}

// BoundsOptions steer [Bounds]. The zero value bounds the outputs with DomainOptimised.
type BoundsOptions struct {
	Domain  Domain
	Neurons bool    // also bound what enters each nonlinear layer
	Gap     float64 // for DomainExact: the most by which a bound may pass a value that is reached; 0 for DefaultGap
	// Refinement is for DomainStar; nil stands for [star.Overapprox].
	Refinement *star.Refinement

	Threads int   // 0 for all cores
	Memory  int64 // in bytes; 0 for DefaultMemory
}

// A Range bounds the entries of a tensor, in real arithmetic: Lower[i] ≤ entry i ≤ Upper[i].
type Range struct {
	// Layer is the layer that reads the tensor, or nil for the network's outputs. Several are flattened and joined.
	Layer        *network.Layer
	Lower, Upper []float64
	// Least and Greatest are values that the network takes when run as loaded. Only DomainExact sets them.
	Least, Greatest []float64
}

// Gap returns the most by which a bound passes a value that is known to be reached.
func (r Range) Gap() float64 {
	if r.Least == nil {
		return math.Inf(1)
	}
	gap := 0.0
	for i := range r.Lower {
		gap = max(gap, r.Least[i]-r.Lower[i], r.Upper[i]-r.Greatest[i])
	}
	return gap
}

// Bounds is [Model.Bounds] for a single question.
func Bounds(ctx context.Context, net *network.Network, q *property.Query, o BoundsOptions) ([]Range, error) {
	return Compile(net).Bounds(ctx, q, o)
}

// Bounds bounds the network on the [Region] of q. The last range is that of the outputs. All domains
// but DomainStar and DomainExact take the boxes that enclose the region in its place.
//
// If ctx ends, the bounds so far are returned: they hold on the whole region, but may be those of a cheaper
// domain. The cause of its end is the error only if the region was not yet listed, or not yet shown to keep
// every function defined. For DomainExact, [Range.Gap] tells how tight the bounds are; the model's element
// type may also be too coarse to close the gap.
func (m *Model) Bounds(ctx context.Context, q *property.Query, o BoundsOptions) ([]Range, error) {
	question, err := m.ranges(o)
	if err != nil {
		return nil, err
	}
	found, err := question.Answer(ctx, q)
	var all []Range
	for _, r := range found {
		all = append(all, Range(r))
	}
	return all, err
}

// ranges returns the question that the options ask about the model's network.
func (m *Model) ranges(o BoundsOptions) (*ranges.Question, error) {
	question, err := o.question()
	if err != nil {
		return nil, err
	}
	question.Compiler, question.Domain.Nets = m.compiler, &m.nets
	question.Network, err = m.single()
	return question, err
}

// question checks the options, and returns what they ask.
func (o *BoundsOptions) question() (*ranges.Question, error) {
	solver, err := (&Options{Threads: o.Threads, Memory: o.Memory}).config()
	if err != nil {
		return nil, err
	}
	kind := firstPass[cmp.Or(o.Domain, DomainOptimised)]
	err = option.CheckWord("domain", o.Domain, slices.Collect(maps.Keys(firstPass))...)
	switch {
	case err != nil:
		return nil, err
	case o.Gap != 0 && o.Domain != DomainExact:
		return nil, errors.New("a gap applies only to the domain exact")
	case !(o.Gap >= 0):
		return nil, fmt.Errorf("the gap is %v; give a positive number", o.Gap)
	case o.Refinement != nil && o.Domain != DomainStar:
		return nil, errors.New("an analysis or levels of refinement apply only to the domain star")
	}
	q := &ranges.Question{Neurons: o.Neurons, Solver: solver}
	q.Domain = domain.Config{
		Kind: kind, Plan: o.Refinement, Threads: solver.Threads, Memory: solver.Memory,
	}
	if o.Domain == DomainExact {
		q.Gap = cmp.Or(o.Gap, DefaultGap)
	}
	return q, nil
}

// Region is [Model.Region] for a single question.
func Region(ctx context.Context, net *network.Network, q *property.Query) (star.Union, error) {
	return Compile(net).Region(ctx, q)
}

// Region returns the inputs that q speaks of, rounded outward: a star for each box or polytope.
// Whatever q says about outputs and hidden values is left out. The stars are ready for [star.Reach].
// If there are no such inputs, the error wraps [ErrEmptyRegion].
func (m *Model) Region(ctx context.Context, q *property.Query) (star.Union, error) {
	net, err := m.single()
	if err != nil {
		return nil, err
	}
	inputs, err := region.Of(net, q)
	if err != nil {
		return nil, err
	}
	return inputs.Stars(ctx, m.compiler, net)
}
