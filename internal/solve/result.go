package solve

import (
	"context"
	"errors"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// An Outcome is how a step of the search ended.
type Outcome uint8

// The outcomes. Open is the zero value, so that a proof has to be claimed.
const (
	Open    Outcome = iota // nothing is settled, and the next step may go on
	Refuted                // no point meets any case
	Stopped                // there will be no proof: a point meets a case, the context ended, or the search gave up
)

// A Result is what is known of some problems. Its zero value says nothing.
type Result struct {
	Outcome Outcome
	Witness *witness.Witness
	// Doubt is why some problem is not refuted: the context's cause, or a reason to give up.
	Doubt  error
	Margin float64 // the least bound on any problem; positive if all are refuted
	Nodes  int64
	// Proved is the share that is closed, if each split halves a subproblem. It tells only if the outcome is not Refuted.
	Proved  float64
	Nearest *Approach // of the points that were tried; nil for none
	// Arithmetic is the weakest in which a problem was taken.
	Arithmetic problem.Arithmetic

	suspect []float64 // an input at which the allowance for rounding blocked a tentative proof
}

// The reasons to give up.
var (
	ErrUndecided = errors.New("part of the region is too close to call: no bound rules it out, " +
		"and no point of the model's element type that was tried breaks the property; move its limit a little")
	ErrSpent  = errors.New("the search spent its budget of subproblems")
	ErrMemory = errors.New("the open subproblems do not fit in the memory allowed, even depth first")
)

// errDecided ends the rest of the work once a point meets a case.
var errDecided = errors.New("a counterexample was found")

// refuted returns the result of a proof that took so many nodes.
func refuted(nodes int64) Result { return Result{Outcome: Refuted, Margin: math.Inf(1), Nodes: nodes} }

// stopped returns the result of a problem that was not bounded at all.
func stopped(doubt error) Result { return Result{Outcome: Stopped, Doubt: doubt, Margin: math.Inf(-1)} }

// share returns Proved, which is all for a proof.
func (r Result) share() float64 {
	if r.Outcome == Refuted {
		return 1
	}
	return r.Proved
}

// And returns the result of the problems of r and those of other together.
func (r Result) And(other Result) Result {
	r.Proved = min(r.share(), other.share())
	r.Nearest = r.Nearest.nearer(other.Nearest)
	if r.Outcome == Refuted || other.Outcome == Stopped {
		r.Outcome = other.Outcome
	}
	if r.Witness == nil {
		r.Witness = other.Witness
	}
	if other.Doubt != nil && (r.Doubt == nil || errors.Is(r.Doubt, ErrUndecided)) {
		r.Doubt, r.suspect = other.Doubt, other.suspect
	}
	r.Margin = min(r.Margin, other.Margin)
	r.Nodes += other.Nodes
	return r
}

// A Verdict is what a Result amounts to.
type Verdict uint8

// The verdicts.
const (
	Unknown Verdict = iota
	Unsat
	Sat
	TimedOut
)

// Verdict judges the result of a run under ctx, and gives the reason for an Unknown.
func (r Result) Verdict(ctx context.Context) (_ Verdict, reason string) {
	switch {
	case r.Witness != nil:
		return Sat, ""
	case r.Doubt == nil && r.Outcome == Refuted:
		return Unsat, ""
	case r.Doubt == nil:
		return Unknown, "the search ended without an answer"
	case ctx.Err() != nil && errors.Is(r.Doubt, context.Cause(ctx)):
		return TimedOut, ""
	}
	return Unknown, r.Doubt.Error()
}
