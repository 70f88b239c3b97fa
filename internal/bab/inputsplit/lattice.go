package inputsplit

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bab/enumerate"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// fewPoints is how many points of a finite box cost less to run than its subtree is likely to.
const fewPoints = 1 << 13

// refutesPoints narrows a clipped box to its shape. It reports whether that leaves no points, or only a few and
// none that meets an open case.
func (b *Brancher) refutesPoints(ctx context.Context, r *layered.Region, open []outcome) bool {
	if r.Shape == nil {
		return false
	}
	if !r.InputSet().Narrow() {
		return true
	}
	count := b.enumerator.Load(r)
	if count > fewPoints {
		return false
	}
	cases := make([]int, len(open))
	for i, o := range open {
		cases[i] = o.index
	}
	refuted := b.enumerator.Refute(ctx, b.goal, cases, 0, int64(count))
	if refuted {
		enumerate.Note(r)
	}
	return refuted
}

// discreteInput returns the widest input of r that is discrete and can be split, or −1 if there is none. While
// there is one, a box is no leaf: the point that a linear program finds in it may be off the lattice.
func (b *Brancher) discreteInput(r *layered.Region) int {
	set, widest := r.InputSet(), -1
	lattice, ok := set.Shape.(*inputset.Lattice)
	if !ok {
		return widest
	}
	for i := range set.Origin {
		if lattice.Divides(set, i) && (widest < 0 || b.width(r, i) > b.width(r, widest)) {
			widest = i
		}
	}
	return widest
}
