package crown

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/base/progress"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Tightener bounds the neurons of whole regions, layer by layer: all of them by intervals, then
// the unstable ones by back-substitution: in a sweep where it can, and otherwise through copies of their cones.
// The zero value uses one thread.
type Tightener struct {
	Threads int
	// All asks for back-substitution on every free neuron and every output, stable or not.
	// The slopes of a stable ReLU's bounds are still not optimised, since no line depends on them.
	All bool
	// Parallel is that of [Pass].
	Parallel bool
	// Pure keeps intervals out of the bounds of free neurons, as the published domains do.
	Pure bool
	// Refine, if set, is called to narrow layer k further before the next one, and reports false if r is empty.
	Refine func(r *layered.Region, k int) bool

	// Memory is the most bytes for a zonotope, which then bounds the neurons first wherever that is cheaper. Zero
	// keeps to back-substitution.
	Memory int64
	// Shares, unless it is nil, is laid out [slot][input]. A sweep sets in it each input's part in the width of the
	// linear bounds of each unstable neuron.
	Shares []float64

	intervals forward.Intervals
	sweeper   sweeper
	workers   []*coneWorker
}

const (
	partsPerThread = 4 // of a layer whose cones differ in cost
	maxSubcones    = 8 // that are cut out of one cone
)

type coneWorker struct {
	Narrower
	pruner reduce.Pruner
}

// Tighten narrows the bounds of r, with optimised slopes if the schedule has steps, and reports
// false if r is empty. Every layer is enclosed even when ctx ends early.
func (t *Tightener) Tighten(ctx context.Context, r *layered.Region, s Schedule) bool {
	if s.Steps == 0 && t.Sweeps(r) { // unless a net is large, many steps pay for copying its cones
		return t.Sweep(ctx, r, Effort{}) != layered.Empty
	}
	for k := 1; k < len(r.Layers); k++ {
		progress.Report(ctx, "tightening layers", k-1, len(r.Layers)-1)
		if !t.enclose(r, k) {
			return false
		}
		// Over a box intervals are exact on the first layer, and slopes exist only after a free neuron.
		gains := (k > 1 || !r.InputSet().FillsBox()) && (s.Steps == 0 || r.Layers[k].Slot > 0)
		if gains && !t.Layer(ctx, r, k, s) {
			return false
		}
		if t.Refine != nil && !t.Refine(r, k) {
			return false
		}
	}
	return true
}

func (t *Tightener) enclose(r *layered.Region, k int) bool {
	l := &r.Layers[k]
	if !t.Pure || l.Slot == 0 {
		return t.intervals.Enclose(r, k)
	}
	before := layered.Region{Net: r.Net, Lo: slices.Clone(r.Lo), Hi: slices.Clone(r.Hi), Log: r.Log}
	r.Log = nil // only the bounds that stay are logged
	more := t.intervals.Enclose(r, k)
	r.Log = before.Log
	for j := l.Start; j < l.End(); j++ {
		if j < l.Start+l.Free && !r.Still(j) {
			r.Lo[j], r.Hi[j] = before.Lo[j], before.Hi[j]
		} else if r.Log != nil {
			before.Note(j, r.Lo[j], r.Hi[j], certificate.Intervals, nil)
		}
	}
	return more
}

// Layer is the back-substitution of Tighten for one layer, which must have been enclosed.
func (t *Tightener) Layer(ctx context.Context, r *layered.Region, k int, s Schedule) bool {
	l := &r.Layers[k]
	var targets []int
	seen := make([]bool, l.Size)
	for j := range l.Neighbours {
		wanted := r.State(l, j) == layered.Unstable || t.All && (s.Steps == 0 && j < l.Start+l.Free || l == r.Output())
		if wanted && !seen[j-l.Start] {
			targets, seen[j-l.Start] = append(targets, j), true
		}
	}
	for len(t.workers) < max(t.Threads, 1) {
		w := spareWorkers.Get().(*coneWorker)
		w.Exact.Parallel = t.Parallel
		t.workers = append(t.workers, w)
	}
	defer t.dismiss()
	parts := len(t.workers)
	if !l.Dense() {
		parts *= partsPerThread
	}
	groups := partition(targets, parts)
	var empty atomic.Bool
	parallel.For(len(t.workers), len(groups), func(worker, i int) {
		if !t.workers[worker].cone(ctx, r, k, groups[i], s) {
			empty.Store(true)
		}
	})
	return !empty.Load()
}

// dismiss hands the workers' storage on, to the next layer or the next question.
func (t *Tightener) dismiss() {
	for _, w := range t.workers {
		spareWorkers.Put(w)
	}
	t.workers = t.workers[:0]
}

// partition cuts a list into at most the given number of parts, each of whole half chunks.
func partition(list []int, parts int) [][]int {
	const unit = chunk / 2
	size := (len(list) + parts*unit - 1) / (parts * unit) * unit
	return slices.Collect(slices.Chunk(list, max(size, unit)))
}

// cone narrows some neurons of layer k within their cone. Where that shrinks with fewer neurons, it
// cuts cones out of cones, so that finding each costs little more than its own size.
func (w *coneWorker) cone(ctx context.Context, r *layered.Region, k int, targets []int, s Schedule) bool {
	if ctx.Err() != nil {
		return true
	}
	cone := w.pruner.Cone(r, k, targets)
	defer w.pruner.Recycle(cone)
	top, out := len(cone.Layers)-1, cone.Output()
	outputs := make([]int, len(targets))
	for i := range outputs {
		outputs[i] = out.Start + i
	}
	if len(targets) > 2*chunk && !out.Dense() {
		for _, part := range partition(outputs, min(maxSubcones, (len(outputs)+chunk-1)/chunk)) {
			if !w.cone(ctx, cone.Region, top, part, s) {
				return false
			}
		}
	} else if !w.chunks(ctx, cone.Region, outputs, s) {
		return false
	}
	for i, j := range targets {
		if !r.Narrow(j, cone.Lo[out.Start+i], cone.Hi[out.Start+i]) {
			return false
		}
	}
	return true
}

func (w *coneWorker) chunks(ctx context.Context, r *layered.Region, outputs []int, s Schedule) bool {
	top := len(r.Layers) - 1
	w.Exact.Load(r)
	w.Exact.RelaxAll(r)
	optimise := s.Steps > 0 && r.Free() > 0
	if optimise {
		w.rough.Load(r)
		w.rough.RelaxAll(r)
	}
	for neurons := range slices.Chunk(outputs, chunk) {
		var possible bool
		switch {
		case ctx.Err() != nil:
			return true
		case optimise:
			possible = w.optimise(r, top, neurons, s)
		default:
			possible = w.Narrow(r, top, neurons)
		}
		if !possible {
			return false
		}
	}
	return true
}

// NarrowDense tightens the unstable neurons of layer k of a dense region, which Exact must hold,
// relaxed below that layer. It calls seen, if set, after each pass, as described at Narrow.
func (n *Narrower) NarrowDense(r *layered.Region, k int, seen func(neurons []int)) bool {
	n.targets = r.AppendUnstable(n.targets[:0], &r.Layers[k])
	for neurons := range slices.Chunk(n.targets, chunk/2) {
		if !n.Narrow(r, k, neurons) {
			return false
		}
		if seen != nil {
			seen(neurons)
		}
	}
	return true
}

// NarrowLast tightens the last layer of a region that is being folded; see [reduce.Folder].
func (n *Narrower) NarrowLast(r *layered.Region) bool {
	n.Exact.Reload(r.Net)
	n.Exact.Load(r)
	n.Exact.RelaxAll(r)
	ok := n.NarrowDense(r, len(r.Layers)-1, nil)
	n.Exact.Net = nil // the net is still growing
	return ok
}
