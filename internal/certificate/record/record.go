// Package record writes the certificate of a search as it goes; package proof gives the steps their
// meaning. Nothing here is trusted. A nil *Recorder and a nil *Log record nothing.
package record

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A Recorder is one certificate. It is safe for concurrent use.
type Recorder struct {
	ids     atomic.Int64 // of sheets and facts
	buffers sync.Pool

	mu       sync.Mutex
	out      io.WriteCloser
	err      error
	steps    int                // written so far
	current  int                // the sheet that the file has entered
	next     int                // the number of the next new problem
	unproved map[int]bool       // the problems that were opened and are not closed
	sieved   []certificate.Mark // and not yet written
}

// New starts the certificate of a set of problems on w. The set gives the header its Group and Tentative.
func New(w io.Writer, h certificate.Header, set *problem.Set) (*Recorder, error) {
	if err := certificate.Supports(set.Base); err != nil {
		return nil, err
	}
	h.Group, h.Tentative = set.Group, set.Tentative()
	out, err := certificate.NewWriter(w, h)
	return &Recorder{out: out, next: set.Len(), unproved: map[int]bool{}}, err
}

// Close ends the certificate of an unsat. It returns an error if the steps do not cover every problem.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil && len(r.unproved) > 0 {
		r.err = errors.New("part of the proof took a step that certificates cannot express")
	}
	r.writeSieved()
	r.write(&certificate.Step{Kind: certificate.End, Other: r.steps})
	if r.err != nil {
		return r.err
	}
	return r.out.Close()
}

// write adds a step to the file. The caller holds the lock.
func (r *Recorder) write(s *certificate.Step) { r.writeBytes(s.Append(nil), 1) }

func (r *Recorder) writeBytes(data []byte, steps int) {
	r.steps += steps
	if r.err == nil {
		_, r.err = r.out.Write(data)
	}
}

func (r *Recorder) newID() int { return int(r.ids.Add(1)) }

// Open returns the log of a problem, which has the given number in its set or from [Recorder.Divide]. A
// tentative one is mirrored if its steps can be checked on the problem in real arithmetic.
func (r *Recorder) Open(number int, p *problem.Problem, mirrored bool) *Log {
	if r == nil {
		return nil
	}
	t := &task{Recorder: r, Problem: p, number: number, mirrored: mirrored, plain: certificate.Plain(p.Graph)}
	start := 0
	for _, n := range p.Graph.Nodes {
		t.starts, start = append(t.starts, start), start+n.Size
		if n.Kind == graph.Product {
			start += 3 * n.Size
		}
	}
	l := &Log{id: r.newID(), scope: &scope{task: t}}
	t.whole = l.scope
	for c := range p.Cases {
		l.open = append(l.open, c)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unproved[number] = true
	open := certificate.Step{Kind: certificate.Open, ID: l.id, Other: number}
	if p.Tentative() && !mirrored {
		open.Rule = certificate.Executed
	}
	t.add(entry{data: open.Append(nil), steps: 1, sheet: l.id, scope: l.scope})
	return l
}

// Divide records that a problem gives way to the alternatives that Refine made of case c at the point x,
// and to the rest of it. They are numbered in that order, from the result.
func (r *Recorder) Divide(number, c int, x []float64, alternatives int) (first int) {
	if r == nil {
		return 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.unproved, number)
	r.write(&certificate.Step{Kind: certificate.Divide, Other: number, Subject: certificate.Subject{Index: c}, Values: x})
	first, r.next = r.next, r.next+alternatives+1
	return first
}
