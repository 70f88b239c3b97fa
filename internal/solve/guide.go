package solve

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab"
)

// A guide gives a job its trees. A [fresh] one starts each from nothing, a [recall] follows an earlier
// search and notes this one, and a [slice] is a recall that stops when its time is up.
type guide interface {
	// lead returns the earlier search's counterexample. Its X is nil if there is none.
	lead() attack.Point
	// refines reports whether catchUp will refine the neurons' bounds, so that optimising them first is a waste.
	refines() bool
	// catchUp takes the relaxation to where the earlier search had it, and reports whether anything is left to search.
	catchUp(ctx context.Context, j *job, plan *escalation) bool
	// plant returns a new tree, given the crew, order and budget that the job would use.
	plant(j *job, c crew, order bab.Order, budget float64) planting
	// drop notes that the last tree gives way to a stronger relaxation.
	drop()
}

// A planting is a tree, and how it is to grow.
type planting struct {
	tree      *bab.Tree
	technique technique
	budget    float64                                            // of nodes
	advance   func(ctx context.Context, nodes int64) bab.Outcome // runs the tree for about so many more
}

// fresh is the guide that knows nothing and notes nothing.
type fresh struct{}

func (fresh) lead() attack.Point                              { return attack.Point{} }
func (fresh) refines() bool                                   { return false }
func (fresh) catchUp(context.Context, *job, *escalation) bool { return true }
func (fresh) drop()                                           {}

func (fresh) plant(j *job, c crew, order bab.Order, budget float64) planting {
	tree := bab.New(order, c.workers, j.Memory/4)
	return planting{tree, c.technique, budget, tree.Run}
}
