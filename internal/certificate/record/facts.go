package record

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// A Fact is the number of something proved under phases. Zero is none.
type Fact int

// A branch names a node of a tree of phases.
type branch struct {
	subject certificate.Subject
	path    string // each phase from the root, ending in the four bytes of its code
}

// Leaf records a pass that refutes a case, or bounds a neuron, under some phases. It sets the kind and
// the number of the step.
func (l *Log) Leaf(s certificate.Step) Fact { return l.prove(certificate.Leaf, s) }

// Exact is Leaf for a step in rationals.
func (l *Log) Exact(s certificate.Step) Fact { return l.prove(certificate.Exact, s) }

// Joint records a bound on the sum of some terms on variables and some on ReLUs, for a Leaf to use as a cut.
func (l *Log) Joint(variables, relus []certificate.Term) Fact {
	return l.prove(certificate.Joint, certificate.Step{Other: len(relus), Terms: slices.Concat(variables, relus)})
}

// Recall returns a copy of a fact, for a Join or a Settle to use up.
func (l *Log) Recall(f Fact) Fact {
	return l.prove(certificate.Recall, certificate.Step{Other: int(f)})
}

// Forget spares the checker the memory of a fact.
func (l *Log) Forget(f Fact) { l.note(&certificate.Step{Kind: certificate.Forget, ID: int(f)}) }

func (l *Log) prove(kind certificate.Kind, s certificate.Step) Fact {
	s.Kind, s.ID = kind, l.newID()
	l.commit(&s, func() {})
	return Fact(s.ID)
}

// Define records a form, and returns it as a subject.
func (l *Log) Define(terms []certificate.Term) certificate.Subject {
	id := l.newID()
	l.note(&certificate.Step{Kind: certificate.Define, ID: id, Terms: terms})
	return certificate.Subject{Side: certificate.Form, Index: id}
}

// Join uses up a fact that assumes a phase and one that assumes the opposite, for one that assumes neither.
func (l *Log) Join(with Fact, phase certificate.Phase, without Fact) Fact {
	s := certificate.Step{Kind: certificate.Join, ID: int(with), Other: int(without), Phases: []certificate.Phase{phase}}
	l.commit(&s, func() {})
	return with
}

// Settle closes the node at a path from the root of a tree, by a fact that assumes no more than the
// path. It joins siblings as soon as both are closed, in whatever order and on whatever thread.
func (l *Log) Settle(subject certificate.Subject, path []certificate.Phase, f Fact) {
	key, ends := make([]byte, 0, 4*len(path)), make([]int, 1, 1+len(path))
	for _, p := range path {
		if p.At != 0 || p.Strict != certificate.Closed {
			key = binary.LittleEndian.AppendUint64(append(key, byte(p.Strict)), math.Float64bits(p.At))
		}
		key = binary.LittleEndian.AppendUint32(key, uint32(p.Code()))
		ends = append(ends, len(key))
	}
	for depth := len(path); ; depth-- {
		sibling := l.meet(subject, key[:ends[depth]], f)
		if sibling == 0 {
			return
		}
		f = l.Join(f, path[depth-1], sibling)
	}
}

// meet takes the fact that closed the sibling of a node or, if there is none, leaves f for it.
func (l *Log) meet(subject certificate.Subject, path []byte, f Fact) Fact {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := branch{subject, string(path)}
	if len(path) > 0 {
		path[len(path)-4] ^= 1
		other := branch{subject, string(path)}
		if sibling := l.waiting[other]; sibling != 0 {
			delete(l.waiting, other)
			return sibling
		}
	} else if subject.Side == certificate.Case {
		l.roots = append(l.roots, f)
		l.refute(subject.Index)
		l.finishIfClosed()
		return 0
	}
	if l.waiting == nil {
		l.waiting = map[branch]Fact{}
	}
	l.waiting[own] = f
	return 0
}
