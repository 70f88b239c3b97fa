package bab

import (
	"math"
	"slices"
	"time"
)

// A Watch follows one tree from the inside. Its methods do nothing if it is nil.
type Watch struct {
	// Report gets the statistics and the least bound of any open node, ever less often, up to every
	// tenth of a second. The tree is locked meanwhile.
	Report func(stats Stats, bound float64)
	// Sketch, if set, records the tree's shape.
	Sketch *Sketch

	start, due time.Time
	held       map[*Node]bool // by the workers
}

// Watch attaches w to a tree that has not run yet.
func (t *Tree) Watch(w *Watch) { t.watch, w.start, w.held = w, time.Now(), map[*Node]bool{} }

func (w *Watch) hold(batch []*Node) {
	if w != nil {
		for _, n := range batch {
			w.held[n] = true
		}
	}
}

// settled is told of a batch that the tree has taken in, or dropped because its context ended.
func (w *Watch) settled(t *Tree, parents []*Node, h *Harvest) {
	if w == nil {
		return
	}
	for i, parent := range parents {
		if delete(w.held, parent); w.Sketch != nil && t.broken {
			w.Sketch.stop(parent, h.children[i])
		} else if w.Sketch != nil {
			w.Sketch.split(parent, h.children[i])
		}
	}
	now := time.Now()
	if t.broken || now.Before(w.due) && t.stats.Open > 0 {
		return
	}
	least := math.Inf(1)
	visit := func(n *Node) bool { least = min(least, n.Bound); return true }
	t.order.All(visit)
	slices.Values(t.dive)(visit)
	for n := range w.held {
		visit(n)
	}
	w.Report(t.stats, least)
	w.due = now.Add(max(min(now.Sub(w.start)/32, 100*time.Millisecond), 100*time.Since(now)))
}
