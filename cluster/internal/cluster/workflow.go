// Package cluster verifies queries on many machines. Each query is a Temporal workflow, and each slice
// of its search an activity; Temporal queues them, retries them and keeps their state. Files travel
// through a [Store], so a history holds only hashes and counts.
package cluster

import (
	"cmp"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
)

// The names carry the version of the messages.
const (
	workflowName = "lodestar.verify.v1"
	activityName = "lodestar.search.v1"
	suspended    = "lodestar.suspended.v1" // the type of an error that carries a state
)

// A query is what to decide. Its paths are hashes.
type query struct {
	Property   string
	Models     []run.Model
	AllowEqual bool
	Arithmetic lodestar.Arithmetic
	Reading    Hash `json:",omitempty"` // of a [run.Reading], if any option is set
}

// A state is all that a workflow knows, and so what it continues as new with.
type state struct {
	Query query
	Limit time.Duration // on Spent; zero for none
	Slice time.Duration // the shortest
	Width int           // how many parts to keep on offer
	Span  int           // how many slices one history may hold
	Open  []Hash        // the parts that wait; the empty hash is the whole query
	Tally
}

// A Tally adds up the slices of a query.
type Tally struct {
	Slices  int
	Nodes   int64
	Spent   time.Duration // by workers
	Doubt   string        // why some part is not proved
	Empty   string        `json:",omitempty"` // which constraints leave no input in the region
	Bounded bool          `json:",omitempty"` // the region was kept to the features
	// Arithmetic is the weakest in which a slice was searched, and so that of an unsat.
	Arithmetic lodestar.Arithmetic `json:",omitempty"`
}

// A task is one slice.
type task struct {
	Query        query
	Part         Hash
	Slice, Limit time.Duration
	Deal         int // how many parts to make of the rest
}

// An answer is the result of a slice or of a whole query. Its verdict is not about its Rest.
type answer struct {
	Verdict lodestar.Verdict
	Witness Hash   `json:",omitempty"`
	Rest    []Hash `json:",omitempty"`
	Tally
}

const (
	heartbeatTimeout = 10 * time.Second
	longestSlice     = 5 * time.Minute
	widestDeal       = 16
	longestQueue     = 2000 // of parts; see state.add
)

// verify is the workflow. Each part is waiting, in flight, or replaced by the rest that its one
// recorded slice returned; so the query is unsat when none is left and no slice had a doubt.
func verify(ctx workflow.Context, s state) (answer, error) {
	ctx, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		// Some searches cannot be cut, so only heartbeats tell of a lost worker.
		StartToCloseTimeout: 365 * 24 * time.Hour,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: 30 * time.Second, MaximumAttempts: 12},
	}))
	defer cancel()
	var last answer
	var err error
	var flying []Hash
	finished := workflow.NewSelector(ctx)
	for started := 0; len(flying)+len(s.Open) > 0; {
		for ; len(s.Open) > 0 && len(flying) < s.Width && started < s.Span; started++ {
			t := s.take(len(flying))
			flying = append(flying, t.Part)
			finished.AddFuture(workflow.ExecuteActivity(ctx, activityName, t), func(f workflow.Future) {
				last = answer{}
				if err = f.Get(ctx, &last); err == nil {
					i := slices.Index(flying, t.Part)
					flying = slices.Delete(flying, i, i+1)
				}
			})
		}
		if len(flying) == 0 {
			// A request to cancel would not reach the next history.
			return answer{}, cmp.Or(ctx.Err(), workflow.NewContinueAsNewError(ctx, workflowName, s))
		}
		finished.Select(ctx)
		if err != nil {
			return answer{}, s.suspend(flying, err)
		}
		s.add(last)
		if last.Verdict == lodestar.Sat {
			return s.answer(last, lodestar.Sat), nil
		}
		if last.Verdict == lodestar.TimedOut || s.Limit > 0 && s.Spent >= s.Limit && len(flying)+len(s.Open) > 0 {
			return s.answer(last, lodestar.TimedOut), nil
		}
	}
	if s.Doubt != "" || last.Verdict != lodestar.Unsat {
		return s.answer(last, lodestar.Unknown), nil
	}
	return s.answer(last, lodestar.Unsat), nil
}

// take returns a task for the first part. Slices grow with the search, but stay short enough that
// waiting for the last one costs little.
func (s *state) take(flying int) task {
	parts := flying + len(s.Open)
	t := task{Query: s.Query, Part: s.Open[0], Deal: min((s.Width+parts-1)/parts, widestDeal)}
	t.Slice = max(s.Slice, min(s.Spent/time.Duration(10*s.Width), longestSlice))
	s.Open = s.Open[1:]
	if s.Limit > 0 {
		t.Limit = s.Limit - s.Spent
	}
	return t
}

// add counts a slice and queues its rest. A range of boxes leaves a tree and a shorter range, so a long
// queue takes a rest at its front: trees then end before more begin, and the state fits in a payload.
func (s *state) add(a answer) {
	if len(s.Open) < longestQueue {
		s.Open = append(s.Open, a.Rest...)
	} else {
		s.Open = slices.Insert(s.Open, 0, a.Rest...)
	}
	s.Slices++
	s.Nodes += a.Nodes
	s.Spent += a.Spent
	if s.Arithmetic != lodestar.ArithmeticReal {
		s.Arithmetic = cmp.Or(a.Arithmetic, s.Arithmetic)
	}
	s.Empty = cmp.Or(s.Empty, a.Empty)
	s.Bounded = s.Bounded || a.Bounded
	if a.Verdict == lodestar.Unknown {
		s.Doubt = cmp.Or(s.Doubt, a.Doubt, "a worker gave up")
	}
}

// suspend returns the error that ends a workflow after a slice has failed. If the cause may pass, the error
// carries the state, from which the next submission goes on.
func (s *state) suspend(flying []Hash, err error) error {
	if isFinal(err) || temporal.IsCanceledError(err) {
		return err
	}
	s.Open = append(flying, s.Open...)
	return temporal.NewApplicationError(plain(err)+"; once that is mended, the same command goes on with the search",
		suspended, s)
}

func (s *state) answer(last answer, v lodestar.Verdict) answer {
	return answer{Verdict: v, Witness: last.Witness, Tally: s.Tally}
}
