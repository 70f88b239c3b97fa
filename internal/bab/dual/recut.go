package dual

import (
	"context"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Cuts cancel the input coefficients of one bound, so they do far less for another case, or many splits further
// down. This file gives a cell cuts of its own where its subtree looks large enough to pay for them.

const (
	cutEntryBytes    = 32 // for each input of a cut
	leastRelaxations = 16 // that must fit in the memory, if a cell is to get one
)

// A relaxation is the goal's region with the cuts that some cells share. All have the same slots but for their cuts.
type relaxation struct {
	region   *layered.Region
	scales   []float32        // see [crown.Pass]
	starting func() []float32 // see [crown.StartingParams]; read-only
	shared   int              // bytes that it holds beside the goal's region

	tabled   sync.Once
	table    *splits.Table // of its hints
	readings sync.Map      // from each *splits.Table that its cells have met to its *reading
}

func newRelaxation(r *layered.Region, scales []float32) *relaxation {
	starting := sync.OnceValue(func() []float32 { return crown.StartingParams(r) })
	return &relaxation{region: r, scales: scales, starting: starting}
}

// withCuts returns the relaxation of r, which differs from the region of x only in its cuts.
func (x *relaxation) withCuts(r *layered.Region) *relaxation {
	own := newRelaxation(r, slices.Concat(x.scales[:len(r.Layers)-2], []float32{1, 0}))
	for _, c := range r.Cuts {
		own.shared += cutEntryBytes * len(c.Inputs)
	}
	return own
}

// scaleOf returns the multiplier of a split of a slot, for a parameter of 1.
func (x *relaxation) scaleOf(slot int32) float32 { return x.scales[x.region.LayerOfSlot(int(slot))] }

// byRelaxation yields the cells of each relaxation. It uses up the list.
func byRelaxation(cells []*cell) iter.Seq[[]*cell] {
	return func(yield func([]*cell) bool) {
		for len(cells) > 0 {
			first := cells[0].relaxation
			same := func(c *cell) bool { return c.relaxation == first }
			some, _ := those(cells, same)
			cells = slices.DeleteFunc(cells, same)
			if !yield(some) {
				return
			}
		}
	}
}

// deservesCuts reports whether a cell is far from the aim of its cuts, and has a subtree that would pay for its own.
// A device needs larger batches than most such subtrees can fill.
func (b *Brancher) deservesCuts(c *cell) bool {
	t := b.goal.Tuned()
	levels := t.CutLevels
	if c.path == nil {
		levels = t.RootCutLevels
	}
	if b.goal.Uncut == nil || b.onDevice || c.sinceCuts < t.CutInterval || !(c.levels() > levels) {
		return false
	}
	return int64(leastRelaxations*cutEntryBytes*b.goal.Uncut.Entries()) <= b.goal.Memory*int64(b.goal.Threads)
}

// levels estimates how many more levels of splits a cell needs. It is too low, since their gains fall.
func (c *cell) levels() float64 {
	sum := 0.0
	for _, pick := range c.candidates {
		sum += float64(pick.Score)
	}
	return -c.bound * float64(len(c.candidates)) / sum
}

// recut gives a cell cuts that are aimed at it, if they raise its bound enough. The cell stays open even so.
func (b *Brancher) recut(ctx context.Context, c *cell) {
	t := b.goal.Tuned()
	c.due, c.sinceCuts = false, -t.CutInterval // so that a failure is not soon repeated
	r, multipliers := b.separate(ctx, b.goal.Uncut, c)
	if r == nil {
		return
	}
	next := *c
	next.relaxation, next.sinceCuts = c.withCuts(r), 0
	params := make([]float32, r.Free())
	copy(params, c.params.Values)
	copy(params[b.goal.Uncut.Free():], multipliers)
	next.params = crown.Params{Values: params}
	cells, lanes := []*cell{&next}, []int{0}
	b.load(cells)
	b.optimise(ctx, cells, t.Follow, math.Inf(1))
	give(cells, b.bounder.Best(lanes))
	b.rule.nominate(b, cells, lanes)
	if len(next.candidates) > 0 && next.bound > c.bound*(1-t.LeastRecutGain) {
		*c = next
	}
}
