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
	gauges  map[*toolbox]*gauge
	proved  int      // boxes
	past    Progress // of the jobs that have ended
	samples []Progress
	sketch  *bab.Sketch // of the job with the witness, or else with the most nodes
	weight  int64       // of that job
}

// A gauge is the state of one worker's box.
type gauge struct {
	Progress
	doubted bool
	least   float64     // the margin of the jobs that left a doubt
	sketch  *bab.Sketch // of the job's latest tree
}

// NewMonitor returns a monitor for a set with so many boxes.
func NewMonitor(boxes int, tracing bool) *Monitor {
	return &Monitor{start: time.Now(), boxes: max(boxes, 1), tracing: tracing, gauges: map[*toolbox]*gauge{}, past: Progress{Margin: math.Inf(1)}}
}

// Now may be called at any time, from any goroutine.
func (m *Monitor) Now() Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now()
}

func (m *Monitor) now() Progress {
	p := m.past
	if p.Elapsed, p.Proved = time.Since(m.start), p.Proved+float64(m.proved); len(m.gauges) == 0 && m.proved < m.boxes && p.Margin > 0 {
		p.Margin = math.Inf(-1)
	}
	for _, g := range m.gauges {
		p.Nodes, p.Proved, p.Margin = p.Nodes+g.Nodes, p.Proved+g.Proved, min(p.Margin, g.Margin, g.least)
		p.Trees, p.Searching = max(p.Trees, g.Trees), p.Searching || g.Searching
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
func (m *Monitor) update(t *toolbox, change func(*gauge)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gauges[t] == nil {
		m.gauges[t] = &gauge{Progress: Progress{Margin: math.Inf(-1)}, least: math.Inf(1)}
	}
	change(m.gauges[t])
	if n := len(m.samples); m.tracing && (n == 0 || time.Since(m.start) > m.samples[n-1].Elapsed*51/50) {
		m.samples = append(m.samples, m.now())
	}
}

// bounding notes that j works on its root, and has dropped any tree.
func (m *Monitor) bounding(j *job) {
	if m != nil {
		m.update(j.toolbox, func(g *gauge) {
			g.Progress = Progress{Nodes: j.result.Nodes, Margin: j.result.Margin, Trees: g.Trees}
		})
	}
}

// refining notes how many nodes j has spent on its current refinement of the neurons' bounds.
func (m *Monitor) refining(j *job, nodes int64) {
	if m != nil {
		m.update(j.toolbox, func(g *gauge) { g.Nodes = max(g.Nodes, j.result.Nodes+nodes) })
	}
}

// follow watches a fresh tree of j.
func (m *Monitor) follow(j *job, tree *bab.Tree) {
	if m == nil {
		return
	}
	nodes, margin := j.result.Nodes, j.result.Margin
	w := &bab.Watch{Report: func(stats bab.Stats, bound float64) {
		m.update(j.toolbox, func(g *gauge) { g.Nodes, g.Proved, g.Margin = nodes+stats.Nodes, stats.Closed, max(margin, bound) })
	}}
	if m.tracing {
		w.Sketch = &bab.Sketch{Potentiality: bab.Potentiality{Lambda: j.Lambda, MaxDepth: j.net.Free()}}
	}
	m.update(j.toolbox, func(g *gauge) { g.Trees, g.Proved, g.Searching, g.sketch = g.Trees+1, 0, true, w.Sketch })
	tree.Watch(w)
}

// Count adds nodes that were bounded outside this package.
func (m *Monitor) Count(nodes int64) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.past.Nodes, m.past.Searching = m.past.Nodes+nodes, true
	}
}

// finish takes in the result of j.
func (m *Monitor) finish(j *job) {
	if m == nil {
		return
	}
	m.update(j.toolbox, func(g *gauge) {
		weight := j.result.Nodes
		if j.result.Witness != nil {
			weight = math.MaxInt64
		}
		if weight > m.weight {
			m.sketch, m.weight, m.past.Trees = g.sketch, weight, g.Trees
		}
		if j.result.Doubt != nil && j.referee.met.Status != witness.Pending {
			g.doubted, g.least = true, min(g.least, j.result.Margin)
		}
		m.past.Nodes, g.Nodes, g.sketch = m.past.Nodes+j.result.Nodes, 0, nil
	})
}

// retry notes that a worker starts on its box again.
func (m *Monitor) retry(t *toolbox) {
	if m != nil {
		m.update(t, func(g *gauge) { g.doubted, g.least = false, math.Inf(1) })
	}
}

// leave notes that a worker is done with its box. One that is in doubt keeps the share that was proved.
func (m *Monitor) leave(t *toolbox) {
	if m != nil {
		m.update(t, func(g *gauge) {
			if delete(m.gauges, t); g.doubted {
				m.past.Proved += g.Proved
				m.past.Margin = min(m.past.Margin, g.least)
			} else {
				m.proved++
			}
		})
	}
}
