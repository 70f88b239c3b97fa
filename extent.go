package lodestar

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/bound/jacobian"
	"github.com/lodestar-verifier/lodestar/internal/question/lipschitz"
	"github.com/lodestar-verifier/lodestar/internal/question/runs"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// DefaultExtentGap is the default of ExtentOptions.Gap.
const DefaultExtentGap = 0.01

// ExtentOptions steer a search for the largest value of something that two runs give.
type ExtentOptions struct {
	Outputs []int   // of which the largest counts; nil for all
	Gap     float64 // the share of the lower end by which the upper one may pass it; 0 for DefaultExtentGap

	Threads int   // 0 for all cores
	Memory  int64 // in bytes; 0 for DefaultMemory
	Seed    uint64
}

func (o *ExtentOptions) config() (solve.Config, error) {
	if !(o.Gap >= 0 && o.Gap < 1e9) {
		return solve.Config{}, fmt.Errorf("the gap is %v; give a positive share, such as 0.01", o.Gap)
	}
	o.Gap = cmp.Or(o.Gap, DefaultExtentGap)
	return (&Options{Threads: o.Threads, Memory: o.Memory, Seed: o.Seed}).config()
}

// An Extent brackets a largest value.
type Extent struct {
	Lower  float64 // is attained by the Pair
	Upper  float64 // is proved, in real arithmetic; +Inf if nothing is
	Closed bool    // the ends are as close as was asked
	Pair   *Pair   // nil if Lower is 0
	Nodes  int64
}

// Difference is [Model.Difference] for a single question.
func Difference(ctx context.Context, a, b *network.Network, q *property.Query, o ExtentOptions) (Extent, error) {
	return Compile(a, b).Difference(ctx, q, o)
}

// Difference brackets the largest difference between an output of the model's two networks, on one input in the
// [Region] of q. The lower end is that of the networks as they run, so their rounding may take it past the upper
// one. If ctx ends, the bracket so far is returned.
func (m *Model) Difference(ctx context.Context, q *property.Query, o ExtentOptions) (Extent, error) {
	solver, invalid := o.config()
	two, err := m.both(q)
	if err := cmp.Or(invalid, err); err != nil {
		return Extent{}, err
	}
	l := runs.Largest{Two: two, Outputs: o.Outputs, Gap: o.Gap, Compiler: m.compiler, Solver: solver}
	if err := l.Narrow(ctx); err != nil {
		return Extent{}, err
	}
	return Extent{l.Lower, l.Upper, l.Closed(), pairOf((*Counterexample)(l.Witness)), l.Nodes}, nil
}

// LipschitzOptions are those of [Model.Lipschitz].
type LipschitzOptions struct {
	ExtentOptions
	Norm property.Norm // of the change in the inputs
	// AtMost, if set, takes the place of the gap: the bracket is closed once it lies on one side of this.
	AtMost *float64
}

// duals has the norm of the gradient for each norm of the inputs.
var duals = map[property.Norm]jacobian.Kind{
	property.LInf: jacobian.Sum, property.L2: jacobian.Length, property.L1: jacobian.Largest,
}

// Lipschitz is [Model.Lipschitz] for a single question.
func Lipschitz(ctx context.Context, net *network.Network, q *property.Query, o LipschitzOptions) (Extent, error) {
	return Compile(net).Lipschitz(ctx, q, o)
}

// Lipschitz brackets the local Lipschitz constant: the largest |f(a) − f(b)|/‖a − b‖ for an output f, where a and b
// lie in one of the boxes that enclose the [Region] of q. Both ends are in real arithmetic, since a network as it
// runs is a staircase. If ctx ends once the region is listed, the bracket so far is returned.
func (m *Model) Lipschitz(ctx context.Context, q *property.Query, o LipschitzOptions) (Extent, error) {
	solver, invalid := o.config()
	net, err := m.single()
	if err := cmp.Or(invalid, err); err != nil {
		return Extent{}, err
	}
	dual, known := duals[o.Norm]
	switch err := runs.CheckIndices("output", o.Outputs, net.Outputs()); {
	case err != nil:
		return Extent{}, err
	case !known:
		return Extent{}, fmt.Errorf("there is no norm %v; choose LInf, L2 or L1", o.Norm)
	case o.AtMost != nil && !(*o.AtMost >= 0):
		return Extent{}, errors.New("a Lipschitz constant is never negative; give a limit of zero or more")
	}
	question := lipschitz.Question{
		Network: net, Compiler: m.compiler, Outputs: o.Outputs, Dual: dual, Gap: o.Gap, Limit: o.AtMost, Solver: solver,
	}
	b, err := question.Answer(ctx, q)
	if err != nil {
		return Extent{}, err
	}
	e := Extent{Lower: b.Lower, Upper: b.Upper, Closed: b.Upper <= b.Lower*(1+o.Gap), Nodes: b.Nodes}
	if o.AtMost != nil {
		e.Closed = b.Upper <= *o.AtMost || b.Lower > *o.AtMost
	}
	if first, second := b.Points[0], b.Points[1]; first != nil {
		e.Pair = &Pair{{first, net.Eval(first)}, {second, net.Eval(second)}}
	}
	return e, nil
}
