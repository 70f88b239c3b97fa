package lodestar

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/question/region"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/objective"
	"github.com/lodestar-verifier/lodestar/property"
)

// ExtremeOptions steer [Model.Minimise] and [Model.Maximise].
type ExtremeOptions struct {
	Gap     float64 // the most by which the bound may pass the value that is reached; 0 for DefaultGap
	Threads int     // 0 for all cores
	Memory  int64   // in bytes; 0 for DefaultMemory
}

// An Extreme encloses the least or the greatest value of an expression on a region.
type Extreme struct {
	// Bound is proved in real arithmetic: no input of the region reaches it. It is infinite if nothing was proved.
	Bound float64
	// Value is reached at Inputs, where the network gives Outputs when it is run as loaded.
	Value           float64
	Inputs, Outputs []float64

	net      *network.Network
	region   *property.Query
	of       objective.Expr
	relation property.Relation // of a value that reaches the bound
}

// Gap returns how far the bound lies from the value.
func (e *Extreme) Gap() float64 { return math.Abs(e.Value - e.Bound) }

// Query returns the flat query that some input of the region reaches the Bound. It is unsat in real arithmetic.
func (e *Extreme) Query() (*property.Query, error) {
	inputs, err := region.Of(e.net, e.region)
	if err != nil {
		return nil, err
	}
	beyond := property.False
	if !math.IsInf(e.Bound, 0) {
		beyond, err = e.of.Compare(&inputs.Builder, e.relation, property.Float(e.Bound))
	}
	if err != nil {
		return nil, err
	}
	return inputs.Query(e.net, beyond)
}

// Minimise is [Model.Minimise] for a single question.
func Minimise(
	ctx context.Context, net *network.Network, q *property.Query, e objective.Expr, o ExtremeOptions,
) (*Extreme, error) {
	return Compile(net).Minimise(ctx, q, e, o)
}

// Maximise is [Model.Maximise] for a single question.
func Maximise(
	ctx context.Context, net *network.Network, q *property.Query, e objective.Expr, o ExtremeOptions,
) (*Extreme, error) {
	return Compile(net).Maximise(ctx, q, e, o)
}

// Minimise finds the least value of e on the [Region] of q, and a point that attains it, to within a gap.
//
// If ctx ends, the result so far is returned, and [Extreme.Gap] tells how tight it is. The cause of its end is
// the error only if no point was found yet. The model's element type may also be too coarse to close the gap.
func (m *Model) Minimise(ctx context.Context, q *property.Query, e objective.Expr, o ExtremeOptions) (*Extreme, error) {
	question, err := m.ranges(BoundsOptions{Domain: DomainExact, Gap: o.Gap, Threads: o.Threads, Memory: o.Memory})
	if err != nil {
		return nil, err
	}
	least, err := question.Minimise(ctx, q, e)
	if err != nil {
		return nil, err
	}
	return &Extreme{
		Bound: least.Bound, Value: least.Value, Inputs: least.Inputs, Outputs: least.Outputs,
		net: question.Network, region: q, of: e, relation: property.AtMost,
	}, nil
}

// Maximise is [Model.Minimise] for the greatest value.
func (m *Model) Maximise(ctx context.Context, q *property.Query, e objective.Expr, o ExtremeOptions) (*Extreme, error) {
	x, err := m.Minimise(ctx, q, e.Neg(), o)
	if err != nil {
		return nil, err
	}
	x.Bound, x.Value = 0-x.Bound, 0-x.Value
	x.of, x.relation = e, property.AtLeast
	return x, nil
}
