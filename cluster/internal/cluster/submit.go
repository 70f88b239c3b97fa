package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A Submitter hands jobs to a cluster. It holds no state that matters: a job's workflow is named after
// its contents, so submitting it again, from anywhere, attaches to the run or fetches its answer.
type Submitter struct {
	Cluster
	Label   string        // tells runs of one query apart
	Slice   time.Duration // the shortest
	Workers int           // expected; it decides into how many parts a query is cut
	Span    int           // the slices in one history; 0 for a number that suits the workers

	hashes map[string]Hash // of the files that are stored
}

// The limits on the parts of one query that are on offer, and the least of the slices in one history.
const (
	leastWidth, mostWidth = 8, 500
	leastSpan             = 500
)

// Pollers returns how many workers have lately asked the queue for work.
func (c Cluster) Pollers(ctx context.Context) (int, error) {
	queue, err := c.Client.DescribeTaskQueue(ctx, c.Queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	return len(queue.GetPollers()), err
}

// A Run is a job that the cluster has.
type Run struct {
	ID    string // of its workflow
	Tally Tally  // once it has ended

	store Store
	query query
	names map[Hash]string // of its files, as the job has them
	run   client.WorkflowRun
}

// Submit stores a job's files and starts its workflow, unless that is running or has an answer. One
// that was suspended goes on. The job's Timeout limits the workers' time, summed. Of the
// solver's options only the arithmetic counts.
func (s *Submitter) Submit(ctx context.Context, j *run.Job) (*Run, error) {
	r, stored := &Run{store: s.Store, names: map[Hash]string{}}, run.Job{
		Property: j.Property, Models: slices.Clone(j.Models),
	}
	for _, path := range paths(&stored) {
		h, err := s.upload(ctx, *path)
		if err != nil {
			return nil, err
		}
		r.names[h], *path = *path, string(h)
	}
	reading, err := s.Store.putReading(j.Read)
	if err != nil {
		return nil, err
	}
	r.query = query{stored.Property, stored.Models, j.AllowEqual, j.Options.Arithmetic, reading}
	identity, err := json.Marshal([]any{workflowName, s.Queue, s.Label, r.query, j.Timeout})
	if err != nil {
		return nil, err
	}
	r.ID = "lodestar-" + string(hashOf(identity)[:32])
	width := min(max(4*s.Workers, leastWidth), mostWidth)
	first := state{
		Query: r.query, Limit: j.Timeout, Slice: s.Slice, Width: width, Span: cmp.Or(s.Span, max(8*width, leastSpan)),
		Open: []Hash{""},
	}
	options := client.StartWorkflowOptions{
		ID: r.ID, TaskQueue: s.Queue, WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
	}
	return r, outlast(ctx, func() (err error) {
		if err := s.recall(ctx, r.ID, &first); err != nil {
			return err
		}
		r.run, err = s.Client.ExecuteWorkflow(ctx, options, workflowName, first)
		return err
	})
}

// recall gives a state the progress of a suspended workflow, if the store still has its parts.
func (s *Submitter) recall(ctx context.Context, id string, into *state) error {
	last, err := s.Client.DescribeWorkflow(ctx, id, "")
	if _, none := errors.AsType[*serviceerror.NotFound](err); none ||
		err == nil && last.Status != enums.WORKFLOW_EXECUTION_STATUS_FAILED {
		return nil
	} else if err != nil {
		return err
	}
	err = s.Client.GetWorkflow(ctx, id, last.WorkflowExecution.RunID).Get(ctx, nil)
	if _, failed := errors.AsType[*temporal.WorkflowExecutionError](err); !failed {
		return err
	}
	if left, ok := suspendedIn(err); ok && !slices.ContainsFunc(left.Open, s.Store.lacks) {
		into.Open, into.Tally = left.Open, left.Tally
	}
	return nil
}

func suspendedIn(err error) (s state, ok bool) {
	e, ok := errors.AsType[*temporal.ApplicationError](err)
	ok = ok && e.Type() == suspended && e.Details(&s) == nil
	return s, ok && len(s.Open) > 0
}

func (s *Submitter) upload(ctx context.Context, path string) (Hash, error) {
	if h, ok := s.hashes[path]; ok {
		return h, nil
	}
	data, err := fileio.ReadFileContext(ctx, path)
	if err != nil {
		return "", err
	}
	h, err := s.Store.put(data)
	if err != nil {
		return "", err
	}
	if s.hashes == nil {
		s.hashes = map[string]Hash{}
	}
	s.hashes[path] = h
	return h, nil
}

// outlast repeats a call for as long as the server is away. The client paces the attempts, but gives up
// by itself after a minute.
func outlast(ctx context.Context, call func() error) error {
	for {
		err := call()
		_, failed := errors.AsType[*temporal.WorkflowExecutionError](err)
		_, down := errors.AsType[*serviceerror.Unavailable](err)
		_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
		if ctx.Err() != nil || failed || !down && !late && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

// Wait returns the outcome, with the workers' time as Elapsed. A counterexample counts only once it has
// been replayed here. If ctx ends, the run goes on.
func (r *Run) Wait(ctx context.Context) *run.Outcome {
	var a answer
	err := outlast(ctx, func() error { return r.run.Get(ctx, &a) })
	out := &run.Outcome{
		Result: lodestar.Result{Verdict: a.Verdict, Arithmetic: a.Arithmetic, Reason: a.Doubt}, Elapsed: a.Spent,
	}
	if a.Verdict == lodestar.Unsat {
		out.Empty = a.Empty
	}
	if err == nil && a.Verdict == lodestar.Sat {
		err = r.replay(ctx, a.Witness, out)
	} else if a.Verdict > lodestar.TimedOut {
		err = fmt.Errorf("the workflow %s has no verdict that this program knows", r.ID)
	}
	if err == nil && a.Bounded && out.Query == nil { // the report tells of the features
		_, err = r.load(ctx, out)
	}
	r.Tally = a.Tally
	out.Nodes, out.Margin = a.Nodes, math.Inf(-1)
	if err != nil {
		out.Verdict = lodestar.Unknown
		out.Err = r.describe(err)
		out.Interrupted = ctx.Err() != nil
	}
	return out
}

func (r *Run) replay(ctx context.Context, witness Hash, out *run.Outcome) error {
	var inputs []float64
	data, err := r.store.get(witness)
	if err == nil {
		err = json.Unmarshal(data, &inputs)
	}
	if err != nil {
		return fmt.Errorf("cannot read the counterexample that the server names, so search afresh with a "+
			"new --label: %w", err)
	}
	l, err := r.load(ctx, out)
	if err == nil {
		out.Result = l.replay(inputs)
	}
	return err
}

// load gives an outcome its query and networks. The provenance has the job's own files, and not these copies.
func (r *Run) load(ctx context.Context, out *run.Outcome) (*loaded, error) {
	l, err := r.store.load(fileio.Aside(ctx), r.query, lodestar.Options{Threads: 1})
	if err == nil {
		out.Query, out.Networks = l.property, l.networks
		out.Bounded = l.bounded
	}
	return l, err
}

// describe puts the job's own names for its files in place of those in a worker's store.
func (r *Run) describe(err error) error {
	text := plain(err)
	if temporal.IsCanceledError(err) || temporal.IsTerminatedError(err) {
		return fmt.Errorf("the workflow %s was stopped on the server; the same command starts it afresh", r.ID)
	}
	if !isFinal(err) {
		return errors.New(text)
	}
	named := regexp.MustCompile(`\S*[0-9a-f]{64}`).ReplaceAllStringFunc(text, func(path string) string {
		if name, ok := r.names[Hash(path[len(path)-64:])]; ok {
			return name
		}
		return path
	})
	if strings.Contains(text, "external data") {
		named += " (workers read only self-contained models: save one with lodestar convert)"
	} else if named == text {
		named = r.names[Hash(r.query.Property)] + ": " + text
	}
	return errors.New(named)
}
