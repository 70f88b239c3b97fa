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
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Leaves settles, by linear programming, the nodes of [Brancher] in which nothing is left to split. β-CROWN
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
func (l *Leaves) settle(ctx context.Context, program *lpsplit.Program, c int, path *branch.Path) bool {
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
		program.Build(l.folded, l.goal.Cases)
	}
	// Folding numbers the slots afresh. A split that is lost, or is of a smooth neuron, only enlarges the leaf.
	var moved *branch.Path
	for s := range path.All {
		layer, _ := branch.Neuron(l.goal.Region.Net, s.Slot)
		_, piecewise := layer.Func.(relax.Piecewise)
		slot := slices.Index(l.foldedOrigins, l.origins[s.Slot])
		if piecewise && slot >= 0 {
			moved = moved.Then(branch.Split{Slot: int32(slot), Break: s.Break}, s.Above)
		}
	}
	if !program.Settle(ctx, l.goal.Referee, c, moved) {
		return false
	}
	branch.NoteClosed(l.goal.Region, c, path, program.Fact())
	return true
}
