package reduce

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Folder substitutes the linear neurons of a region away. What is left are the variables: the
// moving inputs and the unstable neurons, each an affine form in the variables before it. A pass
// through the result costs the square of their count, whatever the size of the network.
// The zero value is ready, for one goroutine.
type Folder struct {
	// Limit is the most variables to accept; zero means any number.
	Limit int
	// Tighten, if set, is for FoldFresh. It narrows the last layer of the folded region so far, and
	// reports false if that is empty. Fewer neurons then stay unstable.
	Tighten func(partial *layered.Region) bool

	backward backwardFold
	forward  forwardFold
}

// Fold returns the folded form of a sealed region, or nil if there are too many variables or ctx ends.
// It substitutes back from the neurons that stay, in memory that the others do not multiply.
func (f *Folder) Fold(ctx context.Context, r *layered.Region) *layered.Folded {
	r.MustBeSealed(len(r.Layers) - 1)
	if f.Limit > 0 && r.Inputs()+r.Unstable() > f.Limit {
		return nil
	}
	return f.backward.fold(ctx, r)
}

// FoldFresh folds forward, and finds the bounds of the region on the way. The result is nil unless the
// outcome is Open. Under a limit it is also nil if there are too many variables, or if the net is so
// deep that the errors would swamp the forms. The region stays fresh.
func (f *Folder) FoldFresh(ctx context.Context, r *layered.Fresh) (*layered.Folded, layered.Outcome) {
	f.forward.limit, f.forward.tighten = f.Limit, f.Tighten
	return f.forward.fold(ctx, r.Region)
}
