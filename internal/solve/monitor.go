package solve

import (
	"math"
	"sync"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bab"
)

// Progress is the state of a run. It is the root package's Progress.
type Progress struct {
	Elapsed   time.Duration
	Nodes     int64
	Proved    float64
	Margin    float64
	Trees     int
	Searching bool
}

// A Monitor gathers the progress of one call of All, and perhaps a trace of it. The solver's calls
// do nothing if it is nil.
type Monitor struct {
	start   time.Time
	boxes   int
	tracing bool

	mu      sync.Mutex
	gauges  map[*worker]*gauge
	proved  int      // boxes
	past    Progress // of the searches that have ended
	samples []Progress
	sketch  *bab.Sketch // of the search with the witness, or else with the most nodes
	weight  int64       // of that search
}

// A gauge is the state of one worker's box.
type gauge struct {
	Progress
	doubted bool
	least   float64 // the margin of the searches that left a doubt
	// Of the search's trees, the one that grew last and the one with the most nodes.
	last, largest *tree
}

// sketch returns that of the tree which led to a result, or else of the largest. It may be nil.
func (g *gauge) sketch(result Result) *bab.Sketch {
	switch {
	case g.last == nil:
		return nil
	case result.Witness != nil || result.Outcome == Refuted || g.last.counted > g.largest.counted:
		return g.last.sketch
	}
	return g.largest.sketch
}

// NewMonitor returns a monitor for a set with so many boxes.
func NewMonitor(boxes int, tracing bool) *Monitor {
	return &Monitor{
		start: time.Now(), boxes: max(boxes, 1), tracing: tracing,
		gauges: map[*worker]*gauge{}, past: Progress{Margin: math.Inf(1)},
	}
}

// Now may be called at any time, from any goroutine.
func (m *Monitor) Now() Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now()
}

func (m *Monitor) now() Progress {
	p := m.past
	p.Elapsed = time.Since(m.start)
	p.Proved += float64(m.proved)
	if len(m.gauges) == 0 && m.proved < m.boxes && p.Margin > 0 {
		p.Margin = math.Inf(-1)
	}
	for _, g := range m.gauges {
		p.Nodes += g.Nodes
		p.Proved += g.Proved
		p.Margin = min(p.Margin, g.Margin, g.least)
		p.Trees = max(p.Trees, g.Trees)
		p.Searching = p.Searching || g.Searching
	}
	p.Proved = min(max(p.Proved/float64(m.boxes), 0), 1)
	return p
}

// Trace returns the samples and one tree, once All has returned.
func (m *Monitor) Trace() (samples []Progress, tree []bab.Sketched) {
	if m.sketch != nil {
		tree = m.sketch.Nodes(m.weight == math.MaxInt64)
	}
	return append(m.samples, m.now()), tree
}

// update changes a worker's gauge. Samples lie at least 2% apart in time, which bounds their number.
func (m *Monitor) update(w *worker, change func(*gauge)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gauges[w] == nil {
		m.gauges[w] = &gauge{Progress: Progress{Margin: math.Inf(-1)}, least: math.Inf(1)}
	}
	change(m.gauges[w])
	if n := len(m.samples); m.tracing && (n == 0 || time.Since(m.start) > m.samples[n-1].Elapsed*51/50) {
		m.samples = append(m.samples, m.now())
	}
}

// bounding notes that s works on its root.
func (m *Monitor) bounding(s *search) {
	if m != nil {
		m.update(s.worker, func(g *gauge) {
			g.Progress = Progress{Nodes: s.nodes, Proved: s.proved, Margin: s.margin, Trees: g.Trees}
		})
	}
}

// refining notes how many nodes s has spent on its current refinement of the neurons' bounds.
func (m *Monitor) refining(s *search, nodes int64) {
	if m != nil {
		m.update(s.worker, func(g *gauge) { g.Nodes = max(g.Nodes, s.nodes+nodes) })
	}
}

// follow watches a new tree of s. Of trees that take turns, the gauge shows the one that has come furthest.
func (m *Monitor) follow(s *search, t *tree) {
	if m == nil {
		return
	}
	if m.tracing {
		t.sketch = &bab.Sketch{Potentiality: s.potentiality()}
	}
	watch := &bab.Watch{Sketch: t.sketch, Report: func(stats bab.Stats, bound float64) {
		m.update(s.worker, func(g *gauge) {
			g.Nodes = s.nodes + stats.Nodes - t.counted
			g.Proved, g.Margin = max(g.Proved, stats.Closed), max(g.Margin, s.margin, bound)
			g.Searching = true
		})
	}}
	m.update(s.worker, func(g *gauge) {
		g.Trees++
		g.Proved, g.Margin = s.proved, s.margin
		g.Searching = true
	})
	t.Watch(watch)
}

// turn notes that a tree of s is about to grow.
func (m *Monitor) turn(s *search, t *tree) {
	if m == nil || !m.tracing {
		return
	}
	m.update(s.worker, func(g *gauge) {
		g.last = t
		if g.largest == nil || t.counted >= g.largest.counted {
			g.largest = t
		}
	})
}

// visit counts a star of s.
func (m *Monitor) visit(s *search) {
	if m != nil {
		m.update(s.worker, func(g *gauge) { g.Nodes, g.Searching = g.Nodes+1, true })
	}
}

// finish takes in the result of s.
func (m *Monitor) finish(s *search, result Result) {
	if m == nil {
		return
	}
	m.update(s.worker, func(g *gauge) {
		weight := s.nodes
		if result.Witness != nil {
			weight = math.MaxInt64
		}
		if weight > m.weight {
			m.sketch, m.weight = g.sketch(result), weight
			m.past.Trees = g.Trees
		}
		if result.Outcome != Refuted && s.referee.met.Status != witness.Pending {
			g.doubted, g.least = true, min(g.least, s.margin)
		}
		m.past.Nodes += s.nodes
		g.Nodes = 0
		g.last, g.largest = nil, nil
	})
}

// retry notes that a worker starts on its box again.
func (m *Monitor) retry(w *worker) {
	if m != nil {
		m.update(w, func(g *gauge) { g.doubted, g.least = false, math.Inf(1) })
	}
}

// leave notes that a worker is done with its box. One that is in doubt keeps the share that was proved.
func (m *Monitor) leave(w *worker) {
	if m != nil {
		m.update(w, func(g *gauge) {
			delete(m.gauges, w)
			if g.doubted {
				m.past.Proved += g.Proved
				m.past.Margin = min(m.past.Margin, g.least)
			} else {
				m.proved++
			}
		})
	}
}
