package solve

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// A guide says where a search's trees start. A [fresh] one starts each from nothing, a [recall] follows an
// earlier search and notes this one, and a [slice] is a recall that stops when its time is up.
type guide interface {
	// lead returns the earlier search's counterexample. Its X is nil if there is none.
	lead() attack.Point
	// willRefine reports whether catchUp refines the neurons' bounds, so that optimising them first is a waste.
	willRefine() bool
	// catchUp takes the relaxation to the stage at which the earlier search had it.
	catchUp(ctx context.Context, st *stages) Outcome
	// plant readies a tree to grow, given the branchers, order and budget that the search would use.
	plant(s *search, t tree) *tree
	// drop notes that the last tree gives way to a stronger relaxation.
	drop()
	// memo returns what writes and reads the hints of the search's trees, or nil.
	memo(s *search) *dual.Memo

	// follows returns what the earlier search split: [splits.Input], [splits.Phase] or, for nothing, [splits.Open].
	follows() splits.Kind
	// strengthened reports whether the earlier search strengthened its relaxation, as only β-CROWN does.
	strengthened() bool
	// rival returns the guide for another member of a portfolio, which follows nothing, or nil if there may be none.
	rival() guide
	// favour notes that this guide's trees, and not its rivals', are the ones to keep.
	favour()
}

// fresh is the guide that knows nothing and notes nothing.
type fresh struct{}

func (fresh) lead() attack.Point                       { return attack.Point{} }
func (fresh) willRefine() bool                         { return false }
func (fresh) catchUp(context.Context, *stages) Outcome { return Open }
func (fresh) drop()                                    {}
func (fresh) memo(*search) *dual.Memo                  { return nil }
func (fresh) follows() splits.Kind                     { return splits.Open }
func (fresh) strengthened() bool                       { return false }
func (fresh) rival() guide                             { return fresh{} }
func (fresh) favour()                                  {}

func (fresh) plant(s *search, t tree) *tree {
	t.Tree = bab.New(t.order, t.branchers, max(memory.Share(s.Memory/treeMemory), s.Memory/leastTreeMemory))
	t.grow = t.Run
	return &t
}
