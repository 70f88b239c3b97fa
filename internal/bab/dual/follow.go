package dual

import (
	"context"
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
	params := make([]float32, b.goal.Region.Free())
	copy(params, off.params.Values)
	params[slot] = 0
	if cut := b.cutOn(slot); cut > 0 {
		params[cut] = 0
	}
	off.params = crown.Params{Values: params}
	on := off
	off.path, on.path = off.path.Then(split, false), on.path.Then(split, true)
	return &off, &on
}

// Enter implements [branch.Follower].
func (b *Brancher) Enter(ctx context.Context, states []any, out *bab.Harvest) {
	all := make([]*cell, len(states))
	for i, state := range states {
		all[i] = state.(*cell)
		all[i].parent = i
	}
	for cells := range slices.Chunk(all, max(b.place(), hostLanes)) {
		out.Bounded += len(cells)
		b.harvest(ctx, b.bound(ctx, cells, b.goal.Tuned().Follow, 0), out)
	}
}

// Report implements [branch.Reporter].
func (b *Brancher) Report(t *branch.Tracker, p int, parent *bab.Node, children []*bab.Node) {
	on := b.made[2*p+1]
	t.Divide(branch.PlaceOf(parent), t.Name(on.path.Slot))
	for _, n := range children {
		n.Place = branch.PlaceOf(parent).Side(n.State == any(on))
	}
}

var _ branch.Reporter = (*Brancher)(nil)
