// Package bab runs branch and bound. An [Order] picks the next open nodes, and a [Brancher] splits
// them and bounds their children. The tree knows nothing of networks.
package bab

import (
	"context"
	"math"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// A Node is a subproblem that was bounded and could not be closed.
type Node struct {
	State  any     // the brancher's own
	Place  any     // for a brancher that wraps another
	Group  any     // comparable; nodes of one group are cheaper to split together
	Bytes  int     // that State holds
	Shared int     // bytes that all nodes of its group hold together
	Bound  float64 // the least margin that its relaxation allows
	Margin float64 // the true margin at a point in it, or near it
	Splits int     // between it and its parent, if more than one
	Depth  int     // set by the tree; roots have 0

	share float64 // of the whole problem, if each split halves it
	floor float64 // the highest Bound of it and its ancestors
	age   int64
	fork  *fork // for the orders that walk the tree
	mark  *mark // for a sketch
}

// A Brancher does the work of one thread.
type Brancher interface {
	// Batch is how many nodes it would like to split at once. It rests while that is 0, which for the
	// first worker it never is.
	Batch() int
	// Roots bounds the whole problem, as one node or several.
	Roots(ctx context.Context, out *Harvest)
	// Branch splits each parent into children that cover it, and bounds them. It closes a child by
	// proving it empty and leaving it out of the harvest. Once ctx has ended it may leave out any.
	Branch(ctx context.Context, parents []*Node, out *Harvest)
}

// A Harvest collects what a brancher made of one batch.
type Harvest struct {
	Bounded   int // nodes, closed or not
	children  [][]*Node
	abandoned bool
}

// Keep adds an open child of the batch's parent i; roots have parent 0.
func (h *Harvest) Keep(i int, child *Node) { h.children[i] = append(h.children[i], child) }

// Abandon records a node that can be neither closed nor split, which rules a proof out.
func (h *Harvest) Abandon() { h.abandoned = true }

// Children returns what was kept for the batch's parent i, and whether any node of the batch was abandoned.
func (h *Harvest) Children(i int) (children []*Node, abandoned bool) {
	return h.children[i], h.abandoned
}

// Reset empties h for a batch of the given size.
func (h *Harvest) Reset(parents int) {
	for len(h.children) < parents {
		h.children = append(h.children, nil)
	}
	for i := range h.children {
		clear(h.children[i])
		h.children[i] = h.children[i][:0]
	}
	h.Bounded, h.abandoned = 0, false
}

// An Outcome tells why a run ended.
type Outcome uint8

// The outcomes.
const (
	Paused      Outcome = iota // its budget is spent, and it can run again
	Stopped                    // its context ended
	Closed                     // every leaf is proved empty
	Undecided                  // no node is open, but one was abandoned
	OutOfMemory                // even depth first, the open nodes do not fit
)

// A Tree is one search.
type Tree struct {
	order   Order
	workers []Brancher
	memory  int64
	watch   *Watch // nil for none

	mu      sync.Mutex
	wake    sync.Cond
	dive    []*Node // open nodes kept out of the order, to be taken depth first
	started bool
	broken  bool // a batch was cut short, so the open nodes no longer cover the problem
	busy    int
	resting int
	bytes   int64
	sharers map[any]int // open nodes, in each group that holds bytes
	stats   Stats
	lost    float64 // at most the bound of any node that was abandoned
}

// Stats describes a search so far.
type Stats struct {
	Nodes  int64   // bounded
	Open   int     // nodes waiting or being split
	Closed float64 // the share of the problem that is proved, if each split halves a node
	// Abandoned tells that some node can be neither closed nor split.
	Abandoned bool
}

// New returns a search with a thread for each worker. Once its open nodes hold half of memory, in
// bytes, it goes depth first.
func New(order Order, workers []Brancher, memory int64) *Tree {
	t := &Tree{order: order, workers: workers, memory: memory, lost: math.Inf(1), sharers: map[any]int{}}
	t.wake.L = &t.mu
	return t
}

// Run searches until about budget more nodes have been bounded. With one worker it is deterministic.
func (t *Tree) Run(ctx context.Context, budget int64) Outcome {
	limit := t.Stats().Nodes + min(budget, math.MaxInt64/2)
	if !t.started {
		t.started = true
		var h Harvest
		h.Reset(1)
		t.workers[0].Roots(ctx, &h)
		t.mu.Lock()
		t.stats.Open = 1
		t.settle(ctx, []*Node{{Depth: -1, share: 1, floor: math.Inf(-1)}}, &h)
		t.mu.Unlock()
	}
	if t.Stats().Open > 0 && budget > 0 {
		parallel.For(len(t.workers), len(t.workers), func(_, i int) { t.work(ctx, t.workers[i], limit) })
	}
	switch {
	case t.broken || ctx.Err() != nil:
		return Stopped
	case t.stats.Open == 0 && t.stats.Abandoned:
		return Undecided
	case t.stats.Open == 0:
		return Closed
	case t.bytes > t.memory:
		return OutOfMemory
	}
	return Paused
}

func (t *Tree) work(ctx context.Context, b Brancher, limit int64) {
	var batch []*Node
	var h Harvest
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.wake.Broadcast()
	for t.stats.Open > 0 && t.stats.Nodes < limit && t.bytes <= t.memory && !t.broken && ctx.Err() == nil {
		size := b.Batch()
		if size == 0 {
			t.resting++
			t.wake.Wait()
			t.resting--
			continue
		}
		batch = t.take(batch[:0], size)
		if len(batch) == 0 {
			t.wake.Wait() // for a busy worker's children
			continue
		}
		t.busy++
		t.watch.hold(batch)
		t.branch(ctx, b, batch, &h)
		t.busy--
		t.settle(ctx, batch, &h)
		t.wake.Broadcast()
	}
}

// branch runs b without the lock. A panic in it breaks the tree, so that no worker waits for the batch.
func (t *Tree) branch(ctx context.Context, b Brancher, batch []*Node, h *Harvest) {
	panicked := true
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		t.broken = t.broken || panicked
	}()
	h.Reset(len(batch))
	b.Branch(ctx, batch, h)
	panicked = false
}

// diveDepth is about how many batches a worker leaves open as it goes depth first.
const diveDepth = 64

// take removes up to size open nodes, leaving idle workers their share. It takes fewer as memory runs out.
func (t *Tree) take(batch []*Node, size int) []*Node {
	if len(t.dive) > 0 && t.bytes > t.memory/2 {
		room := float64(t.memory-t.bytes) / float64(t.bytes) * float64(t.stats.Open) // in nodes
		size = min(size, 1+int(room)/diveDepth/(len(t.workers)-t.resting))
	}
	waiting, idle := len(t.dive)+t.order.Len(), len(t.workers)-t.busy-t.resting
	size = min(size, (waiting+idle-1)/idle)
	if g, ok := t.order.(*grouped); ok && size > 0 && len(t.dive) == 0 {
		size = min(size, g.choose())
	}
	for range size {
		if len(t.dive) > 0 {
			batch = append(batch, pop(&t.dive))
		} else {
			batch = append(batch, t.order.Take())
		}
	}
	return batch
}

// settle replaces parents by their open children.
func (t *Tree) settle(ctx context.Context, parents []*Node, h *Harvest) {
	defer t.watch.settled(t, parents, h)
	t.stats.Nodes += int64(h.Bounded)
	t.stats.Abandoned = t.stats.Abandoned || h.abandoned
	if ctx.Err() != nil {
		t.broken = true
		t.dive = append(t.dive, parents...) // for Bound
		return
	}
	for i, parent := range parents {
		children := h.children[i]
		share, closed := parent.share/2, parent.share
		if parent.Depth < 0 {
			share = 1 / float64(max(len(children), 1))
		}
		for _, c := range children {
			extra := max(c.Splits-1, 0)
			c.Depth, c.share = parent.Depth+1+extra, math.Ldexp(share, -extra)
			c.floor = parent.floor
			if c.Bound > c.floor {
				c.floor = c.Bound
			}
			closed -= c.share
			t.account(c, 1)
		}
		if h.abandoned { // below any parent of the batch
			t.lost = min(t.lost, parent.floor)
		} else {
			t.stats.Closed += closed
		}
		t.account(parent, -1)
		t.stats.Open += len(children) - 1
		parent.State, parent.Group = nil, nil
		if t.bytes > t.memory/2 || len(t.dive) > 0 {
			t.dive, children = append(t.dive, children...), nil
		}
		t.order.Add(parent, children)
	}
}

// account counts the bytes of a node that opens, for a change of 1, or that goes, for −1.
func (t *Tree) account(n *Node, change int) {
	t.bytes += int64(change * n.Bytes)
	if n.Shared == 0 {
		return
	}
	before := t.sharers[n.Group]
	t.sharers[n.Group] += change
	if before == 0 || before+change == 0 {
		t.bytes += int64(change * n.Shared)
	}
	if before+change == 0 {
		delete(t.sharers, n.Group)
	}
}

// Stats may be called at any time, from any goroutine.
func (t *Tree) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stats
}

// Bound returns the least bound of a node that is waiting or was abandoned, or +Inf.
func (t *Tree) Bound() float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.least()
}

// Open yields the nodes that are waiting. No worker may be busy.
func (t *Tree) Open(yield func(*Node) bool) {
	for _, n := range t.dive {
		if !yield(n) {
			return
		}
	}
	t.order.All(yield)
}

// least is Bound for a caller that holds the lock.
func (t *Tree) least() float64 {
	least := t.lost
	for n := range t.Open {
		least = min(least, n.floor)
	}
	return least
}
