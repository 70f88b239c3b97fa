// Package stars pushes star sets through a network (Guidotti, Pulina and Tacchella, 2021).
//
// A star is a polytope of variables, the predicate, and an affine form in them for each neuron. Each
// form has an error radius and each row of the predicate is loosened by it, so for every input the
// true values of all neurons lie within the radii of some point of some star, whatever was rounded.
package stars

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Job is a walk over the stars of a network.
type Job struct {
	Graph *graph.Graph
	Net   *layered.Net // the compiled Graph; the first walk sets it if it is nil
	// Input has a coordinate for each input of Graph. If it is nil, the input is the box from Lo to Hi,
	// and the first variables are those of its inputs that matter.
	Input  *Star
	Lo, Hi []float64
	Refinement
	Threads int
	Memory  int64 // about the most bytes to use; zero for no limit
	// Visit receives each output star, from up to Threads goroutines at once. An error ends the walk.
	Visit func(*Leaf) error
	// Refinable lets Visit call [Leaf.Refine]. The refinement must cut nothing.
	Refinable bool
}

// Reasons why a walk cannot go on.
var (
	ErrMemory = errors.New("the stars need more memory than is allowed; " +
		"allow more, or use fewer threads or another method")
	ErrUnbounded = errors.New("a neuron has no finite bounds")
)

// Walk visits the output stars depth first, and returns how many it has visited. A panic on any of
// its goroutines is raised again on the caller's.
func (job *Job) Walk(ctx context.Context) (stars int64, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t := &team{Job: job, ctx: ctx, stop: stop, idle: make(chan *walker, max(job.Threads, 1))}
	if t.levels, err = job.byNode(job.Graph); err != nil {
		return 0, err
	}
	r, err := job.specialise(ctx)
	if r == nil || err != nil {
		return 0, err
	}
	t.input = job.inputOf(r)
	for range cap(t.idle) {
		t.idle <- &walker{team: t, forms: forms{r: r}}
	}
	first := <-t.idle
	if err := first.start(); err != nil {
		return 0, err
	}
	first.run()
	t.running.Wait()
	t.fault.Raise()
	return t.stars.Load(), context.Cause(ctx)
}

// A team is what the walkers share.
type team struct {
	*Job
	levels  [][]int // for each node, if the refinement has any
	input   input
	ctx     context.Context
	stop    context.CancelCauseFunc
	idle    chan *walker
	running sync.WaitGroup
	stars   atomic.Int64
	fault   parallel.Fault
}

// recruit returns an idle walker, or nil.
func (t *team) recruit() *walker {
	select {
	case w := <-t.idle:
		return w
	default:
		return nil
	}
}

// A walker is one goroutine's stack of stars. Each star on the stack is a sibling of an ancestor of the
// ones above it, which write only later layers of the forms, so one set of forms serves them all.
type walker struct {
	*team
	forms
	prober
	stack, spare []*star
	leaf         Leaf
	choice
}

func (w *walker) run() {
	defer w.fault.Catch(func() { w.stop(nil) })
	for len(w.stack) > 0 && w.ctx.Err() == nil {
		s := w.stack[len(w.stack)-1]
		w.stack = w.stack[:len(w.stack)-1]
		if err := w.follow(s); err != nil && err != errEmpty {
			w.stop(err)
		}
		w.spare = append(w.spare, s)
	}
	w.idle <- w
}

// errEmpty ends a star that is proved to hold no point.
var errEmpty = errors.New("the star is empty")

// follow takes s to the output, and leaves the stars that it splits off on the stack.
func (w *walker) follow(s *star) error {
	last := len(w.r.Layers) - 1
	for {
		if err := w.refineLayer(s); err != nil {
			return err
		}
		if err := w.leave(s); err != nil {
			return err
		}
		if w.ctx.Err() != nil { // one wide layer can take long
			return context.Cause(w.ctx)
		}
		s.layer++
		w.multiply(&w.r.Layers[s.layer], &s.box)
		if s.layer == last {
			w.stars.Add(1)
			w.leaf.w, w.leaf.s = w, s
			return w.Visit(&w.leaf)
		}
		if err := w.enter(s); err != nil {
			return err
		}
	}
}

// share hands the oldest star of the stack, which has the most work below it, to an idle walker.
func (w *walker) share() {
	if len(w.stack) == 0 {
		return
	}
	if other := w.recruit(); other != nil {
		s := w.stack[0]
		w.stack = append(w.stack[:0], w.stack[1:]...)
		other.forms.copyFrom(&w.forms, &w.r.Layers[s.layer])
		other.stack = append(other.stack, s)
		w.running.Go(other.run)
	}
}

// push puts a star with stale contents on the stack.
func (w *walker) push() *star {
	s := new(star)
	if n := len(w.spare); n > 0 {
		s, w.spare = w.spare[n-1], w.spare[:min(n-1, 64)] // shared stars could pile up here
	}
	w.stack = append(w.stack, s)
	return s
}

// afford fails if the forms, at the given width, and a stack of stars of the given size are too large.
func (w *walker) afford(variables, rows int) error {
	stored := w.r.Size() + w.r.Free()
	if w.input.variables != nil {
		stored -= w.r.Inputs()
	}
	numbers := int64(variables+8) * int64(stored+2*rows*(len(w.stack)+2))
	if w.Memory > 0 && 8*numbers > w.Memory/int64(cap(w.idle)) {
		return ErrMemory
	}
	return nil
}
