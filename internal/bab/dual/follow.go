package dual

import (
	"context"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
)

// A cell inherits its parameters, and needs more steps the further it is from where they were tuned.
func (*Brancher) Style() (splits.Kind, int) { return splits.Phase, 6 }

func (*Brancher) Only(state any) int { return state.(*cell).index }

func (b *Brancher) Divide(t *branch.Tracker, state any, at splits.Split) (low, high any) {
	off, slot := *state.(*cell), t.Slot(at)
	params := make([]float32, b.goal.Region.Free())
	copy(params, off.params.Values)
	params[slot] = 0
	if cut := b.cutOn(slot); cut > 0 {
		params[cut] = 0
	}
	off.params = crown.Params{Values: params}
	on := off
	off.phases, on.phases = off.phases.Sides(branch.Phase(slot))
	return &off, &on
}

// followSchedule is for cells that are several splits from their parameters.
var followSchedule = crown.Schedule{Steps: 16, Rate: 0.25, Decay: 0.88}

func (b *Brancher) Enter(ctx context.Context, states []any, out *bab.Harvest) {
	all := make([]*cell, len(states))
	for i, state := range states {
		all[i] = state.(*cell)
		all[i].parent = i
	}
	for cells := range slices.Chunk(all, max(b.place(), hostLanes)) {
		out.Bounded += len(cells)
		b.harvest(ctx, b.bound(ctx, cells, followSchedule, 0), out)
	}
}

func (b *Brancher) Report(t *branch.Tracker, p int, parent *bab.Node, children []*bab.Node) {
	var name splits.Split
	on := b.made[2*p+1]
	if on.phases != parent.State.(*cell).phases {
		name = t.Name(on.phases.Slot)
	}
	t.Divide(branch.PlaceOf(parent), name)
	for _, n := range children {
		n.Place = branch.PlaceOf(parent).Side(n.State == any(on))
	}
}

var _ branch.Reporter = (*Brancher)(nil)
