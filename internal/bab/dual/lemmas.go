package dual

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// This file saves the trees of a [Refiner] as lemmas, and proves them again on a network that has changed.

// lemmaTolerance is the share by which a leaf may fall short of its lemma's value without being optimised.
const lemmaTolerance = 0.02

// sideNames returns the names of the lower sides of some neurons of r, and then of their upper sides. It
// returns none if m is nil.
func (m *Memo) sideNames(r *layered.Region, neurons []int) (names []splits.Side) {
	if m == nil {
		return nil
	}
	for _, upper := range []bool{false, true} {
		for _, j := range neurons {
			names = append(names, splits.Side{ReLU: m.namer.Of(r.Origin[j]), Upper: upper})
		}
	}
	return names
}

// keep takes the leaves that proved a bound on a side, unless an earlier tree proved more.
func (m *Memo) keep(name splits.Side, value float64, leaves []*cell) {
	if name.ReLU.Kind != splits.Phase || math.IsInf(value, 0) || len(leaves) == 0 {
		return
	}
	root := &splits.Node{}
	for _, c := range leaves {
		place := root
		for _, split := range slices.Backward(slices.Collect(c.path.All)) {
			if place.IsLeaf() {
				place.Divide(c.hint.ReLUs[split.Slot], splits.Open)
			}
			place = place.Side(split.Above)
		}
		place.Hint = c.hint
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if old := m.lemmas[name]; old == nil || value >= old.Value {
		m.lemmas[name] = &splits.Lemma{Value: value, Root: root}
	}
}

// outdate drops the lemmas of layer l that fall short of proving a phase which r has by other means.
func (m *Memo) outdate(r *layered.Region, l *layered.Layer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for j := l.Start; j < l.Start+l.Free; j++ {
		name := splits.Side{ReLU: m.namer.Of(r.Origin[j]), Upper: r.Hi[j] <= 0}
		if old := m.lemmas[name]; old != nil && old.Value < 0 && r.State(l, j) != layered.Unstable {
			delete(m.lemmas, name)
		}
	}
}

// An unfolding turns the trees of lemmas into cells of a cone.
type unfolding struct {
	slots map[splits.Split]int32 // of the cone
	on    map[splits.Split]bool  // the ReLUs that are known to be
	cells []*cell
}

// phasesOn returns the ReLUs of r that are always on.
func (m *Memo) phasesOn(r *layered.Region) map[splits.Split]bool {
	on := map[splits.Split]bool{}
	for _, j := range r.Slots {
		if r.Lo[j] >= 0 {
			on[m.namer.Of(r.Origin[j])] = true
		}
	}
	return on
}

// unfold adds cells that cover c, each with the hint of its leaf. Of a split that cannot be made it follows one side.
func (u *unfolding) unfold(c cell, n *splits.Node) {
	if n.IsLeaf() {
		c.hint = n.Hint
		u.cells = append(u.cells, &c)
		return
	}
	slot, free := u.slots[n.Split]
	if !free {
		u.unfold(c, n.Side(u.on[n.Split]))
		return
	}
	path, split := c.path, branch.Phase(slot)
	if above, made := path.Side(split); made {
		u.unfold(c, n.Side(above))
		return
	}
	for _, above := range []bool{false, true} {
		c.path = path.Then(split, above)
		u.unfold(c, n.Side(above))
	}
}

// repeat bounds each side by the leaves of its lemma, and returns how many leaves there were. Those that fall short
// stay open, to be split. A side with no lemma gets only a root.
func (w *refineWorker) repeat(
	ctx context.Context, sides []*side, lemmas []*splits.Lemma, on map[splits.Split]bool,
) int {
	_, slots := w.memo.namer.Slots(w.goal.Region.Net)
	u := unfolding{slots: slots, on: on}
	var roots []*cell
	w.place()
	for s, seed := range w.seeds(w.goal.Open, w.scales()) {
		if lemmas[s] == nil {
			roots = append(roots, seed)
			sides[s].enough = math.Inf(-1)
		} else {
			u.unfold(*seed, lemmas[s].Root)
			sides[s].enough = lemmas[s].Value * (1 + lemmaTolerance)
		}
	}
	var short []*cell
	for cells := range slices.Chunk(u.cells, hostLanes) {
		if ctx.Err() != nil {
			break
		}
		for _, c := range cells {
			if c.hint != nil {
				w.apply(ctx, c, c.hint)
			}
			c.hint = nil
		}
		w.prove(cells, func(lane int, c *cell, proved float64) {
			if proved > sides[c.index].enough {
				w.take(sides[c.index], lane, c, proved)
			} else {
				short = append(short, c)
			}
		})
	}
	w.open(ctx, sides, roots, w.goal.Tuned().Root)
	w.open(ctx, sides, short, w.goal.Tuned().Repair)
	return len(u.cells)
}

// open optimises some leaves, and gives their sides those that stay open.
func (w *refineWorker) open(ctx context.Context, sides []*side, leaves []*cell, s crown.Schedule) {
	for cells := range slices.Chunk(leaves, hostLanes) {
		for _, c := range w.bound(ctx, cells, s, math.Inf(-1)) {
			sides[c.index].add(c)
		}
	}
}

// A proven is the bounds of a neuron.
type proven struct {
	neuron int
	lo, hi float64
}

// sliver is the share of its range that a ReLU keeps beyond zero while its phase is postponed.
const sliver = 0x1p-40

// postpone returns bounds for neuron j that leave it unstable, and keeps the proved ones until the last layer. Some
// lemmas of later layers date from when it was unstable, and need its slope or its split.
func (f *Refiner) postpone(r *layered.Region, j int, lo, hi float64) (_, _ float64) {
	if lo < 0 && hi > 0 {
		return lo, hi
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.postponed = append(f.postponed, proven{j, lo, hi})
	width := min(hi, r.Hi[j]) - max(lo, r.Lo[j])
	return min(lo, -sliver*width), max(hi, sliver*width)
}

// settlePostponed gives r the bounds that were kept back, and reports false if it is empty.
func (f *Refiner) settlePostponed(r *layered.Region) bool {
	for _, p := range f.postponed {
		if !narrow(r, p.neuron, p.lo, p.hi) {
			return false
		}
	}
	f.postponed = nil
	return true
}

// lemmasOf returns the lemma of each side, or nil where it has none.
func (f *Refiner) lemmasOf(names []splits.Side) []*splits.Lemma {
	lemmas := make([]*splits.Lemma, len(names))
	for s, name := range names {
		lemmas[s] = f.Lemmas[name]
	}
	return lemmas
}
