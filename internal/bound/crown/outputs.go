package crown

import (
	"context"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// spareWorkers keeps the storage of cones and of passes over whole nets, which saves the page faults of fresh storage.
var spareWorkers = sync.Pool{New: func() any { return new(coneWorker) }}

// Outputs is [Tightener.Layer] with plain lines on every output of a net of many small blocks, such as attention has.
// A few outputs are bounded in the net itself: their cone is nearly all of it, and a copy costs more than the pass.
func (t *Tightener) Outputs(ctx context.Context, r *layered.Region) bool {
	out := r.Output()
	if out.Size > chunk || ctx.Err() != nil {
		return t.Layer(ctx, r, len(r.Layers)-1, Schedule{})
	}
	outputs := make([]int, out.Size)
	for i := range outputs {
		outputs[i] = out.Start + i
	}
	w := spareWorkers.Get().(*coneWorker)
	defer spareWorkers.Put(w)
	w.Exact.Reload(r.Net)
	w.Exact.Parallel = t.Parallel
	return w.chunks(ctx, r, outputs, Schedule{})
}
