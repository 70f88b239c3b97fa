package record

import (
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

type task struct {
	*Recorder
	*problem.Problem
	number   int
	starts   []int // the number of the first neuron of each node
	plain    bool  // its net has only sums and ReLUs
	mirrored bool
	whole    *scope
	backlog
}

// A scope follows what the checker will know to be closed, so that a gap is noticed before it does.
// The recorder's lock guards it.
type scope struct {
	*task
	open            []int
	parent, sibling *scope
	closedBy        *scope          // the second of the halves that closed it, if two did
	waiting         map[branch]Fact // for their siblings, or at the root for a citation
}

// A Log records the steps on one sheet: the bounds of one region, and of those cut or folded from it.
// It holds them back until they lead somewhere. It is safe for concurrent use.
type Log struct {
	*scope
	id       int
	abridged bool

	own     sync.Mutex    // taken before the recorder's
	held    *holding      // nil for nothing
	relaxed map[int]Lines // the latest that were recorded for each neuron
}

// Number returns the number of a neuron in certificates.
func (l *Log) Number(n graph.Neuron) int { return l.starts[n.Node] + int(n.Index) }

// Argument returns the number of the neuron that passes a ReLU its z.
func (l *Log) Argument(relu graph.Neuron) int {
	return l.starts[l.Graph.Nodes[relu.Node].Args[0]] + int(relu.Index)
}

// A holding is the steps that a log holds back.
type holding struct {
	data  []byte
	steps int
	run   certificate.Step // the Narrow that comes after them, if it has marks
	node  int32            // of those
}

func (h *holding) add(s *certificate.Step) {
	h.data = s.Append(h.data)
	h.steps++
}

func (h *holding) endRun() {
	if len(h.run.Marks) > 0 {
		h.add(&h.run)
		h.run.Marks = h.run.Marks[:0]
	}
}

// holding returns what l holds back. The caller holds the log's lock.
func (l *Log) holding() *holding {
	if l.held == nil {
		l.held, _ = l.buffers.Get().(*holding)
	}
	if l.held == nil {
		l.held = &holding{run: certificate.Step{Kind: certificate.Narrow}}
	}
	return l.held
}

// note holds a step back.
func (l *Log) note(s *certificate.Step) {
	l.own.Lock()
	h := l.holding()
	h.endRun()
	h.add(s)
	full := len(h.data) > 1<<16
	l.own.Unlock()
	if full {
		l.commit(nil, func() {})
	}
}

// commit adds the steps held back to the backlog, and then s unless it is nil. It calls then under the recorder's lock.
func (l *Log) commit(s *certificate.Step, then func()) {
	l.own.Lock()
	defer l.own.Unlock()
	h := l.holding()
	h.endRun()
	before, last := entry{steps: h.steps, sheet: l.id, scope: l.scope}, entry{sheet: l.id}
	cut := len(h.data)
	if s != nil {
		h.add(s)
		last.steps = 1
		last.makes, last.uses = factsOf(s)
	}
	data := slices.Clone(h.data)
	before.data, last.data = data[:cut], data[cut:]
	h.data, h.steps = h.data[:0], 0
	l.buffers.Put(h)
	l.held = nil

	l.mu.Lock()
	defer l.mu.Unlock()
	then()
	last.scope = l.scope // for a Split, one of the halves
	for _, e := range []entry{before, last} {
		if e.steps > 0 {
			l.add(e)
		}
	}
	l.finishIfClosed()
}

// finishIfClosed must follow whatever may close a scope, under the recorder's lock.
func (t *task) finishIfClosed() {
	if len(t.whole.open) == 0 && !t.done {
		t.finish()
	}
}

func (s *scope) close() {
	s.open = nil
	for s.parent != nil && len(s.sibling.open) == 0 && len(s.parent.open) > 0 {
		s.parent.open, s.parent.closedBy = nil, s
		s = s.parent
	}
}

func (s *scope) refute(c int) {
	if i, found := slices.BinarySearch(s.open, c); found {
		s.open = slices.Delete(s.open, i, i+1)
		if len(s.open) == 0 {
			s.close()
		}
	}
}

// Copy returns the log of a copy of the bounds.
func (l *Log) Copy() *Log {
	if l == nil {
		return nil
	}
	twin := &Log{scope: l.scope, id: l.newID(), abridged: l.abridged}
	l.commit(&certificate.Step{Kind: certificate.Copy, ID: twin.id}, func() {})
	return twin
}

// Split records that l goes on where an input is at least the given value, and its copy lower where
// it is at most that.
func (l *Log) Split(lower *Log, input graph.Neuron, at float64) {
	l.split(lower, input, at, certificate.Lines)
}

// Halve returns the logs of the two parts of l, which is spent. It is for a box that is to be searched from the start.
func (l *Log) Halve(input int, at float64) (lower, upper *Log) {
	lower = l.Copy()
	l.split(lower, graph.Neuron{Index: int32(input)}, at, certificate.Afresh)
	return lower, l
}

func (l *Log) split(lower *Log, input graph.Neuron, at float64, rule certificate.Rule) {
	if l == nil {
		return
	}
	side := certificate.Subject{Side: certificate.Lower, Index: l.Number(input)}
	l.commit(&certificate.Step{Kind: certificate.Split, ID: lower.id, Subject: side, Value: at, Rule: rule}, func() {
		whole := l.scope
		open := whole.open
		if rule == certificate.Afresh { // the checker may have refuted the others only under a balance
			open = make([]int, len(l.Cases))
			for c := range open {
				open[c] = c
			}
		}
		for _, half := range []*Log{lower, l} {
			half.scope = &scope{task: whole.task, open: slices.Clone(open), parent: whole}
		}
		l.sibling, lower.sibling = lower.scope, l.scope
	})
}

// Bound records a new bound on a side of a neuron. For [certificate.Cited], the leaves of a whole tree on
// that side must have been recorded.
func (l *Log) Bound(
	side certificate.Subject, value float64, rule certificate.Rule, multipliers []certificate.Multiplier,
) {
	s := certificate.Step{Kind: certificate.Bound, Subject: side, Value: value, Rule: rule, Multipliers: multipliers}
	if rule == certificate.Cited {
		l.mu.Lock()
		s.Other = int(l.waiting[branch{subject: side}])
		l.roots = append(l.roots, Fact(s.Other))
		l.mu.Unlock()
	}
	l.note(&s)
}

// Empty records that the bounds have crossed.
func (l *Log) Empty() { l.commit(nil, l.close) }

// Clip records a pass that cuts the box of case c, or refutes it. The mix has a weight for each row.
func (l *Log) Clip(c int, mix []float64, rule certificate.Rule, multipliers []certificate.Multiplier, refutes bool) {
	s := certificate.Step{
		Kind: certificate.Clip, Subject: certificate.Subject{Index: c}, Values: mix,
		Rule: rule, Multipliers: multipliers,
	}
	l.forgetLines()
	if refutes {
		l.commit(&s, func() { l.refute(c) })
	} else {
		l.note(&s)
	}
}
