package record

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// A backlog holds the latest steps on one problem until that closes. Only then is it known which of them lead to
// the proof, and which belong to a tree that was given up or that lost a race. The recorder's lock guards it.
type backlog struct {
	entries []entry
	bytes   int
	roots   []Fact // that have refuted a case, or that a bound cites
	done    bool   // the problem has closed
}

// An entry is some steps on one sheet, or one step that makes a fact.
type entry struct {
	data  []byte
	steps int
	sheet int
	scope *scope
	makes Fact
	uses  []Fact
}

const (
	// maxBacklog is the bytes from which a backlog is written out as it is.
	maxBacklog = 1 << 24
	// entryBytes is about the size of an entry and its scope.
	entryBytes = 256
)

// factsOf returns the fact that a step makes, or zero, and the others that it needs for that.
func factsOf(s *certificate.Step) (makes Fact, uses []Fact) {
	switch s.Kind {
	case certificate.Join, certificate.Recall:
		return Fact(s.ID), []Fact{Fact(s.Other)}
	case certificate.Joint:
		return Fact(s.ID), nil
	case certificate.Leaf, certificate.Exact:
		for _, cut := range s.Terms {
			uses = append(uses, Fact(cut.Index))
		}
		return Fact(s.ID), uses
	}
	return 0, nil
}

func (t *task) add(e entry) {
	if t.done {
		return
	}
	t.entries = append(t.entries, e)
	t.bytes += len(e.data) + entryBytes
	if t.bytes > maxBacklog {
		t.writeOut()
	}
}

// finish writes the entries that the proof of the problem rests on.
func (t *task) finish() {
	needed := map[Fact]bool{0: true}
	for _, f := range t.roots {
		needed[f] = true
	}
	for i, e := range slices.Backward(t.entries) {
		if !e.scope.counts() || !needed[e.makes] {
			t.entries[i].steps = 0
			continue
		}
		for _, f := range e.uses {
			needed[f] = true
		}
	}
	t.writeOut()
	t.backlog = backlog{done: true}
	delete(t.unproved, t.number)
}

func (t *task) writeOut() {
	for _, e := range t.entries {
		if e.steps == 0 {
			continue
		}
		if t.current != e.sheet {
			t.current = e.sheet
			t.write(&certificate.Step{Kind: certificate.Enter, ID: e.sheet})
		}
		t.writeBytes(e.data, e.steps)
	}
	clear(t.entries)
	t.entries, t.bytes = t.entries[:0], 0
}

// counts reports whether s is the whole box, or one of the halves that closed a scope which counts.
func (s *scope) counts() bool {
	for ; s.parent != nil; s = s.parent {
		if by := s.parent.closedBy; by != s && by != s.sibling {
			return false
		}
	}
	return true
}
