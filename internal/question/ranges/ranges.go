// Package ranges bounds a network's outputs and neurons on a region.
package ranges

import (
	"context"
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/question/region"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/star"
)

// A Range is package lodestar's, which describes it.
type Range struct {
	Layer           *network.Layer
	Lower, Upper    []float64
	Least, Greatest []float64
}

// A Question asks for the ranges of a network.
type Question struct {
	Network  *network.Network
	Compiler *problem.Compiler
	Neurons  bool          // also bound what enters each nonlinear layer
	Domain   domain.Config // of the first pass
	Gap      float64       // to which the solver then tightens each bound; 0 to keep those of the pass
	Solver   solve.Config
}

// Answer returns the ranges on the input region of query. That of the outputs is the last.
func (q *Question) Answer(ctx context.Context, query *property.Query) ([]Range, error) {
	inputs, err := region.Of(q.Network, query)
	if err != nil {
		return nil, err
	}
	union, ball, err := inputs.Enclosure(ctx, q.Compiler, q.Network)
	if err != nil {
		return nil, err
	}
	ranges := q.targets()
	if err := q.enclose(ctx, ranges, union, ball); err != nil {
		return nil, err
	}
	if q.Gap > 0 {
		if err := q.closeGaps(ctx, ranges, inputs); err != nil {
			return nil, err
		}
	}
	return ranges, nil
}

// targets returns the ranges to find, with no bounds yet.
func (q *Question) targets() (ranges []Range) {
	net := q.Network
	for i, needed := range net.Needed(net.Out...) {
		layer := &net.Layers[i]
		if q.Neurons && needed && net.IsNonlinear(layer) && net.Variables(layer) != nil {
			ranges = append(ranges, Range{Layer: layer})
		}
	}
	return append(ranges, Range{})
}

// upTo returns the network whose output is what a layer of net reads, or net itself for nil.
func upTo(net *network.Network, layer *network.Layer) *network.Network {
	if layer == nil {
		return net
	}
	cut := *net
	cut.Out = net.Variables(layer)
	return &cut
}

// enclose bounds all the ranges in one pass over each part of the region.
func (q *Question) enclose(ctx context.Context, ranges []Range, union star.Union, ball *inputset.Ball) error {
	net := q.Network
	var values []network.Value
	for _, r := range ranges {
		values = append(values, upTo(net, r.Layer).Out...)
	}
	g, err := q.Compiler.Lower(ctx, graph.Source{Network: net, Values: values, Threads: q.Domain.Threads})
	if err != nil {
		return err
	}
	var parts []*stars.Star
	for _, s := range union {
		if len(s.Limits) == 0 || ctx.Err() != nil || !s.IsEmpty() {
			parts = append(parts, s)
		}
	}
	pass := q.Domain
	pass.Ball = ball
	hull, err := pass.Bound(ctx, g, parts)
	if err != nil {
		return err
	}
	if hull.IsEmpty() {
		return fmt.Errorf("%w; check its bounds and constraints", region.ErrEmpty)
	}
	for i := range ranges {
		n := upTo(net, ranges[i].Layer).Outputs()
		ranges[i].Lower, ranges[i].Upper = hull.Lo[:n:n], hull.Hi[:n:n]
		hull = domain.Hull{Lo: hull.Lo[n:], Hi: hull.Hi[n:]}
	}
	return nil
}
