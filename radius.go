package lodestar

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/question/robust"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// RadiusOptions limit a search for the largest safe radius. That is many queries, so of the Options,
// those that observe or record a single one must not be set: Progress, Trace, Proof and SaveTree.
type RadiusOptions struct {
	Options
	Timeout   time.Duration // of each query; 0 for none
	Precision float64       // the width at which a bracket is good enough; 0 for a thousandth of the limit
}

func (o *RadiusOptions) check() error {
	if o.Progress != nil || o.Trace || o.Proof != nil || o.SaveTree {
		return errors.New("the options Progress, Trace, Proof and SaveTree are for a single query; give that to Verify")
	}
	return nil
}

// A Bracket encloses the radius at which a classifier first gives up its label.
type Bracket struct {
	Safe           float64         // the largest radius that was proved safe, or -Inf
	Arithmetic     Arithmetic      // of the proof at Safe; empty if there is none
	Unsafe         float64         // the smallest at which a counterexample was found, or +Inf
	Counterexample *Counterexample // within Unsafe
	Nodes          int64           // of all the queries
}

// MarshalJSON writes the two ends, with null for one that is missing, and the arithmetic of the safe one.
func (b Bracket) MarshalJSON() ([]byte, error) {
	ends := map[string]any{"safe": nil, "unsafe": nil}
	for name, end := range map[string]float64{"safe": b.Safe, "unsafe": b.Unsafe} {
		if !math.IsInf(end, 0) {
			ends[name] = end
		}
	}
	if b.Arithmetic != "" {
		ends["arithmetic"] = b.Arithmetic
	}
	return json.Marshal(ends)
}

// Radius is [Model.Radius] for a single question.
func Radius(ctx context.Context, net *network.Network, r property.Robustness, o RadiusOptions) (Bracket, error) {
	return Compile(net).Radius(ctx, r, o)
}

// Radius brackets the largest radius, up to r.Radius, within which r holds. Each end of the bracket
// is a verdict of [Model.Verify]. Where queries go undecided, or ctx ends, it stays wider than the precision.
func (m *Model) Radius(ctx context.Context, r property.Robustness, o RadiusOptions) (Bracket, error) {
	return o.bracket(ctx, r.Radius, func(radius float64) (Result, error) {
		r.Radius = radius
		return m.verifyAny(ctx, o, func(yield func(*property.Query, error) bool) { yield(r.Query()) })
	})
}

// bracket bisects up to a limit, by the verdicts that ask gives.
func (o *RadiusOptions) bracket(
	ctx context.Context, limit float64, ask func(float64) (Result, error),
) (Bracket, error) {
	b := Bracket{Safe: math.Inf(-1), Unsafe: math.Inf(1)}
	if err := o.check(); err != nil {
		return b, err
	}
	err := robust.Bisect(ctx, limit, o.Precision, func(radius float64) (robust.Side, error) {
		result, err := ask(radius)
		b.Nodes += result.Nodes
		switch {
		case err != nil:
			return robust.Undecided, err
		case result.Safe():
			b.Safe, b.Arithmetic = radius, result.Arithmetic
			return robust.Safe, nil
		case result.Verdict == Sat:
			b.Unsafe, b.Counterexample = radius, result.Counterexample
			return robust.Unsafe, nil
		}
		return robust.Undecided, nil
	})
	return b, err
}

// verifyAny decides whether any of some queries holds, all within the time limit of one.
func (m *Model) verifyAny(
	ctx context.Context, o RadiusOptions, queries iter.Seq2[*property.Query, error],
) (Result, error) {
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.Timeout)
		defer cancel()
	}
	all := Result{Verdict: Unsat}
	for q, err := range queries {
		if err != nil {
			return Result{}, err
		}
		result, err := m.Verify(ctx, q, o.Options)
		result.Nodes += all.Nodes
		all.Nodes = result.Nodes
		switch {
		case err != nil || result.Verdict == Sat || result.Verdict == TimedOut:
			return result, err
		case !result.Safe():
			all = result
		case all.Safe() && all.Arithmetic != ArithmeticReal: // the whole is proved as weakly as its weakest part
			all.Arithmetic = result.Arithmetic
		}
	}
	return all, nil
}
