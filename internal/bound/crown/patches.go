package crown

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A patchPass is a float64 [Pass] with the plain lines, whose coefficients are patches. It bounds neighbouring
// neurons together, and visits only the live neurons of their receptive field. It copies nothing of the net.
type patchPass struct {
	r        *layered.Region
	wiring   *layered.Wiring
	parallel bool      // see [Pass]
	shares   []float64 // see [Tightener]
	workers  []patchWorker

	relaxed int       // layers whose neurons have their roles
	roles   []int32   // by neuron: one of those below, or where its lines start
	wanted  []bool    // by neuron: it does not pass on zero
	lines   []float64 // as the kernels take them
}

// The roles of neurons that have no lines.
const (
	passesZ = -1 - iota
	ranges  // an input or a constant, which is replaced by its range
)

type patchWorker struct {
	linear.Patcher
	patches       []linear.Patch // by layer; with no rows between passes
	spare         [][]float64
	bounds        []float64 // by lane
	centre, reach []float64 // by row of the current patch
}

// reset starts on r, with so many goroutines.
func (p *patchPass) reset(r *layered.Region, w *layered.Wiring, threads int) {
	p.r, p.wiring = r, w
	p.workers = slices.Grow(p.workers[:0], threads)[:threads]
	p.relaxed, p.lines = 0, p.lines[:0]
	p.roles = slices.Grow(p.roles[:0], r.Size())[:r.Size()]
	p.wanted = slices.Grow(p.wanted[:0], r.Size())[:r.Size()]
}

// work returns the multiply-adds of all passes so far.
func (p *patchPass) work() (work int64) {
	for i := range p.workers {
		work += p.workers[i].Work
	}
	return work
}

// relaxBelow gives their roles to the neurons before layer k, from their bounds as they are now.
func (p *patchPass) relaxBelow(k int) {
	r := p.r
	var pencil [kernel.PencilSize]float64
	for ; p.relaxed < k; p.relaxed++ {
		l := &r.Layers[p.relaxed]
		for j := l.Start; j < l.End(); j++ {
			p.wanted[j] = true
			switch state := r.State(l, j); {
			case state == layered.Constant || p.relaxed == 0:
				lo, hi := r.Range(l, j)
				p.roles[j], p.wanted[j] = ranges, lo != 0 || hi != 0
			case state == layered.Linear:
				p.roles[j] = passesZ
			default:
				var line [kernel.LineSize]float64
				relaxNeuron(&line, &pencil, l.Func, r.Lo[j], r.Hi[j], r.Rounding, p.parallel)
				p.roles[j], p.lines = int32(len(p.lines)), append(p.lines, line[:]...)
			}
		}
	}
}

// narrow bounds some neurons of layer k from both sides, and reports false if the region is empty.
func (p *patchPass) narrow(ctx context.Context, k int, neurons []int) bool {
	p.r.MustBeSealed(k)
	p.relaxBelow(k)
	p.wiring.Sort(neurons)
	groups := slices.Collect(slices.Chunk(neurons, chunk))
	var empty atomic.Bool
	parallel.For(len(p.workers), len(groups), func(worker, i int) {
		if ctx.Err() != nil || empty.Load() {
			return
		}
		w := &p.workers[worker]
		w.bound(p, k, groups[i])
		if p.shares != nil && p.r.Layers[k].Free > 0 {
			w.share(p, &p.r.Layers[k], groups[i])
		}
		w.empty(0)
		for at, j := range groups[i] {
			lo, hi := w.bounds[2*at], -w.bounds[2*at+1]
			if p.r.Log != nil {
				p.r.Note(j, lo, hi, certificate.Lines, nil)
			}
			if !p.r.Narrow(j, lo, hi) {
				empty.Store(true)
			}
		}
	})
	return !empty.Load()
}

// bound leaves in lanes 2i and 2i+1 the lower bounds of z and −z for neuron i, and their coefficients in the
// patch of the inputs.
func (w *patchWorker) bound(p *patchPass, top int, neurons []int) {
	w.seed(p.r, top, neurons)
	for k := top; k >= 0; k-- {
		own := &w.patches[k]
		if len(own.Rows) == 0 {
			continue
		}
		w.collect(p, k, k == top)
		for i, link := range p.wiring.Links[k] {
			w.Backward(w.open(p.wiring.Sources[k][i]), link, own, p.wanted)
		}
		if k > 0 {
			w.empty(k)
		}
	}
}

// share notes the inputs' parts in the bounds that the last pass gave to some free neurons of l.
func (w *patchWorker) share(p *patchPass, l *layered.Layer, neurons []int) {
	r, inputs := p.r, &w.patches[0]
	for at, j := range neurons {
		shares := p.shares[(l.Slot+j-l.Start)*r.Inputs():]
		for row, i := range inputs.Rows {
			both := inputs.Cells[row*w.Width+2*at:]
			shares[i] = (math.Abs(both[0]) + math.Abs(both[1])) * (r.Hi[i] - r.Lo[i])
		}
	}
}

// seed makes z and −z of some neurons of a layer the objectives.
func (w *patchWorker) seed(r *layered.Region, k int, neurons []int) {
	w.Fit(r.Size())
	w.Width = kernel.Width[float64](2 * len(neurons))
	for len(w.patches) <= k {
		w.patches = append(w.patches, linear.Patch{})
	}
	w.bounds = kernel.Resize(w.bounds, w.Width)
	for lane := range w.bounds {
		w.bounds[lane] = -r.Underflow
	}
	own := w.open(k)
	own.Cells = kernel.Zeros(own.Cells, len(neurons)*w.Width)
	for i, j := range neurons {
		own.Rows = append(own.Rows, int32(j-r.Layers[k].Start))
		own.Cells[i*w.Width+2*i], own.Cells[i*w.Width+2*i+1] = 1, -1
	}
}

// open returns the patch of layer k, with the storage that was used last if it has none. That is still in the cache.
func (w *patchWorker) open(k int) *linear.Patch {
	own := &w.patches[k]
	if last := len(w.spare) - 1; own.Cells == nil && last >= 0 {
		own.Cells, w.spare = w.spare[last], w.spare[:last]
	}
	return own
}

// empty is done with the patch of layer k.
func (w *patchWorker) empty(k int) {
	own := &w.patches[k]
	if own.Cells != nil {
		w.spare = append(w.spare, own.Cells)
	}
	own.Rows, own.Cells = own.Rows[:0], nil
}

// collect turns the coefficients of what layer k passes on into those of its z, unless they are that already.
// It adds to the bounds the intercepts, the biases, the slack and the ranges of the neurons that go no further.
func (w *patchWorker) collect(p *patchPass, k int, ofZ bool) {
	r, l := p.r, &p.r.Layers[k]
	kernels, own := kernel.Active[float64](), &w.patches[k]
	w.centre, w.reach = kernel.Resize(w.centre, len(own.Rows)), kernel.Resize(w.reach, len(own.Rows))
	for i, row := range own.Rows {
		j := l.Start + int(row)
		w.centre[i], w.reach[i] = r.Bias[j], r.Slack[j]
		switch role := p.roles[j]; {
		case ofZ || role == passesZ:
		case role == ranges:
			w.centre[i], w.reach[i] = roundoff.Ball(r.Range(l, j))
			if k > 0 {
				own.Rows[i] = linear.Dropped
			}
		default:
			kernels.LinesBack(own.Cells[i*w.Width:][:w.Width], w.bounds, p.lines[role:], w.Width)
		}
	}
	kernels.Collect(own.Cells[:len(own.Rows)*w.Width], w.bounds, w.centre, w.reach, w.Width)
}
