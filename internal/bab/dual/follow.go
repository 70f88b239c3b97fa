package dual

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
)

// stride is limited because a cell needs more steps the further it is from where its parameters were tuned.
const stride = 6

// Style implements [branch.Follower].
func (*Brancher) Style() (splits.Kind, int) { return splits.Phase, stride }

// Only implements [branch.Follower].
func (*Brancher) Only(state any) int { return state.(*cell).index }

// Divide implements [branch.Follower].
func (b *Brancher) Divide(t *branch.Tracker, state any, at splits.Split) (low, high any) {
	off, slot := *state.(*cell), t.Slot(at)
	split := branch.Phase(slot)
	if above, made := off.path.Side(split); made {
		return branch.OneSide(state, above)
	}
	params := make([]float32, off.region.Free())
	copy(params, off.params.Values)
	params[slot] = 0
	if cut := b.cutOn(off.region.Net, slot); cut > 0 {
		params[cut] = 0
	}
	off.params = crown.Params{Values: params}
	off.sinceCuts++
	on := off
	off.path, on.path = off.path.Then(split, false), on.path.Then(split, true)
	return &off, &on
}

// Enter implements [branch.Follower].
func (b *Brancher) Enter(ctx context.Context, states []any, out *bab.Harvest) {
	var hinted, others []*cell
	b.closed = nil
	b.place()
	for i, state := range states {
		c := state.(*cell)
		c.parent = i
		switch {
		case c.passing:
			c.passing, c.due = false, false
			out.Keep(i, c.node())
		case c.hint != nil && ctx.Err() == nil:
			b.apply(ctx, c, c.hint)
			c.hint, c.bound = nil, math.SmallestNonzeroFloat64 // hopeful
			hinted = append(hinted, c)
		default:
			others = append(others, c)
		}
	}
	out.Bounded += len(hinted) + len(others)
	for some := range byRelaxation(hinted) {
		b.enter(ctx, b.dropClosed(some), b.goal.Tuned().Repair, out)
	}
	for some := range byRelaxation(others) {
		b.enter(ctx, some, b.goal.Tuned().Follow, out)
	}
}

// enter bounds any number of cells of one relaxation.
func (b *Brancher) enter(ctx context.Context, all []*cell, s crown.Schedule, out *bab.Harvest) {
	for cells := range slices.Chunk(all, max(b.place(), hostLanes)) {
		b.harvest(ctx, b.bound(ctx, cells, s, 0), out)
	}
}

// Advise implements [branch.Hinter].
func (b *Brancher) Advise(state any, place *splits.Node) {
	c := state.(*cell)
	if place.IsLeaf() && b.memo != nil {
		c.hint = place.Hint
	}
	c.passing = !place.IsLeaf()
}

// Hint implements [branch.Hinter].
func (*Brancher) Hint(state any) *splits.Hint { return state.(*cell).hint }

// ClosedRoots implements [branch.Hinter].
func (b *Brancher) ClosedRoots() (hints []*splits.Hint) {
	for _, c := range b.closed {
		hints = append(hints, c.hint)
	}
	return hints
}

// Report implements [branch.Reporter].
func (b *Brancher) Report(t *branch.Tracker, p int, parent *bab.Node, children []*bab.Node) {
	off, on := b.made[p][0], b.made[p][1]
	place := branch.PlaceOf(parent)
	t.Divide(place, t.Name(on.path.Slot))
	place.Low.Hint, place.High.Hint = off.hint, on.hint
	for _, n := range children {
		n.Place = place.Side(n.State == any(on))
	}
}

var (
	_ branch.Reporter = (*Brancher)(nil)
	_ branch.Hinter   = (*Brancher)(nil)
)
