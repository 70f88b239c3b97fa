package bab

import "time"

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

// The pause after a report grows with the age of the search up to a limit, but always dwarfs the report's own cost.
const (
	reportsPerAge = 32
	longestPause  = 100 * time.Millisecond
	pausePerCost  = 100
)

// Watch attaches w to a tree that has not run yet.
func (t *Tree) Watch(w *Watch) {
	t.watch = w
	w.start = time.Now()
	w.held = map[*Node]bool{}
}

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
		delete(w.held, parent)
		if w.Sketch != nil && t.broken {
			w.Sketch.stop(parent, h.children[i])
		} else if w.Sketch != nil {
			w.Sketch.split(parent, h.children[i])
		}
	}
	now := time.Now()
	if t.broken || now.Before(w.due) && t.stats.Open > 0 {
		return
	}
	least := t.least()
	for n := range w.held {
		least = min(least, n.floor)
	}
	w.Report(t.stats, least)
	w.due = now.Add(max(min(now.Sub(w.start)/reportsPerAge, longestPause), pausePerCost*time.Since(now)))
}
