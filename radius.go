package lodestar

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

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
	Unsafe         float64         // the smallest at which a counterexample was found, or +Inf
	Counterexample *Counterexample // within Unsafe
	Nodes          int64           // of all the queries
}

// MarshalJSON writes the two ends, with null for one that is missing.
func (b Bracket) MarshalJSON() ([]byte, error) {
	ends := map[string]any{"safe": nil, "unsafe": nil}
	for name, end := range map[string]float64{"safe": b.Safe, "unsafe": b.Unsafe} {
		if !math.IsInf(end, 0) {
			ends[name] = end
		}
	}
	return json.Marshal(ends)
}

const (
	maxUndecided = 6       // queries without a verdict, after which a bracket stays as it is
	maxSteps     = 1 << 40 // into which the limit is cut
)

// Radius brackets the largest radius, up to r.Radius, within which r holds. Each end of the bracket
// is a verdict of [Verify]. Where queries go undecided, or ctx ends, it stays wider than the precision.
func Radius(ctx context.Context, net *network.Network, r property.Robustness, o RadiusOptions) (Bracket, error) {
	b, limit := Bracket{Safe: math.Inf(-1), Unsafe: math.Inf(1)}, r.Radius
	if err := o.check(); err != nil {
		return b, err
	}
	steps := math.Ceil(limit / cmp.Or(o.Precision, limit/1000) * (1 - 1e-12))
	if !(limit > 0 && steps >= 1 && steps <= maxSteps) {
		return b, fmt.Errorf("cannot search up to %v with a precision of %v; both must be above 0, and at most 10¹² apart", limit, o.Precision)
	}
	s := bisection{safe: -1, unsafe: int64(steps) + 1}
	for step, ok := s.next(); ok && ctx.Err() == nil; step, ok = s.next() {
		if r.Radius = limit; step < int64(steps) {
			r.Radius = shorten(limit * float64(step) / steps)
		}
		result, err := verifyRobustness(ctx, net, r, o)
		if err != nil {
			return b, err
		}
		switch b.Nodes += result.Nodes; result.Verdict {
		case Unsat:
			s.safe, b.Safe = step, r.Radius
		case Sat:
			s.unsafe, b.Unsafe, b.Counterexample = step, r.Radius, result.Counterexample
		default:
			s.undecided = append(s.undecided, step)
		}
	}
	return b, nil
}

// shorten drops the noise from the last digits of x, so that it prints as people would type it.
func shorten(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 14, 64), 64)
	return x
}

// A bisection searches whole numbers, of which some give no answer.
type bisection struct {
	safe, unsafe int64
	undecided    []int64
}

// next returns the middle of the wider of the gaps beside the two ends, if either has room.
func (s *bisection) next() (step int64, ok bool) {
	marks := slices.DeleteFunc(slices.Clone(s.undecided), func(k int64) bool { return k < s.safe || k > s.unsafe })
	marks = append(marks, s.safe, s.unsafe)
	slices.Sort(marks)
	gap := marks[:2]
	if last := marks[len(marks)-2:]; last[1]-last[0] > gap[1]-gap[0] {
		gap = last
	}
	return (gap[0] + gap[1]) / 2, gap[1]-gap[0] > 1 && len(s.undecided) < maxUndecided
}

func verifyRobustness(ctx context.Context, net *network.Network, r property.Robustness, o RadiusOptions) (Result, error) {
	q, err := r.Query()
	if err != nil {
		return Result{}, err
	}
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.Timeout)
		defer cancel()
	}
	return Verify(ctx, net, q, o.Options)
}
