// Package run runs one verification from files to a report, under one deadline.
package run

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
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

	// AllowEqual accepts a model for a network that is equal-to another, if it is the same file.
	// VNN-COMP's lists have those; the standard's command line forbids them.
	AllowEqual bool
}

// A Model is the file for a declared network. A single model needs no name.
type Model struct{ Name, Path string }

// An Outcome is how a job ended: with Err, or else with a Result.
type Outcome struct {
	lodestar.Result
	Err         error
	Elapsed     time.Duration
	Interrupted bool // timed out by the caller's context, not by the job's own limit

	Query    *property.Query    // nil if the job ended while loading
	Networks []*network.Network // one for each that Query declares

	early bool // it timed out before the search had anything to hand over
}

// grace is how long after the deadline the solver may take to hand over what it has.
const grace = 250 * time.Millisecond

// Files returns the paths that the job reads.
func (j *Job) Files() []string {
	files := []string{j.Property}
	for _, m := range j.Models {
		files = append(files, m.Path)
	}
	return files
}

// Run loads and solves. It returns soon after the deadline, even if a file is still being read.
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
	out, err := await(ctx, func(out *Outcome) error { return j.solve(ctx, out) })
	out.Err = err
	if ctx.Err() != nil && (errors.Is(out.Err, ctx.Err()) || errors.Is(out.Err, context.Cause(ctx))) {
		out.Result, out.Err = lodestar.Result{Verdict: lodestar.TimedOut, Margin: math.Inf(-1)}, nil
		out.early = out.Query == nil
	}
	out.Elapsed, out.Interrupted = time.Since(start), out.Verdict == lodestar.TimedOut && parent.Err() != nil
	return out
}

// Limit returns a context that ends at the job's deadline, counted from now.
func (j *Job) Limit(parent context.Context) (context.Context, context.CancelFunc) {
	if j.Timeout > 0 {
		return context.WithTimeout(parent, j.Timeout)
	}
	return context.WithCancel(parent)
}

// await returns the outcome that fill makes. Soon after ctx ends it abandons that for an empty one.
func await(ctx context.Context, fill func(*Outcome) error) (*Outcome, error) {
	out, done := new(Outcome), make(chan error, 1)
	go func() { done <- guarded(func() error { return fill(out) }) }()
	select {
	case err := <-done:
		return out, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return out, err
	case <-time.After(grace):
		return new(Outcome), ctx.Err()
	}
}

// LoadWithin is [Job.Load], but returns soon after ctx ends, even if a file is still being read.
func (j *Job) LoadWithin(ctx context.Context) (*property.Query, []*network.Network, error) {
	out, err := await(ctx, func(out *Outcome) (err error) {
		out.Query, out.Networks, err = j.Load()
		return err
	})
	return out.Query, out.Networks, err
}

// guarded turns a panic into an error with its stack, so that a batch survives it.
func guarded(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error; please report it with the files: %v\n%s", r, debug.Stack())
		}
	}()
	return f()
}

func (j *Job) solve(ctx context.Context, out *Outcome) (err error) {
	o := j.Options
	if o.Proof != nil {
		out.Query, out.Networks, o.Sources, err = j.loadWithSources()
	} else {
		out.Query, out.Networks, err = j.Load()
	}
	if err != nil {
		return err
	}
	if out.Result, err = lodestar.VerifyAll(ctx, out.Networks, out.Query, o); err != nil {
		return fmt.Errorf("%s on %s: %w", j.Property, strings.Join(j.Files()[1:], " and "), err)
	}
	return nil
}

// Load reads the property and the models at the same time, and returns a model for each network
// that the property declares.
func (j *Job) Load() (q *property.Query, nets []*network.Network, err error) {
	var wg sync.WaitGroup
	var unread error
	wg.Go(func() {
		unread = guarded(func() (err error) {
			q, err = vnnlib.ReadFile(j.Property)
			return err
		})
	})
	loaded := map[string]*network.Network{}
	for _, m := range j.Models {
		if err == nil && loaded[m.Path] == nil {
			loaded[m.Path], err = format.ReadModel(m.Path, j.Read)
			err = words.WithFlags(err)
		}
	}
	switch wg.Wait(); {
	case err != nil && unread != nil && len(j.Models) == 1 && isProperty(j.Models[0].Path):
		return nil, nil, fmt.Errorf("%s is a property; name the model first and the property second", j.Models[0].Path)
	case err != nil:
		return nil, nil, err
	case unread != nil:
		return nil, nil, unread
	}
	paths, err := j.pair(q)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", j.Property, err)
	}
	for _, d := range q.Networks {
		nets = append(nets, loaded[paths[d.Name]])
	}
	return q, nets, nil
}

func isProperty(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe cannot be read again
		return false
	}
	_, err := vnnlib.ReadFile(path)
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
			return nil, fmt.Errorf("%s is given for the network %q, which is not declared; use the names that follow declare-network", m.Path, m.Name)
		}
		paths[m.Name] = m.Path
	}
	for _, d := range q.Networks {
		switch given := paths[d.Name]; {
		case d.EqualTo == "" && given == "":
			return nil, fmt.Errorf("network %s has no model; give --network NAME=MODEL for each network that has no equal-to", d.Name)
		case d.EqualTo == "":
		case given == "" || j.AllowEqual && fileio.Same(given, paths[d.EqualTo]):
			paths[d.Name] = paths[d.EqualTo]
		default:
			return nil, fmt.Errorf("network %s is declared equal-to %s and so takes no model of its own; leave it out, or write isomorphic-to", d.Name, d.EqualTo)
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
