package branch

import (
	"context"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// ProgramLimit returns how many variables the linear program of n may have. The forms that lead to
// it, and its tableau, then take at most 512 MiB each.
func ProgramLimit(n *layered.Net) int { return max(min(1<<26/n.Size(), 1<<12+n.Inputs()/4), 1) }

// Leaves settles, by linear programming, the nodes of [Dual] in which every ReLU is fixed. Ascent
// only approaches the optimum there, and finds no vertex to replay. It is safe for concurrent use.
type Leaves struct {
	goal    *Goal
	once    sync.Once
	folded  *layered.Region // nil if too large
	empty   bool
	origins []graph.Neuron // of the slots of the goal's region
}

// NewLeaves does no work until the first leaf.
func NewLeaves(g *Goal) *Leaves { return &Leaves{goal: g} }

// settle reports whether a leaf is empty, using the calling worker's program.
func (l *Leaves) settle(ctx context.Context, program *triangles, c int, phases *split) bool {
	l.once.Do(func() {
		r := l.goal.Region
		folder := layered.Folder{Limit: ProgramLimit(r.Net)}
		l.folded, l.empty = folder.Fold(ctx, r.Clone())
		l.origins = slotOrigins(r.Net)
	})
	if l.folded == nil {
		return l.empty
	}
	if program.region == nil {
		program.build(l.folded, l.goal.Cases)
	}
	// Folding numbers the slots afresh. Should a split be lost, that only enlarges the leaf.
	var moved *split
	for s := range phases.all {
		if slot := slices.Index(program.origins, l.origins[s.slot]); slot >= 0 {
			moved = &split{moved, int32(slot), s.on}
		}
	}
	if !program.settle(ctx, l.goal.Referee, c, moved) {
		return false
	}
	noteClosed(l.goal.Region, c, phases, program.fact)
	return true
}
