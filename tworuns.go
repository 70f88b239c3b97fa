package lodestar

import (
	"context"
	"errors"
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/question/runs"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Run is an input, and what a network gives for it when it is run as loaded.
type Run struct {
	Inputs  []float64 `json:"inputs"`
	Outputs []float64 `json:"outputs"`
}

// A Pair is two runs.
type Pair [2]Run

// pairOf splits a counterexample of two networks of one size. It returns nil for nil.
func pairOf(c *Counterexample) *Pair {
	if c == nil {
		return nil
	}
	n, m := len(c.Inputs)/2, len(c.Outputs)/2
	return &Pair{{c.Inputs[:n:n], c.Outputs[:m:m]}, {c.Inputs[n:], c.Outputs[m:]}}
}

// A Comparison is the outcome of a question about two runs. The question's claim holds if the result is
// [Result.Safe], and fails if its verdict is [Sat].
type Comparison struct {
	Result
	Pair *Pair // that breaks the claim, if it fails
}

// An Agreement is what two runs must have in common. The zero value asks for the same class: the output with the
// highest score, or the first of several.
type Agreement struct {
	Within  *float64 // if set, the most by which an output may differ, in place of the class
	Outputs []int    // those that Within is for; nil for all
}

// EquivalenceOptions are those of [Model.Equivalent].
type EquivalenceOptions struct {
	Options
	Agreement
}

// Equivalent is [Model.Equivalent] for a single question.
func Equivalent(
	ctx context.Context, a, b *network.Network, q *property.Query, o EquivalenceOptions,
) (Comparison, error) {
	return Compile(a, b).Equivalent(ctx, q, o)
}

// Equivalent decides whether the model's two networks agree on every input in the [Region] of q. It proves what
// [Model.Verify] does, and is fastest for networks that are alike: a pruned, fine-tuned or rounded copy.
func (m *Model) Equivalent(ctx context.Context, q *property.Query, o EquivalenceOptions) (Comparison, error) {
	two, err := m.both(q)
	if err != nil {
		return Comparison{}, err
	}
	return m.agree(ctx, two, o.Agreement, o.Options)
}

// both returns the runs of the model's two networks on one input.
func (m *Model) both(q *property.Query) (*runs.Two, error) {
	if len(m.networks) != 2 || m.networks[0] == nil || m.networks[1] == nil {
		return nil, fmt.Errorf("this question is about two networks, but the model has %s or a nil one; compile both",
			words.Whole(len(m.networks)))
	}
	return runs.New(m.networks[0], m.networks[1], q)
}

// twice returns two runs of the model's network, on inputs that differ only where they are free.
func (m *Model) twice(q *property.Query, free ...int) (*runs.Two, error) {
	net, err := m.single()
	if err != nil {
		return nil, err
	}
	return runs.New(net, net, q, free...)
}

func (m *Model) agree(ctx context.Context, two *runs.Two, a Agreement, o Options) (Comparison, error) {
	var q *property.Query
	var err error
	switch {
	case a.Within != nil:
		q, err = two.Apart(a.Outputs, *a.Within)
	case a.Outputs != nil:
		err = errors.New("the class depends on every output; to compare only some, give the option Within")
	default:
		q, err = two.OtherClass()
	}
	if err != nil {
		return Comparison{}, err
	}
	return m.compare(ctx, two, q, o)
}

func (m *Model) compare(ctx context.Context, two *runs.Two, q *property.Query, o Options) (Comparison, error) {
	if o.Proof != nil {
		return Comparison{}, errors.New("a certificate is for a query; write the question as one, and give it to Verify")
	}
	result, err := (&Model{networks: two.Networks[:], compiler: m.compiler}).Verify(ctx, q, o)
	return Comparison{result, pairOf(result.Counterexample)}, err
}

// FairnessOptions are those of [Model.Fair].
type FairnessOptions struct {
	Options
	Agreement
	Protected []int // the inputs that may differ: for a one-hot group, all of it
}

// Fair is [Model.Fair] for a single question.
func Fair(ctx context.Context, net *network.Network, q *property.Query, o FairnessOptions) (Comparison, error) {
	return Compile(net).Fair(ctx, q, o)
}

// Fair decides whether the network agrees with itself on any two inputs in the [Region] of q that differ only in the
// protected ones. It says nothing of other inputs that stand in for those.
func (m *Model) Fair(ctx context.Context, q *property.Query, o FairnessOptions) (Comparison, error) {
	if len(o.Protected) == 0 {
		return Comparison{}, errors.New("no input is protected; give the option Protected")
	}
	two, err := m.twice(q, o.Protected...)
	if err != nil {
		return Comparison{}, err
	}
	return m.agree(ctx, two, o.Agreement, o.Options)
}

// A Direction is the way in which an output moves as an input grows.
type Direction string

// The directions.
const (
	Rising  Direction = "rising"  // it never falls
	Falling Direction = "falling" // it never rises
)

// MonotonicityOptions are those of [Model.Monotone].
type MonotonicityOptions struct {
	Options
	Input, Output int
	Direction     Direction // empty for either
	Within        float64   // how far the output may move the wrong way
}

// Monotonicity is the outcome of [Model.Monotone]. In each pair the input is lower in the first run.
type Monotonicity struct {
	Comparison
	Direction Direction // that the comparison is about
	Falls     *Pair     // on which the output falls, if either direction would do and that ruled out Rising
}

// Monotone is [Model.Monotone] for a single question.
func Monotone(
	ctx context.Context, net *network.Network, q *property.Query, o MonotonicityOptions,
) (Monotonicity, error) {
	return Compile(net).Monotone(ctx, q, o)
}

// Monotone decides whether an output keeps to one direction as an input grows and the others stay, between any two
// points in the [Region] of q. With no tolerance the default arithmetic is real, since no allowance for rounding can
// keep the outputs of two neighbouring inputs in order.
func (m *Model) Monotone(ctx context.Context, q *property.Query, o MonotonicityOptions) (Monotonicity, error) {
	two, err := m.twice(q, o.Input)
	if err := errors.Join(err, option.CheckWord("direction", o.Direction, Rising, Falling)); err != nil {
		return Monotonicity{}, err
	}
	if o.Within == 0 && o.Arithmetic == "" {
		o.Arithmetic = ArithmeticReal
	}
	ask := func(d Direction) (Monotonicity, error) {
		against, err := two.Against(o.Input, o.Output, d == Falling, o.Within)
		if err != nil {
			return Monotonicity{}, err
		}
		c, err := m.compare(ctx, two, against, o.Options)
		return Monotonicity{Comparison: c, Direction: d}, err
	}
	if o.Direction != "" {
		return ask(o.Direction)
	}
	rising, err := ask(Rising)
	if err != nil || rising.Verdict != Sat {
		return rising, err
	}
	falling, err := ask(Falling)
	falling.Falls = rising.Pair
	falling.Nodes += rising.Nodes
	return falling, err
}
