package solve

import (
	"context"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Trunks keeps what the last search found out about its network alone, for later ones on the same graph. It knows
// that by its address. The zero value is ready, and safe for concurrent use.
type Trunks struct{ last atomic.Pointer[trunk] }

// A trunk is the part of a net that all queries on its graph share.
type trunk struct {
	*layered.Trunk
	base  *graph.Graph
	twins memory.Once[bool]
}

func (t *trunk) hasTwins() bool {
	net, _ := t.Net()
	return t.twins.Get(func() bool { return reduce.HasTwins(net) })
}

// compile returns the trunk of a graph, or nil if ctx ends first. With nil for t it keeps nothing.
func (t *Trunks) compile(ctx context.Context, base *graph.Graph, threads int) *trunk {
	if t == nil {
		t = new(Trunks)
	}
	if last := t.last.Load(); last != nil && last.base == base {
		return last
	}
	compiled := layered.CompileTrunk(ctx, base, threads)
	if compiled == nil {
		return nil
	}
	fresh := &trunk{Trunk: compiled, base: base}
	t.last.Store(fresh)
	return fresh
}
