package lodestar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/star"
)

// DefaultGap is the default of BoundsOptions.Gap.
const DefaultGap = 1e-3

// ErrEmptyRegion reports that no input meets a query's constraints on the inputs.
var ErrEmptyRegion = errors.New("the input region is empty")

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

// Bounds bounds net on the [Region] of q. The last range is that of the outputs. All domains but
// DomainStar and DomainExact take the boxes that enclose the region in its place.
//
// If ctx ends, the bounds so far are returned: they hold on the whole region, but may be those of a cheaper
// domain. The cause of its end is the error only if the region was not yet listed, or not yet shown to keep
// every function defined. For DomainExact, [Range.Gap] tells how tight the bounds are; the model's element
// type may also be too coarse to close the gap.
func Bounds(ctx context.Context, net *network.Network, q *property.Query, o BoundsOptions) ([]Range, error) {
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	inputs, err := inputsOf(net, q)
	if err != nil {
		return nil, err
	}
	region, err := inputs.stars(ctx, net)
	if err != nil {
		return nil, err
	}
	ranges := o.targets(net)
	if err := enclose(ctx, ranges, net, region, config); err != nil {
		return nil, err
	}
	if o.Domain == DomainExact {
		if err := closeGaps(ctx, ranges, net, inputs, cmp.Or(o.Gap, DefaultGap), Options{Threads: o.Threads, Memory: o.Memory, Device: DeviceCPU}); err != nil {
			return nil, err
		}
	}
	return ranges, nil
}

// config checks the options, and returns their domain.
func (o *BoundsOptions) config() (domain.Config, error) {
	limits, err := (&Options{Threads: o.Threads, Memory: o.Memory}).config()
	kind, unknown := kindOf(cmp.Or(o.Domain, DomainOptimised))
	switch err = cmp.Or(err, unknown); {
	case err != nil:
	case o.Gap != 0 && o.Domain != DomainExact:
		err = errors.New("a gap applies only to the domain exact")
	case !(o.Gap >= 0):
		err = fmt.Errorf("the gap is %v; give a positive number", o.Gap)
	case o.Refinement != nil && o.Domain != DomainStar:
		err = errors.New("an analysis or levels of refinement apply only to the domain star")
	}
	return domain.Config{Kind: kind, Plan: o.Refinement, Threads: limits.Threads, Memory: limits.Memory}, err
}

// targets returns the ranges to find, with no bounds yet.
func (o *BoundsOptions) targets(net *network.Network) (ranges []Range) {
	for i, needed := range net.Needed(net.Out...) {
		if layer := &net.Layers[i]; o.Neurons && needed && net.IsNonlinear(layer) && net.Variables(layer) != nil {
			ranges = append(ranges, Range{Layer: layer})
		}
	}
	return append(ranges, Range{})
}

// upTo returns the network whose output is what a layer of net reads, or net itself for nil.
func upTo(net *network.Network, layer *network.Layer) *network.Network {
	cut := *net
	if layer != nil {
		cut.Out = net.Variables(layer)
	}
	return &cut
}

// enclose bounds all the ranges in one pass over each part of the region.
func enclose(ctx context.Context, ranges []Range, net *network.Network, region star.Union, c domain.Config) error {
	var values []network.Value
	for _, r := range ranges {
		values = append(values, upTo(net, r.Layer).Out...)
	}
	g, err := graph.Lower(graph.Source{Network: net, Values: values, Threads: c.Threads, Stop: ctx.Err})
	if err != nil {
		return err
	}
	var parts []*stars.Star
	for _, s := range region {
		if len(s.Limits) == 0 || ctx.Err() != nil || !s.IsEmpty() {
			parts = append(parts, s)
		}
	}
	hull, err := c.Bound(ctx, g, parts)
	if err != nil {
		return err
	}
	if hull.IsEmpty() {
		return fmt.Errorf("%w; check its bounds and constraints", ErrEmptyRegion)
	}
	for i := range ranges {
		n := upTo(net, ranges[i].Layer).Outputs()
		ranges[i].Lower, ranges[i].Upper, hull = hull.Lo[:n:n], hull.Hi[:n:n], domain.Hull{Lo: hull.Lo[n:], Hi: hull.Hi[n:]}
	}
	return nil
}
