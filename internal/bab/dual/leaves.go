package dual

import (
	"context"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Leaves settles, by linear programming, the nodes of [Brancher] in which every ReLU is fixed. Ascent
// only approaches the optimum there, and finds no vertex to replay. It is safe for concurrent use.
type Leaves struct {
	goal          *branch.Goal
	once          sync.Once
	folded        *layered.Folded // nil if too large
	origins       []graph.Neuron  // of the slots of the goal's region
	foldedOrigins []graph.Neuron
}

// NewLeaves does no work until the first leaf.
func NewLeaves(g *branch.Goal) *Leaves { return &Leaves{goal: g} }

// settle reports whether a leaf is empty, using the calling worker's program.
func (l *Leaves) settle(ctx context.Context, program *lpsplit.Program, c int, phases *branch.Path) bool {
	l.once.Do(func() {
		r := l.goal.Region
		folder := reduce.Folder{Limit: lpsplit.ProgramLimit(r.Net)}
		l.folded = folder.Fold(ctx, r)
		l.origins = branch.SlotOrigins(r.Net)
		if l.folded != nil {
			l.foldedOrigins = branch.SlotOrigins(l.folded.Net)
		}
	})
	if l.folded == nil {
		return false
	}
	if !program.Built() {
		program.Build(l.folded.Region, l.goal.Cases)
	}
	// Folding numbers the slots afresh. Should a split be lost, that only enlarges the leaf.
	var moved *branch.Path
	for s := range phases.All {
		if slot := slices.Index(l.foldedOrigins, l.origins[s.Slot]); slot >= 0 {
			moved = moved.Then(branch.Phase(int32(slot)), s.Above)
		}
	}
	if !program.Settle(ctx, l.goal.Referee, c, moved) {
		return false
	}
	branch.NoteClosed(l.goal.Region, c, phases, program.Fact())
	return true
}
