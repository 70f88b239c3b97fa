package branch

import (
	"context"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// This file makes each brancher a follower. Where one cannot make a split, both sides get the whole state.

// A box inherits its neurons' bounds and its folded net, which makes its descendants cheaper.
func (*Inputs) style() (splits.Kind, int) { return splits.Input, 4 }
func (*Inputs) only(any) int              { return splits.AnyCase }

func (*Inputs) next(state any) splits.Split {
	s := state.(*box)
	return splits.Split{Kind: splits.Input, Index: s.region.Origin[s.input].Index, At: s.middle()}
}

// inputOf returns the input of r that a split is on, or −1.
func inputOf(r *layered.Region, s splits.Split) int {
	return slices.Index(r.Origin[:r.Inputs()], graph.Neuron{Index: s.Index})
}

func (*Inputs) divide(_ *Trail, state any, at splits.Split) (low, high any) {
	s := state.(*box)
	switch i := inputOf(s.region, at); {
	case i < 0:
		return &box{region: s.region.Clone(), cases: s.cases}, s
	case at.At < s.region.Lo[i]:
		return nil, s
	case at.At > s.region.Hi[i]:
		return s, nil
	default:
		return &box{region: cutOff(s.region, i, at.At), cases: s.cases}, s
	}
}

func (b *Inputs) enter(ctx context.Context, states []any, out *bab.Harvest) {
	for i, state := range states {
		b.visit(ctx, state.(*box).region, state.(*box), out, i)
	}
}

// sides returns s followed by each phase of a slot, unless s has fixed it already.
func (s *split) sides(slot int32) (off, on *split) {
	for earlier := range s.all {
		if earlier.slot == slot {
			return s, s
		}
	}
	return &split{s, slot, false}, &split{s, slot, true}
}

// A program needs nothing from its ancestors. The stride only keeps batches short.
func (*Simplex) style() (splits.Kind, int) { return splits.Phase, 6 }
func (*Simplex) only(any) int              { return splits.AnyCase }

func (*Simplex) report(t *Trail, _ int, parent *bab.Node, children []*bab.Node) {
	t.divide(placeOf(parent), t.names[parent.State.(*vertex).slot])
	for _, n := range children {
		n.Place = placeOf(parent).Side(n.State.(*vertex).phases.on)
	}
}

func (*Simplex) divide(t *Trail, state any, at splits.Split) (low, high any) {
	v := state.(*vertex)
	off, on := v.phases.sides(t.slots[at])
	return &vertex{phases: off, cases: v.cases}, &vertex{phases: on, cases: v.cases}
}

func (b *Simplex) enter(ctx context.Context, states []any, out *bab.Harvest) {
	for i, state := range states {
		if v := state.(*vertex); ctx.Err() == nil {
			b.visit(ctx, v.phases, v.cases, out, i)
		}
	}
}

// A cell inherits its parameters, and needs more steps the further it is from where they were tuned.
func (*Dual) style() (splits.Kind, int) { return splits.Phase, 6 }
func (*Dual) only(state any) int        { return state.(*cell).index }

func (b *Dual) divide(t *Trail, state any, at splits.Split) (low, high any) {
	off, slot := *state.(*cell), t.slots[at]
	params := make([]float32, b.goal.Region.Free())
	copy(params, off.params.Values)
	params[slot] = 0
	if cut := b.cutOn(slot); cut > 0 {
		params[cut] = 0
	}
	off.params = crown.Params{Values: params}
	on := off
	off.phases, on.phases = off.phases.sides(slot)
	return &off, &on
}

// followSchedule is for cells that are several splits from their parameters.
var followSchedule = crown.Schedule{Steps: 16, Rate: 0.25, Decay: 0.88}

func (b *Dual) enter(ctx context.Context, states []any, out *bab.Harvest) {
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

func (b *Dual) report(t *Trail, p int, parent *bab.Node, children []*bab.Node) {
	var name splits.Split
	on := b.made[2*p+1]
	if on.phases != parent.State.(*cell).phases {
		name = t.names[on.phases.slot]
	}
	t.divide(placeOf(parent), name)
	for _, n := range children {
		n.Place = placeOf(parent).Side(n.State == any(on))
	}
}

// A cube is bounded only by its dive.
func (*Learner) style() (splits.Kind, int) { return splits.Phase, splits.MaxDepth }
func (b *Learner) only(state any) int      { return state.(cube)[0].variable() - b.goal.Region.Free() }

func (*Learner) divide(t *Trail, state any, at splits.Split) (low, high any) {
	c, off := slices.Clip(state.(cube)), newLiteral(int(t.slots[at]), false)
	if slices.Contains(c, off) || slices.Contains(c, off^1) {
		return c, c
	}
	return append(c, off), append(c, off^1)
}

func (*Learner) enter(_ context.Context, states []any, out *bab.Harvest) {
	for i, state := range states {
		out.Keep(i, &bab.Node{State: state, Bytes: state.(cube).bytes(), Bound: -infinity})
	}
}

// report relies on each child being the parent followed by a part of one trail, with perhaps its last
// phase reversed. The other side of every phase on the way is a child too, or was refuted.
func (b *Learner) report(t *Trail, _ int, parent *bab.Node, children []*bab.Node) {
	placeOf(parent).Close()
	for _, n := range children {
		place := placeOf(parent)
		for _, l := range n.State.(cube)[len(parent.State.(cube)):] {
			if l.variable() >= b.goal.Region.Free() {
				continue
			}
			if place.IsLeaf() {
				t.divide(place, t.names[l.variable()])
			}
			place = place.Side(l.value())
		}
		n.Place = place
	}
}
