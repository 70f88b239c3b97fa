package solve

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/property"
)

// A ladder holds the arithmetics in which a set may be proved. A tentative set is proved as the networks
// run, until the allowance for their rounding blocks some box. From then on boxes are proved in real
// arithmetic, and probed for an execution that breaks the property. It is safe for concurrent use.
type ladder struct {
	top    *problem.Set
	lower  memory.Once[*problem.Set]
	fallen atomic.Bool
	probes probes
}

// errRounding ends a tentative search.
var errRounding = errors.New("the allowance for the model's rounding takes up the margin")

// isLimit reports whether a doubt is that the search has used up its nodes or its memory.
func isLimit(doubt error) bool { return errors.Is(doubt, ErrSpent) || errors.Is(doubt, ErrMemory) }

// A prover decides one box in its own arithmetic. The recorder may be nil.
type prover func(ctx context.Context, b box, recorder *record.Recorder) Result

// decide settles a box in the strongest arithmetic that it can.
func (l *ladder) decide(ctx context.Context, w *worker, b box, prove prover) Result {
	switch {
	case b.sieved:
		w.Recorder.Sieve(b.number)
		return l.probes.run(ctx, w, b.Problem, nil).overrule(refuted(1))
	case !b.Tentative():
		return l.decideFinally(ctx, w, b, nil, prove)
	case w.condenses(b.Problem) || b.CheckOverflow() != nil:
		return l.decideFinally(ctx, w, l.fall(b), nil, prove)
	}
	recorder := w.Recorder
	if slices.ContainsFunc(b.Pending, func(clauses []property.Formula) bool { return len(clauses) > 0 }) {
		recorder = nil // a certificate cannot take back the division of a box, as the fall to real arithmetic would
	}
	b.mirrored = recorder != nil && l.mirrors(b)
	attempt := prove(ctx, b, recorder)
	var second Result
	switch {
	case attempt.Outcome == Refuted && recorder == w.Recorder:
		return attempt
	case attempt.Outcome == Refuted: // only the certificate is still to be made
		w.Monitor.retry(w)
		second = prove(ctx, l.inReal(b), w.Recorder)
	case attempt.Witness != nil || ctx.Err() != nil:
		return attempt
	case isLimit(attempt.Doubt): // rounding is not to blame
		return attempt
	default:
		w.Monitor.retry(w)
		second = l.decideFinally(ctx, w, l.fall(b), attempt.suspect, prove)
	}
	second.Nodes += attempt.Nodes
	return second
}

// decideFinally decides a box whose arithmetic has none below it. Its probe comes before the search, but after
// it if attacks are off, or if a replay is dear and has no lead.
// suspect, unless it is nil, is where rounding blocked a stronger proof.
func (l *ladder) decideFinally(ctx context.Context, w *worker, b box, suspect []float64, prove prover) Result {
	var found finding
	late := w.NoAttack || suspect == nil && l.probes.dear(ctx, w, b.Problem)
	if !late {
		found = l.probes.run(ctx, w, b.Problem, suspect)
	}
	if found.witness != nil {
		return found.overrule(Result{Nodes: 1})
	}
	result := prove(ctx, b, w.Recorder)
	if result.Witness != nil || result.Outcome != Refuted && (w.NoAttack || ctx.Err() != nil) {
		return result
	}
	if late {
		found = l.probes.run(ctx, w, b.Problem, suspect)
	}
	if result.Outcome != Refuted && found.witness == nil {
		return result
	}
	found.doubt = cmp.Or(found.doubt, b.CheckOverflow())
	return found.overrule(result)
}

// current returns the set in which to start on a box.
func (l *ladder) current() *problem.Set {
	if l.fallen.Load() {
		return l.real()
	}
	return l.top
}

// real returns a tentative set in real arithmetic.
func (l *ladder) real() *problem.Set { return l.lower.Get(l.top.InReal) }

// inReal returns a tentative box in real arithmetic.
func (l *ladder) inReal(b box) box {
	return box{Problem: l.real().At(b.number), number: b.number}
}

// fall is inReal, and gives up the tentative proof of the whole set.
func (l *ladder) fall(b box) box {
	b = l.inReal(b)
	l.fallen.Store(true)
	return b
}

// mirrors reports whether the steps that prove a tentative box also prove it in real arithmetic, which is
// what its certificate claims. They do if they name the same neurons and cases, since only the slack is less.
func (l *ladder) mirrors(b box) bool {
	return l.sameCases(b) && len(l.real().Base.Nodes) == len(b.Base.Nodes)
}

// sameCases reports whether a tentative box has the cases that it has in real arithmetic. Rounding its
// ends can only have kept more.
func (l *ladder) sameCases(b box) bool { return len(l.inReal(b).Cases) == len(b.Cases) }
