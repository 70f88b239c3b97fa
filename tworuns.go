package lodestar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/question/runs"
	"github.com/lodestar-verifier/lodestar/internal/solve"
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

// An Audit asks for a question about two runs to be settled by a certificate, with no search.
type Audit struct {
	// Certificate, if set, has what the same question wrote to Options.Proof. The claim then holds if the checker
	// accepts that, and otherwise the error is an [ErrRejected].
	Certificate io.Reader
}

// ErrRejected is in the error for a certificate that does not prove the claim of an [Audit].
var ErrRejected = errors.New("the certificate is not accepted")

// EquivalenceOptions are those of [Model.Equivalent].
type EquivalenceOptions struct {
	Options
	Audit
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
	return m.agree(ctx, two, o.Agreement, o.Options, o.Audit)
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

func (m *Model) agree(ctx context.Context, two *runs.Two, a Agreement, o Options, audit Audit) (Comparison, error) {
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
	return m.compare(ctx, two, q, o, audit)
}

func (m *Model) compare(
	ctx context.Context, two *runs.Two, q *property.Query, o Options, audit Audit,
) (Comparison, error) {
	both := &Model{networks: two.Networks[:], compiler: m.compiler}
	if audit.Certificate == nil {
		result, err := both.Verify(ctx, q, o)
		return Comparison{result, pairOf(result.Counterexample)}, err
	}
	summary, err := both.Check(ctx, q, audit.Certificate, o)
	if err != nil {
		return Comparison{}, cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", ErrRejected, err))
	}
	set, err := m.compiler.NewIn(ctx, both.networks, q, o.arithmetic(), 1)
	if err != nil {
		return Comparison{}, err
	}
	result := Result{Verdict: Unsat, Arithmetic: Arithmetic(summary.Arithmetic), Empty: solve.EmptyRegion(ctx, set)}
	return Comparison{Result: result}, nil
}

// FairnessOptions are those of [Model.Fair].
type FairnessOptions struct {
	Options
	Audit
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
	return m.agree(ctx, two, o.Agreement, o.Options, o.Audit)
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
	Audit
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
	if (o.Proof != nil || o.Certificate != nil) && (o.Within == 0 || o.Direction == "") {
		return Monotonicity{}, errors.New("a certificate of monotonicity needs a direction and a positive tolerance; " +
			"with no tolerance the proof bounds the network's gradient, which certificates do not cover")
	}
	if o.Within == 0 && o.Arithmetic == "" {
		o.Arithmetic = ArithmeticReal
	}
	ask := func(d Direction) (Monotonicity, error) {
		against, err := two.Against(o.Input, o.Output, d == Falling, o.Within)
		if err != nil {
			return Monotonicity{}, err
		}
		c, err := m.compare(ctx, two, against, o.Options, o.Audit)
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
