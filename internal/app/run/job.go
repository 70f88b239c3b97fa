// Package run runs one verification from files to a report, under one deadline.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Job names the files of one verification, and its limits.
type Job struct {
	Property string
	Models   []Model
	Proof    string        // the certificate's file; empty for none
	Timeout  time.Duration // over loading and solving; zero for none
	Read     format.ModelOptions
	Options  lodestar.Options
	Recent   *Recent // shared by a series of jobs; nil for one alone

	// AllowEqual accepts a model for a network that is equal-to another, if it is the same file.
	// VNN-COMP's lists have those; the standard's command line forbids them.
	AllowEqual bool

	Loaded *Loaded // if set, Run and Check read no property or model
}

// A Model is the file for a declared network. A single model needs no name.
type Model struct{ Name, Path string }

// Beside returns the path of a file that is named from the model's folder.
func (m Model) Beside(name string) string { return filepath.Join(filepath.Dir(m.Path), name) }

// An Outcome is how a job ended: with Err, or else with a Result.
type Outcome struct {
	lodestar.Result
	Err         error
	Unsaved     error // why an unsat lacks the certificate that was asked for
	Elapsed     time.Duration
	Interrupted bool // timed out by the caller's context, not by the job's own limit

	Query    *property.Query    // nil if the job ended while loading
	Networks []*network.Network // one for each that Query declares
	Bounded  bool               // the region was kept to the ranges and kinds of the networks' features

	Weights []Weights // the external data of the models

	early   bool         // it timed out before the search had anything to hand over
	late    <-chan error // if the work outlasted the outcome, this tells of its end
	unwatch func()       // is then still to be called
}

// Weights is a file that a model keeps weights in.
type Weights struct {
	Model int          // its place in the job
	Name  string       // from that model's folder
	Stamp fileio.Stamp // as it was when read
}

// Settle waits until the job holds no more cores or memory, or until ctx ends.
func (o *Outcome) Settle(ctx context.Context) {
	if o.late == nil {
		return
	}
	select {
	case <-o.late:
		o.late = nil
		o.unwatch()
	case <-ctx.Done():
	}
}

// Files returns the paths that the job reads.
func (j *Job) Files() []string {
	files := []string{j.Property}
	for _, m := range j.Models {
		files = append(files, m.Path)
	}
	return files
}

// Run loads and solves. It returns soon after the deadline, even if a step of the work has yet to end.
// A process that goes on to other work calls [Outcome.Settle] first.
func (j *Job) Run(ctx context.Context) *Outcome {
	if j.Proof != "" {
		return j.runWithProof(ctx)
	}
	return j.run(ctx)
}

func (j *Job) run(parent context.Context) *Outcome {
	start := time.Now()
	ctx, cancel := j.Limit(parent)
	defer cancel()
	ctx, unwatch := memory.Watch(ctx)
	out, err := outcomeOf(ctx, func(out *Outcome) error { return j.solve(ctx, out) })
	out.Err, out.unwatch = err, unwatch
	if ctx.Err() != nil && (errors.Is(out.Err, ctx.Err()) || errors.Is(out.Err, context.Cause(ctx))) {
		out.Result, out.Err = lodestar.Result{Verdict: lodestar.TimedOut, Margin: math.Inf(-1)}, nil
		out.early = out.Query == nil
	}
	out.noteShortage(context.Cause(ctx))
	if out.late == nil {
		unwatch()
	}
	out.Elapsed, out.Interrupted = time.Since(start), out.Verdict == lodestar.TimedOut && parent.Err() != nil
	return out
}

// noteShortage makes the verdict unknown if the job failed for lack of memory, or if that is why it was stopped.
func (o *Outcome) noteShortage(stopped error) {
	if shortage, short := errors.AsType[memory.Shortage](o.Err); short {
		o.Result, o.Err = lodestar.Result{Reason: shortage.Error(), Margin: math.Inf(-1)}, nil
	} else if _, short := stopped.(memory.Shortage); short && o.Verdict == lodestar.TimedOut {
		o.Verdict, o.Reason = lodestar.Unknown, stopped.Error()
		o.early = false
	}
}

// Limit returns a context that ends at the job's deadline, counted from now.
func (j *Job) Limit(parent context.Context) (context.Context, context.CancelFunc) {
	if j.Timeout > 0 {
		return context.WithTimeout(parent, j.Timeout)
	}
	return context.WithCancel(parent)
}

// outcomeOf returns the outcome that fill makes. Soon after ctx ends it returns an empty one, to be settled.
func outcomeOf(ctx context.Context, fill func(*Outcome) error) (*Outcome, error) {
	out := new(Outcome)
	late, err := await(ctx, grace, func() error { return fill(out) })
	if late != nil {
		return &Outcome{late: late, unwatch: func() {}}, err
	}
	return out, err
}

// LoadWithin returns an outcome with only what [Job.Load] reads, and returns soon after ctx ends, even in the
// middle of a step. The query of a job with no Property is the region of its model's features.
func (j *Job) LoadWithin(ctx context.Context) (*Outcome, error) {
	load := j.load
	if j.Property == "" {
		load = j.loadFeatures
	}
	return outcomeOf(ctx, func(out *Outcome) error { return load(ctx, out) })
}

func (j *Job) solve(ctx context.Context, out *Outcome) (err error) {
	if j.Loaded != nil {
		return j.Loaded.solve(ctx, out, j.Options)
	}
	o := j.Options
	if o.Proof != nil {
		o.Sources, err = j.loadWithSources(ctx, out)
	} else {
		err = j.load(ctx, out)
	}
	if err != nil {
		return err
	}
	out.Result, err = j.Recent.compile(out.Networks).Verify(ctx, out.Query, o)
	if errors.Is(err, lodestar.ErrNoCertificate) {
		out.Unsaved = err
	} else if err != nil {
		return fmt.Errorf("%s on %s: %w", j.Property, strings.Join(j.Files()[1:], " and "), words.WithFlags(err))
	}
	return nil
}

// Load reads the property and the models at the same time, and returns a model for each network
// that the property declares. It stops when ctx ends.
func (j *Job) Load(ctx context.Context) (*property.Query, []*network.Network, error) {
	out := new(Outcome)
	err := j.load(ctx, out)
	return out.Query, out.Networks, err
}

// load fills in the outcome's query, networks and weights.
func (j *Job) load(ctx context.Context, out *Outcome) (err error) {
	var q *property.Query
	var wg sync.WaitGroup
	var unread error
	models := sync.OnceValue(func() map[string]*modelFile { return j.Recent.read(ctx, j.Models, j.Read) })
	reader := vnnlib.Reader{Model: func() *network.Network { return models()[j.Models[0].Path].net }}
	wg.Go(func() {
		unread = guarded(func() (err error) {
			q, err = reader.ReadFile(ctx, j.Property)
			return err
		})
	})
	plain := models()
	for i, m := range j.Models {
		err = cmp.Or(err, plain[m.Path].err)
		out.noteWeights(i, plain[m.Path].weights)
	}
	wg.Wait()
	switch {
	case ctx.Err() != nil && (err != nil || unread != nil):
		return context.Cause(ctx)
	case unread == nil:
		return j.fit(ctx, out, q, plain)
	case err == nil:
		return unread
	case len(j.Models) == 1 && isProperty(ctx, j.Models[0].Path):
		return fmt.Errorf("%s is a property; name the model first and the property second", j.Models[0].Path)
	}
	return words.WithFlags(err)
}

func isProperty(ctx context.Context, path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe cannot be read again
		return false
	}
	_, err := vnnlib.ReadFileContext(ctx, path)
	return err == nil
}

// pair returns the path of each declared network's model, by its name.
func (j *Job) pair(q *property.Query) (map[string]string, error) {
	paths := map[string]string{}
	for _, m := range j.Models {
		if m.Name == "" || q.Flat {
			m.Name = q.Networks[0].Name
		}
		if paths[m.Name] != "" {
			return nil, fmt.Errorf("network %s is given more than one model", m.Name)
		}
		if !slices.ContainsFunc(q.Networks, func(d property.Network) bool { return d.Name == m.Name }) {
			return nil, fmt.Errorf("%s is given for the network %q, which is not declared; use the names that "+
				"follow declare-network", m.Path, m.Name)
		}
		paths[m.Name] = m.Path
	}
	for _, d := range q.Networks {
		switch given := paths[d.Name]; {
		case d.EqualTo == "" && given == "":
			return nil, fmt.Errorf("network %s has no model; give --network NAME=MODEL for each network that "+
				"has no equal-to", d.Name)
		case d.EqualTo == "":
		case given == "" || j.AllowEqual && fileio.Same(given, paths[d.EqualTo]):
			paths[d.Name] = paths[d.EqualTo]
		default:
			return nil, fmt.Errorf("network %s is declared equal-to %s and so takes no model of its own; leave it "+
				"out, or write isomorphic-to", d.Name, d.EqualTo)
		}
	}
	return paths, nil
}

// ParseSeconds reads a time limit, which is a decimal number of seconds. Zero stands for none.
func ParseSeconds(text string) (time.Duration, error) {
	const forever = 1e9
	s, err := strconv.ParseFloat(text, 64)
	if err != nil || !(s >= 0) {
		return 0, errors.New("give a number of seconds, such as 30 or 0.5")
	}
	return time.Duration(math.Ceil(min(s, forever) * float64(time.Second))), nil
}
