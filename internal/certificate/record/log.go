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
	number int
	starts []int // the number of the first neuron of each node
}

// A scope follows what the checker will know to be closed, so that a gap is noticed before it does.
// The recorder's lock guards it.
type scope struct {
	*task
	open            []int
	parent, sibling *scope
	waiting         map[branch]Fact // for their siblings, or at the root for a citation
}

// A Log records the steps on one sheet: the bounds of one region, and of those cut or folded from it.
// It holds them back until they lead somewhere. It is safe for concurrent use.
type Log struct {
	*scope
	id int

	own   sync.Mutex // taken before the recorder's
	held  *[]byte
	count int // of the steps held
}

// Number returns the number of a neuron in certificates.
func (l *Log) Number(n graph.Neuron) int { return l.starts[n.Node] + int(n.Index) }

// Argument returns the number of the neuron that passes a ReLU its z.
func (l *Log) Argument(relu graph.Neuron) int {
	return l.starts[l.Graph.Nodes[relu.Node].Args[0]] + int(relu.Index)
}

// hold adds a step to those held back. The caller holds the log's lock.
func (l *Log) hold(s *certificate.Step) {
	if l.held == nil {
		l.held, _ = l.buffers.Get().(*[]byte)
		if l.held == nil {
			l.held = new([]byte)
		}
	}
	*l.held, l.count = s.Append(*l.held), l.count+1
}

// note holds a step back.
func (l *Log) note(s *certificate.Step) {
	l.own.Lock()
	l.hold(s)
	full := len(*l.held) > 1<<16
	l.own.Unlock()
	if full {
		l.commit(nil, func() {})
	}
}

// commit writes the steps held back and then s, unless it is nil. It calls then under the recorder's lock.
func (l *Log) commit(s *certificate.Step, then func()) {
	l.own.Lock()
	defer l.own.Unlock()
	if s != nil {
		l.hold(s)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != l.id {
		l.current = l.id
		l.write(&certificate.Step{Kind: certificate.Enter, ID: l.id})
	}
	if l.held != nil {
		l.writeBytes(*l.held, l.count)
		*l.held = (*l.held)[:0]
		l.buffers.Put(l.held)
		l.held, l.count = nil, 0
	}
	then()
}

func (s *scope) close() {
	for s.open = nil; s.parent != nil && len(s.sibling.open) == 0; s.open = nil {
		s = s.parent
	}
	if s.parent == nil {
		delete(s.unproved, s.number)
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
	twin := &Log{scope: l.scope, id: l.newID()}
	l.commit(&certificate.Step{Kind: certificate.Copy, ID: twin.id}, func() {})
	return twin
}

// Split records that l goes on where an input is at least the given value, and its copy lower where
// it is at most that.
func (l *Log) Split(lower *Log, input graph.Neuron, at float64) {
	if l == nil {
		return
	}
	side := certificate.Subject{Side: certificate.Lower, Index: l.Number(input)}
	l.commit(&certificate.Step{Kind: certificate.Split, ID: lower.id, Subject: side, Value: at}, func() {
		whole := l.scope
		for _, half := range []*Log{lower, l} {
			half.scope = &scope{task: whole.task, open: slices.Clone(whole.open), parent: whole}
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
		l.mu.Unlock()
	}
	l.note(&s)
}

// Empty records that the bounds have crossed.
func (l *Log) Empty() { l.commit(nil, l.close) }

// Clip records a pass that cuts the box of case c, or refutes it. The mix has a weight for each row.
func (l *Log) Clip(c int, mix []float64, multipliers []certificate.Multiplier, refutes bool) {
	s := certificate.Step{
		Kind: certificate.Clip, Subject: certificate.Subject{Index: c}, Values: mix, Multipliers: multipliers,
	}
	if refutes {
		l.commit(&s, func() { l.refute(c) })
	} else {
		l.note(&s)
	}
}
