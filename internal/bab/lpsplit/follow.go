package lpsplit

import (
	"context"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
)

// simplexStride only keeps batches short, since a program needs nothing from its ancestors.
const simplexStride = 6

// Style implements [branch.Follower].
func (*Simplex) Style() (splits.Kind, int) { return splits.Phase, simplexStride }

// Only implements [branch.Follower].
func (*Simplex) Only(any) int { return splits.AnyCase }

// Report implements [branch.Reporter].
func (*Simplex) Report(t *branch.Tracker, _ int, parent *bab.Node, children []*bab.Node) {
	t.Divide(branch.PlaceOf(parent), t.Name(parent.State.(*vertex).slot))
	for _, n := range children {
		n.Place = branch.PlaceOf(parent).Side(n.State.(*vertex).phases.Above)
	}
}

// Divide implements [branch.Follower].
func (*Simplex) Divide(t *branch.Tracker, state any, at splits.Split) (low, high any) {
	v := state.(*vertex)
	split := branch.Phase(t.Slot(at))
	if above, made := v.phases.Side(split); made {
		return branch.OneSide(state, above)
	}
	side := func(above bool) *vertex { return &vertex{phases: v.phases.Then(split, above), cases: v.cases} }
	return side(false), side(true)
}

// Enter implements [branch.Follower].
func (b *Simplex) Enter(ctx context.Context, states []any, out *bab.Harvest) {
	for i, state := range states {
		if v := state.(*vertex); ctx.Err() == nil {
			b.visit(ctx, v.phases, v.cases, out, i)
		}
	}
}

// Style implements [branch.Follower].
// A cube is bounded only by its dive.
func (*Learner) Style() (splits.Kind, int) { return splits.Phase, splits.MaxDepth }

// Only implements [branch.Follower].
func (b *Learner) Only(state any) int { return state.(cube)[0].variable() - b.goal.Region.Free() }

// Divide implements [branch.Follower].
func (*Learner) Divide(t *branch.Tracker, state any, at splits.Split) (low, high any) {
	c, off := slices.Clip(state.(cube)), newLiteral(int(t.Slot(at)), false)
	if slices.Contains(c, off) || slices.Contains(c, off^1) {
		return branch.OneSide(state, slices.Contains(c, off^1))
	}
	return append(c, off), append(c, off^1)
}

// Enter implements [branch.Follower].
func (*Learner) Enter(_ context.Context, states []any, out *bab.Harvest) {
	for i, state := range states {
		out.Keep(i, &bab.Node{State: state, Bytes: state.(cube).bytes(), Bound: -infinity})
	}
}

// Report implements [branch.Reporter].
// It relies on each child being the parent followed by a part of one trail, with perhaps its last
// phase reversed. The other side of every phase on the way is a child too, or was refuted.
func (b *Learner) Report(t *branch.Tracker, _ int, parent *bab.Node, children []*bab.Node) {
	branch.PlaceOf(parent).Close()
	for _, n := range children {
		place := branch.PlaceOf(parent)
		for _, l := range n.State.(cube)[len(parent.State.(cube)):] {
			if l.variable() >= b.goal.Region.Free() {
				continue
			}
			if place.IsLeaf() {
				t.Divide(place, t.Name(int32(l.variable())))
			}
			place = place.Side(l.value())
		}
		n.Place = place
	}
}

var _, _ branch.Reporter = (*Simplex)(nil), (*Learner)(nil)
