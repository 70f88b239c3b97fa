package inputsplit

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// stride is short: a box inherits its neurons' bounds and its folded net, which makes its descendants cheaper.
const stride = 4

// Style implements [branch.Follower].
func (*Brancher) Style() (splits.Kind, int) { return splits.Input, stride }

// Only implements [branch.Follower].
func (*Brancher) Only(any) int { return splits.AnyCase }

// Next implements [branch.Planner].
func (*Brancher) Next(state any) splits.Split {
	s := state.(*box)
	return splits.Split{Kind: splits.Input, Index: s.region.Origin[s.input].Index, At: s.middle()}
}

// Divide implements [branch.Follower].
func (*Brancher) Divide(t *branch.Tracker, state any, at splits.Split) (low, high any) {
	s := state.(*box)
	switch i := branch.InputOf(s.region, at); {
	case i < 0 && !t.Trust: // the box no longer has that input, and either side will do
		return nil, s
	case i < 0:
		return s.part(s.region.Clone()), s
	case at.At < s.region.Lo[i]:
		return nil, s
	case at.At > s.region.Hi[i]:
		return s, nil
	default:
		return s.part(cutOff(s.region, i, at.At)), s
	}
}

// part returns s on a part of its region. It keeps the count of splits that have gained nothing.
func (s *box) part(r *layered.Region) *box {
	part := *s
	part.region = r
	return &part
}

// Enter implements [branch.Follower].
func (b *Brancher) Enter(ctx context.Context, states []any, out *bab.Harvest) {
	for i, state := range states {
		b.visit(ctx, state.(*box).region, state.(*box), out, i)
	}
}

var _ branch.Planner = (*Brancher)(nil)
