package dual

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Memo lets the searches of one box write the hints of a saved tree, and read them. It is safe for concurrent use.
type Memo struct {
	namer branch.Namer
	room  atomic.Int64 // bytes for further hints

	mu     sync.Mutex
	lemmas map[splits.Side]*splits.Lemma
}

// NewMemo returns a memo that makes hints of about so many bytes at most.
func NewMemo(namer branch.Namer, bytes int64) *Memo {
	m := &Memo{namer: namer, lemmas: map[splits.Side]*splits.Lemma{}}
	m.room.Store(bytes)
	return m
}

// Saves reports whether m, which may be nil, still makes hints.
func (m *Memo) Saves() bool { return m != nil && m.room.Load() > 0 }

// Lemmas returns the best tree so far of each side that has been refined.
func (m *Memo) Lemmas() map[splits.Side]*splits.Lemma {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.lemmas)
}

// hintOverhead is about the bytes of a hint and its leaf, besides the values.
const hintOverhead = 256

// hint returns the parameters of a cell, from its lane of the last proof on the CPU.
func (b *Brancher) hint(lane int, c *cell) *splits.Hint {
	e := &b.host.Exact
	b.values = slices.Grow(b.values[:0], c.region.Free())[:c.region.Free()]
	for slot := range b.values {
		b.values[slot] = float32(e.Params[slot*e.Width+lane])
	}
	for split := range c.phases {
		b.values[split.Slot] *= c.scaleOf(split.Slot)
	}
	h := &splits.Hint{Table: c.tableFor(b.memo), Values: splits.Pack(b.values)}
	if !b.mirrored {
		h.Case = c.index
	}
	if weights := b.proved.Mixes[lane].Weights; len(weights) > 1 {
		b.values = b.values[:0]
		for _, w := range weights {
			b.values = append(b.values, float32(w))
		}
		h.Mix = splits.Pack(b.values)
	}
	b.memo.room.Add(-int64(hintOverhead + cap(h.Values)))
	return h
}

// phases yields the splits of ReLUs on the cell's path.
func (c *cell) phases(yield func(*branch.Path) bool) {
	for split := range c.path.All {
		if l, _ := branch.Neuron(c.region.Net, split.Slot); l.IsReLU() && !yield(split) {
			return
		}
	}
}

// tableFor returns the table of the hints that are made in x.
func (x *relaxation) tableFor(m *Memo) *splits.Table {
	x.tabled.Do(func() {
		r := x.region
		names, slots := m.namer.Slots(r.Net)
		x.table = &splits.Table{ReLUs: names}
		for _, c := range r.Cuts {
			saved := splits.Cut{ReLU: int(slots[m.namer.Of(r.Origin[c.Neuron])]), Slope: c.Slope, Scale: c.Scale}
			for i, input := range c.Inputs {
				saved.Inputs = append(saved.Inputs, r.Origin[input].Index)
				saved.Tilt = append(saved.Tilt, float32(c.Tilt[i]))
			}
			x.table.Cuts = append(x.table.Cuts, saved)
			m.room.Add(-8 * int64(len(c.Inputs)))
		}
	})
	return x.table
}

// A reading is what a table means in some region.
type reading struct {
	once sync.Once
	*relaxation
	slots []int32 // for each of a hint's values; −1 for none
}

// read returns the reading of a table for the cells of x. It has the table's cuts, so far as they still fit.
func (b *Brancher) read(ctx context.Context, x *relaxation, t *splits.Table) *reading {
	entry, known := x.readings.Load(t)
	if !known {
		entry, _ = x.readings.LoadOrStore(t, new(reading))
	}
	g := entry.(*reading)
	g.once.Do(func() {
		g.relaxation = x
		_, slots := b.memo.namer.Slots(x.region.Net)
		g.slots = slices.Repeat([]int32{-1}, len(t.ReLUs)+len(t.Cuts))
		for i, name := range t.ReLUs {
			if slot, free := slots[name]; free {
				g.slots[i] = slot
			}
		}
		if b.goal.Uncut != nil && len(t.Cuts) > 0 {
			b.restoreCuts(ctx, g, t)
		}
	})
	return g
}

// restoreCuts gives a reading the cuts of its table, with intercepts that are proved anew.
func (b *Brancher) restoreCuts(ctx context.Context, g *reading, t *splits.Table) {
	r := b.goal.Uncut
	saved, places := map[int]*splits.Cut{}, map[int]int{}
	for i := range t.Cuts {
		if slot := g.slots[t.Cuts[i].ReLU]; slot >= 0 {
			_, j := branch.Neuron(r.Net, slot)
			saved[j], places[j] = &t.Cuts[i], len(t.ReLUs)+i
		}
	}
	cuts := restore(ctx, b.goal, saved)
	if len(cuts) == 0 {
		return
	}
	g.relaxation = g.withCuts(r.WithCuts(cuts))
	for i, c := range cuts {
		g.slots[places[c.Neuron]] = int32(r.Free() + i)
	}
}

// apply gives a cell the relaxation and the parameters of a hint.
func (b *Brancher) apply(ctx context.Context, c *cell, h *splits.Hint) {
	g := b.read(ctx, c.relaxation, h.Table)
	if g.relaxation != c.relaxation {
		c.relaxation, c.sinceCuts = g.relaxation, 0
	}
	b.values = slices.Grow(b.values[:0], len(g.slots))[:len(g.slots)]
	h.Values.Unpack(b.values)
	params := slices.Clone(g.starting())
	for i, slot := range g.slots {
		if slot >= 0 {
			params[slot] = b.values[i]
		}
	}
	for split := range c.phases {
		if scale := c.scaleOf(split.Slot); scale > 0 {
			params[split.Slot] = min(params[split.Slot]/scale, math.MaxFloat32)
		}
	}
	c.params = crown.Params{Values: params}
	c.weights = unpackMix(h.Mix, len(b.goal.Cases[c.index]))
}

// unpackMix returns weights that sum to about 1, or nil for equal ones.
func unpackMix(p splits.Packed, rows int) (weights []float64) {
	values, sum := make([]float32, rows), 0.0
	p.Unpack(values)
	for _, v := range values {
		sum += float64(v)
	}
	for i := 0; i < rows && sum > 0; i++ {
		weights = append(weights, float64(values[i])/sum)
	}
	return weights
}

// restore returns the saved cuts on some neurons of the goal's uncut region, so far as they can be proved.
func restore(ctx context.Context, g *branch.Goal, saved map[int]*splits.Cut) (cuts []layered.Cut) {
	s := newSeparator(g, g.Uncut)
	targets := func(k int) []int {
		l := &g.Uncut.Layers[k]
		return slices.DeleteFunc(g.Uncut.AppendUnstable(nil, l), func(j int) bool { return saved[j] == nil })
	}
	aim := func(cone *layered.Pruned, neurons []int) *trial {
		t, places := &trial{cone: cone}, map[int32]int32{}
		for i, origin := range cone.Origin[:cone.Inputs()] {
			places[origin.Index] = int32(i)
		}
		for _, j := range neurons {
			t.cuts = append(t.cuts, fitCut(saved[j], j, places, cone.Inputs()))
			t.gains = append(t.gains, 1) // no weight takes from that
		}
		return t
	}
	for _, t := range s.try(ctx, targets, aim) {
		for at, c := range t.cuts {
			if t.gains[at] > 0 {
				cuts = append(cuts, c)
			}
		}
	}
	return cuts
}

// fitCut returns a cut on neuron j that is like a saved one, and meets the conditions of [layered.Cut] whatever the
// file said. places numbers so many inputs of its cone.
func fitCut(saved *splits.Cut, j int, places map[int32]int32, inputs int) layered.Cut {
	c := layered.Cut{
		Neuron: j,
		Slope:  onGrid(min(max(saved.Slope, 0), 1)),
		Scale:  powerOfTwo(min(max(saved.Scale, 1/maxWeight), maxWeight)),
	}
	seen := make([]bool, inputs)
	for at, input := range saved.Inputs {
		tilt := saved.Tilt[at]
		if i, read := places[input]; read && !seen[i] && tilt-tilt == 0 {
			seen[i] = true
			c.Inputs, c.Tilt = append(c.Inputs, i), append(c.Tilt, float64(tilt))
		}
	}
	return c
}
