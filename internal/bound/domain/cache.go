package domain

import (
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A NetCache keeps the compiled form of the last graph that was bounded, which it knows by its address. The zero value
// is ready, and safe for concurrent use.
type NetCache struct{ last atomic.Pointer[compiled] }

type compiled struct {
	graph *graph.Graph
	net   *layered.Net
}

// compile is [layered.Compile], but the result is shared and must not be changed.
func (c *NetCache) compile(g *graph.Graph) *layered.Net {
	if c == nil {
		return layered.Compile(g)
	}
	last := c.last.Load()
	if last == nil || last.graph != g {
		last = &compiled{g, layered.Compile(g)}
		c.last.Store(last)
	}
	return last.net
}
