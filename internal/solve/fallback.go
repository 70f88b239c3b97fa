package solve

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A ladder holds the arithmetics in which a set may be proved. A tentative set is proved as the networks
// run, until the allowance for their rounding blocks some box. From then on boxes are proved in real
// arithmetic, and probed for an execution that breaks the property. It is safe for concurrent use.
type ladder struct {
	top    *problem.Set
	once   sync.Once
	real   *problem.Set
	fallen atomic.Bool

	probed   atomic.Int64 // boxes
	costOnce sync.Once
	cost     int // of a replay
}

// errRounding ends a tentative job.
var errRounding = errors.New("the allowance for the model's rounding takes up the margin")

// inReal returns the set to fall back on.
func (l *ladder) inReal() *problem.Set {
	l.once.Do(func() { l.real = l.top.InReal() })
	return l.real
}

// fall gives up the tentative proof, and returns the problem with the given number in real arithmetic.
func (l *ladder) fall(number int) *problem.Problem {
	set := l.inReal()
	l.fallen.Store(true)
	return set.At(number)
}

// current returns the set in which to start on a box.
func (l *ladder) current() *problem.Set {
	if l.fallen.Load() {
		return l.real
	}
	return l.top
}

// A prover decides one box in the arithmetic of p. It writes to the certificate if record is set.
type prover func(ctx context.Context, p *problem.Problem, record bool) Result

// settle decides the box with the given number, of which p is the problem in the current set.
func (l *ladder) settle(ctx context.Context, number int, p *problem.Problem, tools *toolbox, prove prover) Result {
	if !p.Tentative() {
		return l.probeAndProve(ctx, p, nil, tools, prove)
	}
	attempt, recorded := Result{Doubt: p.CheckOverflow(), Margin: math.Inf(1)}, false
	if attempt.Doubt == nil {
		recorded = tools.Recorder == nil || l.mirrors(number, p)
		attempt = prove(ctx, p, recorded)
	}
	gaveUp := errors.Is(attempt.Doubt, ErrSpent) || errors.Is(attempt.Doubt, ErrMemory)
	if attempt.Witness != nil || attempt.Doubt != nil && ctx.Err() != nil || gaveUp || attempt.Doubt == nil && recorded {
		return attempt
	}
	var result Result
	tools.Monitor.retry(tools)
	if attempt.Doubt == nil { // only the certificate is still to be made
		result = prove(ctx, l.inReal().At(number), true)
	} else {
		result = l.probeAndProve(ctx, l.fall(number), attempt.suspect, tools, prove)
	}
	result.Nodes += attempt.Nodes
	return result
}

// probeAndProve decides a problem whose arithmetic is final.
func (l *ladder) probeAndProve(ctx context.Context, p *problem.Problem, suspect []float64, tools *toolbox, prove prover) Result {
	var found Result
	if !tools.NoAttack {
		found = l.probe(ctx, p, suspect, tools)
	}
	if found.Witness != nil {
		return found
	}
	result := prove(ctx, p, true)
	if result.Witness == nil && result.Doubt == nil {
		if tools.NoAttack { // so only a proof is probed
			found = l.probe(ctx, p, suspect, tools)
		}
		result.Witness, result.Doubt = found.Witness, found.Doubt
	}
	if result.Doubt == nil {
		result.Doubt = p.CheckOverflow()
	}
	return result
}

// mirrors reports whether the steps that prove a tentative problem also prove it in real arithmetic, which is
// what its certificate claims. They do if they name the same neurons and cases, since only the slack is less.
func (l *ladder) mirrors(number int, p *problem.Problem) bool {
	for _, clauses := range p.Pending {
		if len(clauses) > 0 {
			return false
		}
	}
	return len(l.inReal().Base.Nodes) == len(p.Base.Nodes) && l.sameCases(number, p)
}

// sameCases reports whether a tentative problem has the cases that it has in real arithmetic. Rounding the
// ends of its box can only have kept more.
func (l *ladder) sameCases(number int, p *problem.Problem) bool {
	return len(l.inReal().At(number).Cases) == len(p.Cases)
}
