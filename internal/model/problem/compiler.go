package problem

import (
	"context"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/base/progress"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// keptGraphs limits what a Compiler holds. Most networks need two: as they run, and in real arithmetic.
const keptGraphs = 8

// A Compiler keeps the graphs that it has lowered, so that further queries about the same networks start at
// once. It knows a network by its address, so none may change. It is safe for concurrent use.
type Compiler struct {
	turn     chan struct{} // full while a graph is being lowered; it guards matrices
	matrices graph.Matrices

	mu   sync.Mutex
	kept []*lowered // the newest last
}

// NewCompiler returns a compiler that holds nothing yet.
func NewCompiler() *Compiler {
	return &Compiler{turn: make(chan struct{}, 1), matrices: graph.Matrices{}}
}

// A lowered is what came of lowering some sources in an arithmetic.
type lowered struct {
	arithmetic Arithmetic
	sources    []graph.Source

	graph *graph.Graph
	guard func() *graph.Guard
	err   error
}

// Lower returns the faithful graph of the sources in real arithmetic. It is shared, and must not be changed.
func (c *Compiler) Lower(ctx context.Context, sources ...graph.Source) (*graph.Graph, error) {
	l := c.lower(ctx, Real, sources)
	return l.graph, l.err
}

// lower keeps a refusal too, unless the end of ctx may have caused it.
func (c *Compiler) lower(ctx context.Context, a Arithmetic, sources []graph.Source) *lowered {
	if l := c.find(a, sources); l != nil {
		return l
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return &lowered{err: ctx.Err()}
	}
	if l := c.find(a, sources); l != nil {
		return l
	}
	progress.Report(ctx, "lowering the model", 0, 0)
	l := &lowered{arithmetic: a, sources: sources}
	working := slices.Clone(sources)
	for i := range working {
		working[i].Stop, working[i].Matrices = ctx.Err, c.matrices
	}
	l.graph, l.err = a.lower(working)
	l.guard = sync.OnceValue(func() *graph.Guard { return graph.NewGuard(l.graph) })
	if l.err == nil || ctx.Err() == nil {
		c.keep(l)
	}
	return l
}

func (c *Compiler) find(a Arithmetic, sources []graph.Source) *lowered {
	same := func(s, t graph.Source) bool {
		return s.Network == t.Network && s.Logits == t.Logits && slices.Equal(s.Values, t.Values)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.kept {
		if l.arithmetic == a && slices.EqualFunc(l.sources, sources, same) {
			return l
		}
	}
	return nil
}

// keep is called in a turn.
func (c *Compiler) keep(l *lowered) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.kept) == keptGraphs {
		c.kept = slices.Delete(c.kept, 0, 1)
		c.matrices = graph.Matrices{} // or it would hold on to parts of the graph that goes
	}
	c.kept = append(c.kept, l)
}
