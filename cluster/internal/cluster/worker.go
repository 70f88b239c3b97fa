package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Cluster is a task queue on a Temporal server, and the store that goes with it.
type Cluster struct {
	Client client.Client
	Queue  string // from [QueueFor]
	Store  Store
}

// heartbeatInterval is also how long a slice may outlive its query.
const heartbeatInterval = time.Second

// Work searches one slice at a time, within the threads and the memory of o, until ctx ends.
// It calls report after each.
func (c Cluster) Work(ctx context.Context, o lodestar.Options, report func(id string, t Tally, rest int)) error {
	w := worker.New(c.Client, c.Queue, worker.Options{
		MaxConcurrentActivityExecutionSize: 1,
		MaxHeartbeatThrottleInterval:       heartbeatInterval,
		DeadlockDetectionTimeout:           time.Minute, // the search keeps every core busy
	})
	s := &searcher{store: c.Store, options: o, report: report}
	w.RegisterWorkflowWithOptions(verify, workflow.RegisterOptions{Name: workflowName})
	w.RegisterActivityWithOptions(s.search, activity.RegisterOptions{Name: activityName})
	stop := make(chan any)
	defer context.AfterFunc(ctx, func() { close(stop) })()
	return w.Run(stop)
}

// A searcher runs the activities of one worker.
type searcher struct {
	store   Store
	options lodestar.Options
	report  func(id string, t Tally, rest int)
	recent  []*loaded // that were cut, the newest first
}

// keptQueries is how many queries a worker keeps loaded and specialised.
const keptQueries = 3

// search is the activity.
func (s *searcher) search(ctx context.Context, t task) (answer, error) {
	limited, done := memory.Watch(ctx)
	defer done()
	go beat(limited)
	if t.Limit > 0 {
		var stop func()
		limited, stop = context.WithTimeout(limited, t.Limit)
		defer stop()
	}
	start := time.Now()
	a, err := s.slice(limited, t)
	shortage, short := errors.AsType[memory.Shortage](errors.Join(err, context.Cause(limited)))
	switch {
	case ctx.Err() != nil:
		return answer{}, ctx.Err()
	case short && a.Verdict != lodestar.Sat:
		s.recent = nil
		a, err = answer{Verdict: lodestar.Unknown, Tally: Tally{Doubt: "on a worker, " + shortage.Error()}}, nil
	case err != nil && limited.Err() != nil:
		a, err = answer{Verdict: lodestar.TimedOut}, nil
	}
	a.Spent = time.Since(start)
	if err == nil {
		s.report(activity.GetInfo(ctx).WorkflowExecution.ID, a.Tally, len(a.Rest))
	}
	return a, err
}

func beat(ctx context.Context) {
	for tick := time.Tick(heartbeatInterval); ; {
		select {
		case <-tick:
			activity.RecordHeartbeat(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (s *searcher) slice(ctx context.Context, t task) (a answer, err error) {
	defer memory.Catch(func(shortage error) { a, err = answer{}, shortage })
	l, err := s.take(ctx, t.Query)
	if err != nil {
		return a, err
	}
	part := l.slicer.Whole()
	if t.Part != "" {
		data, err := s.store.get(t.Part)
		if err != nil {
			return a, err
		}
		if err := part.UnmarshalBinary(data); err != nil {
			return a, final(err)
		} else if !l.slicer.Has(part) {
			return a, final(errors.New("the part is of another query"))
		}
	}
	clash := ""
	if t.Part == "" {
		clash = solve.EmptyRegion(ctx, l.set)
	}
	result, rest := l.slicer.Run(ctx, part, t.Slice)
	if t.Part != "" || len(rest) > 0 {
		s.recent = slices.Insert(s.recent[:min(len(s.recent), keptQueries-1)], 0, l)
	}
	verdict, reason := result.Verdict(ctx)
	a.Verdict = lodestar.Verdict(verdict)
	a.Tally = Tally{
		Nodes: result.Nodes, Doubt: reason, Empty: clash, Bounded: l.bounded,
		Arithmetic: lodestar.Arithmetic(result.Arithmetic),
	}
	if result.Witness != nil {
		a.Witness, err = s.save(json.Marshal(result.Witness.Inputs))
		return a, err
	}
	for _, p := range rest {
		for _, share := range p.Deal(t.Deal) {
			h, err := s.save(share.MarshalBinary())
			a.Rest = append(a.Rest, h)
			if err != nil {
				return a, err
			}
		}
	}
	return a, nil
}

func (s *searcher) save(data []byte, err error) (Hash, error) {
	if err != nil {
		return "", err
	}
	return s.store.put(data)
}

// take removes q from the recent queries, or else loads it. So a panic leaves no broken one behind.
func (s *searcher) take(ctx context.Context, q query) (*loaded, error) {
	if i := slices.IndexFunc(s.recent, func(l *loaded) bool { return reflect.DeepEqual(l.query, q) }); i >= 0 {
		l := s.recent[i]
		s.recent = slices.Delete(s.recent, i, i+1)
		return l, nil
	}
	o := s.options
	o.Seed = rand.Uint64() // or every worker would run the same attacks
	return s.store.load(ctx, q, o)
}

// A loaded query is ready to be searched, or to replay a counterexample.
type loaded struct {
	query    query
	property *property.Query
	networks []*network.Network
	bounded  bool // as in a [run.Outcome]
	set      *problem.Set
	slicer   *solve.Slicer
}

// replay returns Sat only if the inputs, which another search found, meet the query.
func (l *loaded) replay(inputs []float64) lodestar.Result {
	result := lodestar.Result{Arithmetic: lodestar.Arithmetic(l.set.Arithmetic), Margin: math.Inf(-1)}
	if found := witness.Confirm(l.set, inputs); found != nil {
		result.Verdict, result.Counterexample = lodestar.Sat, (*lodestar.Counterexample)(found)
	} else {
		result.Reason = "a reported counterexample does not replay"
	}
	return result
}

// load parses private copies of the files that it has checked. In the store itself a file could change
// after its check, and a model could draw on external data that no hash covers.
func (s Store) load(ctx context.Context, q query, o lodestar.Options) (l *loaded, err error) {
	folder, err := os.MkdirTemp("", "lodestar-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	j := run.Job{Property: q.Property, Models: slices.Clone(q.Models), AllowEqual: q.AllowEqual}
	if j.Read, err = s.getReading(q.Reading); err != nil {
		return nil, err
	}
	for _, path := range paths(&j) {
		data, err := s.get(Hash(*path))
		if err != nil {
			return nil, err
		}
		*path = Store(folder).path(Hash(*path))
		if err := os.WriteFile(*path, data, 0o600); err != nil {
			return nil, err
		}
	}
	l, c := &loaded{query: q}, solve.Defaults()
	c.Threads = cmp.Or(o.Threads, c.Threads)
	c.Memory = min(cmp.Or(o.Memory, c.Memory), memory.Most())
	c.Seed = o.Seed
	arithmetic := cmp.Or(problem.Arithmetic(q.Arithmetic), problem.Strongest)
	read, err := j.LoadWithin(ctx)
	if err == nil {
		l.property, l.networks = read.Query, read.Networks
		l.bounded = read.Bounded
		l.set, err = problem.NewIn(ctx, l.networks, l.property, arithmetic, c.Threads)
	}
	if _, short := errors.AsType[memory.Shortage](err); short {
		return nil, err
	} else if err != nil {
		return nil, final(err)
	}
	l.set = l.set.Grouped()
	l.slicer = solve.NewSlicer(l.set, c)
	return l, nil
}

// paths returns the places where a job names its files.
func paths(j *run.Job) []*string {
	all := []*string{&j.Property}
	for i := range j.Models {
		all = append(all, &j.Models[i].Path)
	}
	return all
}

// final marks an error that no retry would mend.
func final(err error) error { return temporal.NewNonRetryableApplicationError(err.Error(), "", nil) }

func isFinal(err error) bool {
	e, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && e.NonRetryable()
}

// plain returns the worker's own words for a failure, without Temporal's account of where it happened.
func plain(err error) string {
	if e, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return e.Message()
	}
	return err.Error()
}
