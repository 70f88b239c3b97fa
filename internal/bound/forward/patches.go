package forward

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// Patches is a zonotope for large sparse nets, such as convolutional ones. It keeps the symbols in tiles of
// neighbours, and stores each tile only on the live neurons that it reaches. So it costs about as much as running
// the net on a window for each moving input and each unstable neuron, and it bounds every neuron at once.
//
// Call Reset before any layer is enclosed. Then for each layer in turn, once it is enclosed, call Narrow and Pass.
// Its bounds may be tightened between the two. The zero value is ready.
type Patches struct {
	// Shares is that of crown.Tightener.
	Shares []float64

	r       *layered.Region
	wiring  *layered.Wiring
	workers []patchWorker
	pool    cellPool

	// slack and radii are the net's before sealing, which allows for a backward pass through the whole net. Carried
	// forward, that would soon swamp the forms.
	slack, radii []float64

	tiles   []*tile
	symbols int
	moving  []int        // the inputs of the first symbols
	next    int          // the layer to narrow
	wanted  []bool       // the neurons whose forms are computed
	passed  linear.Balls // of each form that is passed on: its constant, its Err, and its Size plus Err

	// These are of the current layer.
	rounding   Rounding
	sums       linear.Balls
	spreads    []float64 // the most that the symbols can add to each form
	slopes     []float64
	multiplier linear.Multiplier

	firstShare float64 // the errors' share of the spreads, in the layer after they were last given symbols
	firstLayer int
}

// A tile is the weights of some symbols, in a patch for each layer that is still to be read.
type tile struct {
	width   int
	patches []linear.Patch[float64] // by layer
	slabs   []*slab                 // of those
}

// release empties the patch of layer k.
func (t *tile) release(k int, pool *cellPool) {
	if t.slabs[k] != nil {
		pool.put(t.slabs[k])
	}
	t.patches[k], t.slabs[k] = linear.Patch[float64]{}, nil
}

type patchWorker struct {
	linear.Patcher[float64]
	spreads []float64
	sources []*linear.Patch[float64]
}

// tileLanes is the most symbols in a tile. Fewer would have smaller windows, but not pay for finding them.
const tileLanes = 64

// Reset starts on r, and does no work yet. It will use so many goroutines, and keep the symbols' weights within so
// many bytes.
func (z *Patches) Reset(r *layered.Region, w *layered.Wiring, threads int, bytes int64) {
	z.drop()
	z.r, z.wiring = r, w
	z.pool.limit, z.multiplier.Threads = bytes/8, threads
	z.workers = slices.Grow(z.workers[:0], threads)[:threads]
	z.slack = memory.Append(z.slack[:0], r.Slack...)
	z.radii = z.radii[:0]
	for _, l := range r.Layers {
		radius := l.Radius
		if l.Sealed() {
			radius = 0
		}
		z.radii = append(z.radii, radius)
	}
}

// Symbols returns their number so far.
func (z *Patches) Symbols() int { return z.symbols }

// Work returns the multiply-adds of all passes so far.
func (z *Patches) Work() (work int64) {
	for i := range z.workers {
		work += z.workers[i].Work
	}
	return work
}

// Release ends the pass, and gives up its memory.
func (z *Patches) Release() { *z = Patches{workers: z.workers} }

// drop forgets the forms, and keeps their storage.
func (z *Patches) drop() {
	for _, t := range z.tiles {
		for k := range t.patches {
			t.release(k, &z.pool)
		}
	}
	z.tiles, z.symbols = nil, 0
	z.next, z.firstShare = 0, 0
}

// Narrow bounds layer k, after passing on any earlier layers that it has not seen. The outcome is Stopped if
// ctx ends or the memory runs out, and then nothing but Reset may follow.
func (z *Patches) Narrow(ctx context.Context, k int) layered.Outcome {
	if z.next == 0 {
		z.start()
	}
	for z.next < k {
		if outcome := z.narrowNext(ctx); outcome != layered.Open {
			return outcome
		}
		z.Pass()
	}
	return z.narrowNext(ctx)
}

// start gives each moving input a symbol.
func (z *Patches) start() {
	r := z.r
	z.wanted = memory.Append(z.wanted[:0], z.wiring.Needed...)
	z.passed = zeroBalls(z.passed, r.Size())
	var moving []int
	for j := range r.Inputs() {
		centre, radius := roundoff.Ball(r.Lo[j], r.Hi[j])
		z.passed.Centre[j] = centre
		z.record(j, Fit{radius, math.Abs(centre)})
		if z.wanted[j] && !layered.Pinned(r.Lo[j], r.Hi[j]) {
			moving = append(moving, j)
		}
	}
	z.addSymbols(0, moving)
	z.moving = moving
	z.next = 1
}

func zeroBalls(b linear.Balls, n int) linear.Balls {
	b.Centre, b.Radius = kernel.Zeros(b.Centre, n), kernel.Zeros(b.Radius, n)
	b.Size = kernel.Zeros(b.Size, n)
	return b
}

// record notes the fit of the form that neuron j passes on.
func (z *Patches) record(j int, fit Fit) {
	z.passed.Radius[j], z.passed.Size[j] = fit.Err, fit.Size+fit.Err
}

// addSymbols turns the errors of some neurons of layer k into symbols.
func (z *Patches) addSymbols(k int, neurons []int) {
	z.wiring.Sort(neurons)
	z.r.NoteLift(k, neurons, z.slopes)
	for some := range slices.Chunk(neurons, tileLanes) {
		t := &tile{width: kernel.Width[float64](len(some))}
		t.patches, t.slabs = make([]linear.Patch[float64], len(z.r.Layers)), make([]*slab, len(z.r.Layers))
		own := &t.patches[k]
		own.Cells, t.slabs[k] = z.pool.get(len(some)*t.width, true) // the next layer answers for any excess
		clear(own.Cells)
		for lane, j := range some {
			own.Rows = append(own.Rows, int32(j-z.r.Layers[k].Start))
			own.Cells[lane*t.width+lane] = z.passed.Radius[j]
			z.passed.Radius[j] = 0
		}
		z.tiles = append(z.tiles, t)
	}
	z.symbols += len(neurons)
}

// narrowNext computes the form of each z of the next layer, and bounds it.
func (z *Patches) narrowNext(ctx context.Context) layered.Outcome {
	r, l := z.r, &z.r.Layers[z.next]
	for j := l.Start; j < l.Start+l.Free && l.IsReLU(); j++ {
		z.wanted[j] = z.wanted[j] && r.Hi[j] > 0
	}
	if !z.multiply(ctx) {
		z.drop()
		return layered.Stopped
	}
	z.sumConstants(l)
	r.NoteLayer(z.next, certificate.Carry)
	wide := Rounding{Relative: r.Rounding} // a spread is a sum over all symbols
	for i, centre := range z.sums.Centre {
		if j := l.Start + i; z.wanted[j] {
			reach := z.spreads[i] + wide.Margin(Fit{z.sums.Radius[i], math.Abs(centre) + z.spreads[i]})
			if !r.Narrow(j, centre-reach, centre+reach) {
				r.NoteEmpty()
				return layered.Empty
			}
		}
	}
	return layered.Open
}

// sumConstants sets the constant and the error of each form of l, and its Size.
func (z *Patches) sumConstants(l *layered.Layer) {
	const roundings = 8 // beside those of the products
	longest := roundings
	z.sums = zeroBalls(z.sums, l.Size)
	for _, t := range l.Terms {
		z.multiplier.AddBalls(z.sums, t.Matrix, z.passed.From(t.From))
		longest += linear.LongestSum(t.Matrix)
	}
	z.rounding = Rounding{
		Relative:  float64(longest) * roundoff.Unit * (1 + z.r.Rounding),
		Underflow: max(z.r.Underflow, roundoff.Underflow), // the net's covers weights that have underflowed
	}
	leak := z.rounding.Relative + z.radii[z.next]
	for i, bias := range z.r.Bias[l.Start:l.End()] {
		z.sums.Centre[i] += bias
		z.sums.Radius[i] = z.rounding.Sum(z.sums.Radius[i]+leak*z.sums.Size[i], bias, z.slack[l.Start+i])
		z.sums.Size[i] = math.Abs(z.sums.Centre[i]) + z.spreads[i]*(1+z.r.Rounding)
	}
}

// multiply carries each tile into the next layer, and sums the spreads. It reports false if it had to stop.
func (z *Patches) multiply(ctx context.Context) bool {
	k, size := z.next, z.r.Layers[z.next].Size
	for _, link := range z.wiring.Links[k] {
		link.FindReaders()
	}
	workers := z.workers[:max(min(len(z.workers), len(z.tiles)), 1)]
	for i := range workers {
		workers[i].Fit(z.r.Size())
		workers[i].spreads = kernel.Zeros(workers[i].spreads, size)
	}
	var stopped atomic.Bool
	parallel.For(len(workers), len(z.tiles), func(worker, i int) {
		if stopped.Load() || ctx.Err() != nil || !z.carry(&workers[worker], z.tiles[i]) {
			stopped.Store(true)
		}
	})
	z.spreads = workers[0].spreads
	for i := range workers[1:] {
		kernel.Active[float64]().Axpy(z.spreads, workers[1+i].spreads, 1)
	}
	return !stopped.Load()
}

var ones = slices.Repeat([]float64{1}, tileLanes)

// carry is multiply for one tile.
func (z *Patches) carry(w *patchWorker, t *tile) bool {
	k, own := z.next, &t.patches[z.next]
	w.Width, w.sources = t.width, w.sources[:0]
	for _, source := range z.wiring.Sources[k] {
		w.sources = append(w.sources, &t.patches[source])
	}
	room := func(n int) (cells []float64) {
		cells, t.slabs[k] = z.pool.get(n, false)
		return cells
	}
	if !w.Forward(own, z.wiring.Links[k], w.sources, z.wanted, room) {
		return false
	}
	kernels := kernel.Active[float64]()
	for i, row := range own.Rows {
		w.spreads[row] += kernels.DotAbs(own.Cells[i*t.width:][:t.width], ones)
	}
	for _, source := range z.wiring.Sources[k] {
		if z.wiring.LastReader[source] == k {
			t.release(source, &z.pool)
		}
	}
	return true
}

// Pass sends the forms of the layer that was last narrowed through its function.
func (z *Patches) Pass() {
	k, l := z.next, &z.r.Layers[z.next]
	z.slopes = kernel.Resize(z.slopes, l.Size)
	var loose []int
	for i := range l.Size {
		if z.relax(l, i) {
			loose = append(loose, l.Start+i)
		}
	}
	if z.Shares != nil {
		z.share(l)
	}
	if l.Free > 0 {
		parallel.For(len(z.workers), len(z.tiles), func(_, i int) { z.scaleRows(z.tiles[i]) })
	}
	if z.errorsAreDue() {
		loose = loose[:0]
		for j := l.Start; j < l.End(); j++ {
			if z.passed.Radius[j] > negligibleError {
				loose = append(loose, j)
			}
		}
	}
	z.addSymbols(k, loose)
	z.next++
}

// relax finds the line that neuron i of l passes on, and reports whether the gap beside it needs a symbol.
func (z *Patches) relax(l *layered.Layer, i int) (loose bool) {
	r, j := z.r, l.Start+i
	fit := Fit{z.sums.Radius[i], z.sums.Size[i]}
	slope, offset := 1.0, 0.0
	switch isReLU := l.IsReLU(); {
	case !z.wanted[j] || i < l.Free && isReLU && r.Hi[j] <= 0:
		z.slopes[i] = 0
		return false
	case i < l.Free && !(isReLU && r.Lo[j] >= 0):
		slope, offset, fit = z.rounding.Relax(l.Func, r.Lo[j], r.Hi[j], fit)
		loose = z.spreads[i] > 0 && fit.Err > negligibleRoundings*z.rounding.Relative*fit.Size+negligibleError
	}
	z.slopes[i] = slope
	z.passed.Centre[j] = slope*z.sums.Centre[i] + offset
	z.record(j, fit)
	return loose
}

// share notes the inputs' parts in the forms of the unstable neurons of l, where nothing else has.
func (z *Patches) share(l *layered.Layer) {
	for at, input := range z.moving {
		t := z.tiles[at/tileLanes]
		own := &t.patches[z.next]
		for i, row := range own.Rows {
			if slope := z.slopes[row]; slope != 0 && slope != 1 {
				share := &z.Shares[(l.Slot+int(row))*z.r.Inputs()+input]
				*share = cmp.Or(*share, 4*math.Abs(own.Cells[i*t.width+at%tileLanes])) // two sides, of two radii each
			}
		}
	}
}

// scaleRows multiplies the rows of the current layer in a tile by their slopes.
func (z *Patches) scaleRows(t *tile) {
	own := &t.patches[z.next]
	for i, row := range own.Rows {
		switch slope := z.slopes[row]; slope {
		case 1:
		case 0:
			own.Rows[i] = linear.Dropped
		default:
			scale(own.Cells[i*t.width:][:t.width], slope)
		}
	}
}

// Errors pass through the magnitudes of the weights, with no cancelling, so their share of the spreads grows
// several times over with each layer. As symbols they grow no faster than the others, but a layer of those costs
// as much as the inputs do, or more. So they get symbols as late as is harmless, and only if they would do harm.
const (
	harmlessShare = 0.02
	harmfulShare  = 0.25
)

// errorsAreDue reports whether the errors of the current layer should become symbols. In a residual net
// that is of use only where no other layer carries errors past it.
func (z *Patches) errorsAreDue() bool {
	k := z.next
	var errs, spreads float64
	for i, slope := range z.slopes {
		if slope != 0 {
			errs, spreads = errs+z.sums.Radius[i], spreads+z.spreads[i]
		}
	}
	share := errs / spreads
	if z.firstShare == 0 {
		z.firstShare, z.firstLayer = share, k
	}
	if k == z.firstLayer || !z.wiring.Narrows(k) {
		return false
	}
	growth := math.Pow(share/z.firstShare, 1/float64(k-z.firstLayer))
	shareAt := func(later int) float64 { return share * math.Pow(growth, float64(later-k)) }
	last, next := len(z.r.Layers)-1, k+1
	for next < last && !z.wiring.Narrows(next) {
		next++
	}
	if !(shareAt(next) > harmlessShare && shareAt(last) > harmfulShare) {
		return false
	}
	z.firstShare = 0
	return true
}
