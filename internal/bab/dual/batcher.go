package dual

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
)

// A batcher puts the cells of [Brancher] in the lanes of a bounder, on the CPU or on a device.
type batcher struct {
	goal     *branch.Goal
	host     crown.Host
	device   crown.Device  // nil for none
	onDevice bool          // as place last found
	bounder  crown.Bounder // whichever has the loaded cells

	loaded, proved crown.Batch
}

// hostLanes is how many cells the CPU bounds at once: the width of the kernels' widest tile.
const hostLanes = 64

// place decides where the next batches go. It returns how many cells suit them, or 0 if this thread should rest.
func (b *batcher) place() int {
	lanes, ok := 0, false
	if b.device != nil {
		lanes, ok = b.device.Lanes(b.goal.Region)
	}
	b.onDevice = ok && lanes > 0
	if ok {
		return lanes
	}
	return hostLanes
}

// failed reports whether the work on the loaded cells was lost.
func (b *batcher) failed() bool { return b.onDevice && b.device.Failed() }

// load puts a cell in each lane.
func (b *batcher) load(cells []*cell) {
	b.bounder = &b.host
	if b.onDevice {
		b.bounder = b.device
	}
	b.bounder.Load(b.fill(&b.loaded, cells))
}

// fill makes a batch describe cells, and returns it.
func (b *batcher) fill(batch *crown.Batch, cells []*cell) *crown.Batch {
	batch.Region, batch.Scales = cells[0].region, cells[0].scales
	batch.Mixes = slices.Grow(batch.Mixes[:0], len(cells))[:len(cells)]
	batch.Params = batch.Params[:0]
	batch.Splits = batch.Splits[:0]
	batch.Pieces = batch.Pieces[:0]
	for lane, c := range cells {
		batch.Mixes[lane].Reset(b.goal.Cases[c.index], c.weights)
		batch.Params, batch.Pieces = append(batch.Params, c.params), appendPieces(batch.Pieces, lane, c.pieces)
	}
	for first := 0; first < len(cells); first += walkers {
		batch.Splits = appendSplits(batch.Splits, first, cells[first:min(first+walkers, len(cells))])
	}
	return batch
}

// walkers is how many lists of splits are read in turns, so that their cache misses overlap.
const walkers = 32

// appendSplits lists the splits of a few cells, whose lanes count from first.
func appendSplits(list []crown.Split, first int, cells []*cell) []crown.Split {
	var next [walkers]*branch.Path
	for i, c := range cells {
		next[i] = c.path
	}
	for done := -1; done < len(list); {
		done = len(list)
		for i := range next {
			if s := next[i]; s != nil {
				list, next[i] = append(list, crown.Split{Lane: int32(first + i), Slot: s.Slot, On: s.Above}), s.Before
			}
		}
	}
	return list
}

// keep returns the best parameters of some lanes, which stay on a device unless a certificate may need them.
func (b *batcher) keep(lanes []int) []crown.Params {
	if b.onDevice && b.goal.Region.Log == nil {
		return b.device.Keep(lanes)
	}
	return b.bounder.Best(lanes)
}

// release frees the parameters that the loaded cells started from.
func (b *batcher) release() {
	if b.onDevice {
		b.device.Release()
	}
}

func give(cells []*cell, params []crown.Params) {
	for i, c := range cells {
		c.params = params[i]
	}
}

// A verdict takes a cell's rounding-safe bound, while its lane of the proof can still be noted.
type verdict func(lane int, c *cell, proved float64)

// proveBest bounds loaded cells in float64, with the best parameters of their lanes.
func (b *batcher) proveBest(cells []*cell, lanes []int, take verdict) {
	if len(cells) == 0 {
		return
	}
	if b.onDevice && b.goal.Region.Log != nil {
		give(cells, b.bounder.Best(lanes))
		b.prove(cells, take)
		return
	}
	for lane, proved := range b.bounder.Prove(b.fill(&b.proved, cells), lanes) {
		take(lane, cells[lane], proved)
	}
}

// prove is proveBest for any cells, with their own parameters. A certificate is written from the CPU's pass.
func (b *batcher) prove(cells []*cell, take verdict) {
	prover, size := crown.Bounder(&b.host), hostLanes/2
	if b.onDevice && b.goal.Region.Log == nil {
		lanes, _ := b.device.Lanes(b.goal.Region)
		prover, size = b.device, max(lanes, hostLanes)
	}
	for some := range slices.Chunk(cells, size) {
		for lane, proved := range prover.Prove(b.fill(&b.proved, some), nil) {
			take(lane, some[lane], proved)
		}
	}
}
