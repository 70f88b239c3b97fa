// Package solve decides problems: it specialises the network to each box, picks a brancher, and shares
// the time between attack and proof. It schedules by counted work, never by the clock, so that a run
// on one thread repeats unless a GPU joins it.
package solve

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A Result is what is known of a set of problems. With no Witness and no Doubt, all are proved safe.
type Result struct {
	Witness *witness.Witness
	// Doubt is why some problem is not proved safe: the context's cause, or a reason to give up.
	Doubt  error
	Margin float64 // the least bound on a problem that is not proved, or +Inf
	Nodes  int64
	// Arithmetic is the weakest in which a problem was taken.
	Arithmetic problem.Arithmetic

	suspect []float64 // an input at which the allowance for rounding blocked a tentative proof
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
	case r.Doubt == nil:
		return Unsat, ""
	case ctx.Err() != nil && errors.Is(r.Doubt, context.Cause(ctx)):
		return TimedOut, ""
	}
	return Unknown, r.Doubt.Error()
}

// The reasons to give up.
var (
	ErrUndecided = errors.New("part of the region is too close to call: no bound rules it out, and no point of the model's element type that was tried breaks the property")
	ErrSpent     = errors.New("the search spent its budget of subproblems")
	ErrMemory    = errors.New("the open subproblems do not fit in the memory allowed, even depth first")
)

// errDecided ends the rest of the work once there is a witness.
var errDecided = errors.New("a counterexample was found")

// All decides every problem of a set, or stops at the first witness.
func All(ctx context.Context, set *problem.Set, c Config) Result {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := newSession(stop)
	// Many boxes keep the threads busy by themselves, with no locks.
	workers := 1
	if set.Len() >= 4*c.Threads {
		workers, c.Threads, c.Memory = c.Threads, 1, c.Memory/int64(c.Threads)
	}
	tools, arithmetics := make([]*toolbox, workers), &ladder{top: set}
	ahead := &lookout{session: s, set: set}
	size := c.batchSize(set, workers)
	parallel.For(workers, (set.Len()+size-1)/size, func(worker, i int) {
		if tools[worker] == nil {
			tools[worker] = newToolbox(c, worker)
			tools[worker].lookAhead = ahead.watch(c, worker)
		}
		s.batch(ctx, arithmetics, i*size, min((i+1)*size, set.Len()), tools[worker])
	})
	s.result.Arithmetic = arithmetics.current().Arithmetic
	return s.result
}

// Each is [All] by a method of the caller's, which decides one problem in its own arithmetic.
func Each(ctx context.Context, set *problem.Set, c Config, decide func(context.Context, *problem.Problem) Result) Result {
	s, tools, arithmetics := newSession(func(error) {}), newToolbox(c, 0), &ladder{top: set}
	prove := func(ctx context.Context, p *problem.Problem, _ bool) Result { return decide(ctx, p) }
	for i := 0; i < set.Len() && s.result.Witness == nil; i++ {
		s.add(arithmetics.settle(ctx, i, arithmetics.current().At(i), tools, prove))
		if ctx.Err() != nil {
			s.add(Result{Doubt: context.Cause(ctx), Margin: math.Inf(-1)})
			break
		}
	}
	s.result.Arithmetic = arithmetics.current().Arithmetic
	return s.result
}

// A session gathers the results of some problems, and calls stop at the first witness.
type session struct {
	stop   context.CancelCauseFunc
	mu     sync.Mutex
	result Result
}

func newSession(stop context.CancelCauseFunc) *session {
	return &session{result: Result{Margin: math.Inf(1)}, stop: stop}
}

// searcher returns the prover that searches the box with the given number.
func (t *toolbox) searcher(number int) prover {
	return func(ctx context.Context, p *problem.Problem, record bool) Result {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		if recorder := t.Recorder; !record {
			t.Recorder = nil
			defer func() { t.Recorder = recorder }()
		}
		s := newSession(stop)
		if t.Trees == nil {
			s.decide(ctx, number, p, t, fresh{})
			return s.result
		}
		r := newRecall(t.Trees.From.Boxes[number])
		t.Trees.keep(number, r, s.decide(ctx, number, p, t, r))
		return s.result
	}
}

// decide solves p, which has the given number in a certificate. Where a point meets a case but not
// its pending clauses, it solves the alternatives of that case, and then the other cases. The guide is
// for the job on p itself, and decide returns the point that ended that job, if one did.
func (s *session) decide(ctx context.Context, number int, p *problem.Problem, tools *toolbox, g guide) (first witness.Replayed) {
	for ; len(p.Cases) > 0 && !errors.Is(s.result.Doubt, errRounding); g = (fresh{}) {
		result, met := newJob(p, tools, g).run(ctx, tools.Recorder.Open(number, p))
		if first.X == nil {
			first = met
		}
		if met.Status != witness.Pending {
			s.add(result)
			break
		}
		alternatives, err := p.Refine(ctx, met.Case, met.X)
		s.add(Result{Nodes: result.Nodes, Doubt: err, Margin: math.Inf(1)})
		next := tools.Recorder.Divide(number, met.Case, met.X, len(alternatives))
		for i, alternative := range alternatives {
			s.decide(ctx, next+i, alternative, tools, fresh{})
		}
		number, p = next+len(alternatives), p.Without(met.Case)
	}
	return first
}

func (s *session) add(r Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result.Nodes += r.Nodes
	s.result.Margin = min(s.result.Margin, r.Margin)
	if r.Doubt != nil && (s.result.Doubt == nil || errors.Is(s.result.Doubt, ErrUndecided)) {
		s.result.Doubt, s.result.suspect = r.Doubt, r.suspect
	}
	if r.Witness != nil && s.result.Witness == nil {
		s.result.Witness = r.Witness
		s.stop(errDecided)
	}
}
