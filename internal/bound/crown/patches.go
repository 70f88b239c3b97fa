package crown

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A patchPass is a [Pass] whose coefficients are patches. It bounds neighbouring neurons together, and visits only
// the live neurons of their receptive field. It copies nothing of the net, and is a proof in either precision.
type patchPass[T kernel.Float] struct {
	deviations[T]
	shares  []float64 // see [Tightener]
	workers []patchWorker[T]
	thrift  int // how often memory has run short
}

// A patchWorker bounds one group of neurons after another. Lanes 2i and 2i+1 are z and −z of neuron i.
type patchWorker[T kernel.Float] struct {
	linear.Patcher[T]
	*patchPass[T]
	kernels *kernel.Set[T]
	top     int
	neurons []int
	fields  []field[T] // by layer
	spare   [][]T      // cells

	sum          []T       // by lane
	bounds, best []float64 // by lane, of deviations
	slopes       slopeSearch[T]
	window       window // if the region has a ball
}

// A field is the part of one layer that a group of neurons reads.
type field[T kernel.Float] struct {
	linear.Patch[T]
	offsets, slacks []T           // by row
	free            []freeRow     // the rows that have lines
	slot            int           // how many such rows the later layers have
	tapes           []linear.Tape // by link, while slopes are optimised
}

type freeRow struct{ row, lines int32 }

// work returns the multiply-adds of all passes so far.
func (p *patchPass[T]) work() (work int64) {
	for i := range p.workers {
		work += p.workers[i].Work
	}
	return work
}

// narrow bounds some neurons of layer k from both sides, on so many goroutines, and reports false if the region is
// empty.
func (p *patchPass[T]) narrow(ctx context.Context, k int, neurons []int, s Schedule, threads int) bool {
	p.r.MustBeSealed(k)
	p.relaxBelow(k)
	p.wiring.Sort(neurons)
	for len(p.workers) < threads {
		p.workers = append(p.workers, patchWorker[T]{patchPass: p})
	}
	// Short of memory, a pass takes fewer neurons, then fewer threads, and at last leaves the bounds as they are.
	for ; p.thrift <= mostThrift; p.thrift++ {
		if p.thrift == mostThrift {
			threads = 1
		}
		possible := true
		if memory.Attempt(func() { possible = p.narrowGroups(ctx, k, neurons, s, threads) }) {
			return possible
		}
		for i := range p.workers {
			fresh := patchWorker[T]{patchPass: p}
			fresh.Work = p.workers[i].Work
			p.workers[i] = fresh
		}
	}
	p.thrift = mostThrift
	return true
}

// mostThrift is how often a group of neurons may be halved.
const mostThrift = 3

func (p *patchPass[T]) narrowGroups(ctx context.Context, k int, neurons []int, s Schedule, threads int) bool {
	groups := slices.Collect(slices.Chunk(neurons, chunk>>p.thrift))
	var empty atomic.Bool
	parallel.For(threads, len(groups), func(worker, i int) {
		if ctx.Err() == nil && !empty.Load() && !p.workers[worker].narrowGroup(ctx, k, groups[i], s) {
			empty.Store(true)
		}
	})
	return !empty.Load()
}

func (w *patchWorker[T]) narrowGroup(ctx context.Context, k int, neurons []int, s Schedule) bool {
	r := w.r
	w.start(k, neurons, s.Steps > 0)
	w.backward(true)
	if w.shares != nil && r.Layers[k].Free > 0 {
		w.share()
	}
	if s.Steps > 0 {
		w.optimise(ctx, s)
	}
	w.close(0)
	for i, j := range neurons {
		lo, hi := w.mid[j]+w.best[2*i], w.mid[j]-w.best[2*i+1]
		if r.Log != nil {
			w.note(i, lo, hi)
		}
		if !r.Narrow(j, lo, hi) {
			return false
		}
	}
	return true
}

// start begins on some neurons of layer k.
func (w *patchWorker[T]) start(k int, neurons []int, optimises bool) {
	w.top, w.neurons = k, neurons
	w.kernels, w.Width = kernel.Active[T](), kernel.Width[T](2*len(neurons))
	w.Fit(w.r.Size())
	for len(w.fields) <= k {
		w.fields = append(w.fields, field[T]{})
	}
	for i := range w.fields[:k+1] {
		w.fields[i].Rows = w.fields[i].Rows[:0]
	}
	for _, j := range neurons {
		w.fields[k].Rows = append(w.fields[k].Rows, int32(j-w.r.Layers[k].Start))
	}
	w.sum, w.bounds = kernel.Zeros(w.sum, w.Width), kernel.Resize(w.bounds, w.Width)
	w.best = kernel.Resize(w.best, w.Width)
	for lane := range w.best {
		w.best[lane] = math.Inf(-1)
	}
	w.slopes.reset(optimises)
}

// backward makes one pass, and leaves the coefficients of the inputs in their field. The first finds the fields.
func (w *patchWorker[T]) backward(first bool) {
	for lane := range w.bounds {
		w.bounds[lane] = -w.r.Underflow - w.tiny
	}
	seeds := w.open(w.top).Cells
	for i := range w.neurons {
		seeds[i*w.Width+2*i], seeds[i*w.Width+2*i+1] = 1, -1
	}
	for k := w.top; k >= 0; k-- {
		own := &w.fields[k]
		if len(own.Rows) == 0 {
			w.close(k)
			continue
		}
		if first {
			w.describe(k)
		}
		if k == 0 && w.r.Shape != nil {
			if first {
				w.look()
			}
			w.collectInBall()
			break
		}
		w.collect(own)
		w.substitute(k, first)
		if k > 0 {
			w.close(k)
		}
	}
	if w.slopes.on && w.r.Log != nil {
		w.keepChoices(first)
	}
	for lane, bound := range w.bounds {
		if bound > w.best[lane] && bound <= math.MaxFloat64 {
			w.best[lane] = bound
		}
	}
}

// substitute adds to the coefficients of earlier layers what those of layer k's z imply.
func (w *patchWorker[T]) substitute(k int, first bool) {
	own, links := &w.fields[k], w.wiring.Links[k]
	for w.slopes.on && len(own.tapes) < len(links) {
		own.tapes = append(own.tapes, linear.Tape{})
	}
	for i, link := range links {
		source := w.open(w.wiring.Sources[k][i])
		switch {
		case !first:
			w.Replay(&own.tapes[i], link, source.Cells, own.Cells, true)
		case w.slopes.on:
			w.Backward(&source.Patch, link, &own.Patch, w.wanted, &own.tapes[i])
		default:
			w.Backward(&source.Patch, link, &own.Patch, w.wanted, nil)
		}
	}
}

// open returns the field of layer k. If that has no cells it gets zeros, in the storage that was used last, which
// is still in the cache.
func (w *patchWorker[T]) open(k int) *field[T] {
	own := &w.fields[k]
	if own.Cells != nil {
		return own
	}
	if last := len(w.spare) - 1; last >= 0 {
		own.Cells, w.spare = w.spare[last], w.spare[:last]
	}
	own.Cells = kernel.Zeros(own.Cells, len(own.Rows)*w.Width)
	return own
}

// close is done with the cells of layer k.
func (w *patchWorker[T]) close(k int) {
	own := &w.fields[k]
	if own.Cells != nil {
		w.spare = append(w.spare, own.Cells)
	}
	own.Cells = nil
}

// describe looks up the rows of layer k, and drops those that go no further.
func (w *patchWorker[T]) describe(k int) {
	own, start := &w.fields[k], w.r.Layers[k].Start
	own.offsets, own.slacks = kernel.Resize(own.offsets, len(own.Rows)), kernel.Resize(own.slacks, len(own.Rows))
	own.free, own.slot = own.free[:0], w.slopes.slots
	if k == w.top {
		relative := w.relative(k)
		for i, j := range w.neurons {
			own.offsets[i], own.slacks[i] = 0, w.slack(j, 0, relative)
		}
		return
	}
	offsets, slacks := w.offsets[start:], w.slacks[start:]
	for i, row := range own.Rows {
		own.offsets[i], own.slacks[i] = offsets[row], slacks[row]
		if role := w.roles[start+int(row)]; role >= 0 {
			own.free = append(own.free, freeRow{int32(i), role})
		} else if role == ranges && k > 0 {
			own.Rows[i] = linear.Dropped
		}
	}
	w.slopes.grow(len(own.free), w.Width)
}

// collect turns the coefficients of what a field passes on into those of its z. It adds to the bounds the
// intercepts, the offsets and the slack.
func (w *patchWorker[T]) collect(own *field[T]) {
	width, next := w.Width, 0
	for first := 0; first < len(own.Rows); first += summedRows {
		end := min(first+summedRows, len(own.Rows))
		for ; next < len(own.free) && int(own.free[next].row) < end; next++ {
			f := own.free[next]
			a := own.Cells[int(f.row)*width:][:width]
			if s, at := &w.slopes, (own.slot+next)*width; s.on {
				w.kernels.PencilsBack(a, s.saved[at:], s.params[at:], w.sum, w.pencils[f.lines*kernel.PencilSize:], width)
			} else {
				w.kernels.LinesBack(a, w.sum, w.lines[f.lines*kernel.LineSize:], width)
			}
		}
		w.kernels.Collect(own.Cells[first*width:end*width], w.sum, own.offsets[first:], own.slacks[first:], width)
		for lane, sum := range w.sum {
			w.bounds[lane] += float64(sum)
		}
		clear(w.sum)
	}
}

// share notes the inputs' parts in the bounds of the last pass.
func (w *patchWorker[T]) share() {
	r, inputs := w.r, &w.fields[0]
	l := &r.Layers[w.top]
	for at, j := range w.neurons {
		shares := w.shares[(l.Slot+j-l.Start)*r.Inputs():]
		for row, i := range inputs.Rows {
			both := inputs.Cells[row*w.Width+2*at:]
			shares[i] = (math.Abs(float64(both[0])) + math.Abs(float64(both[1]))) * (r.Hi[i] - r.Lo[i])
		}
	}
}
