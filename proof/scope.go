package proof

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A task is a problem that a certificate has opened.
type task struct {
	*problem.Problem
	id       int
	moving   int // inputs that the box does not pin
	net      *net
	faithful *net  // what net was before it was thinned, or nil
	ball     *ball // nil for none
}

// isWhole reports whether neuron j is an input that takes only whole values.
func (t *task) isWhole(j int) bool { return j < len(t.Lo) && t.IsInteger(j) }

// snap narrows bounds on such a neuron to whole numbers.
func (t *task) snap(j int, b interval) interval {
	if t.isWhole(j) {
		return interval{math.Ceil(b.lo), math.Floor(b.hi)}
	}
	return b
}

// A scope is a part of the box of a task. It is closed once it is known to hold no counterexample.
type scope struct {
	*task
	allowed         *allowance
	open            []int // the cases not yet refuted in it, in order; none once it is closed
	facts           map[int]fact
	forms           map[int][]certificate.Term
	parent, sibling *scope // it and its sibling cover the parent; nil for the whole box
	sheets          []int  // to forget when it closes
	held            int    // bytes of facts and forms
	built           int    // bytes of all else that lasts until it closes
	defined         bool   // every function is, in all of it
}

// A fact says that a counterexample in its scope that has all of its phases is not of the case that
// is its subject, or else has at least value for its subject: z for Lower, −z for Upper, or a form.
type fact struct {
	subject certificate.Subject
	form    []certificate.Term // if the subject is one
	phases  []certificate.Phase
	value   float64
}

// A sheet holds bounds that every counterexample in its scope meets.
type sheet struct {
	*scope
	bounds  []interval
	shared  bool               // with another sheet, so it must be cloned before a change
	clipped map[int][]interval // for some cases, a box that holds their counterexamples

	zonotope *zonotope // nil for none
	crossed  bool      // some bounds have, so that the scope is about to close

	outlines outlines
	links    links
	affines  *affines // nil for none
}

// close records that s holds no counterexample, and so on upward.
func (c *checker) close(s *scope) {
	for {
		c.hold(s, -s.held)
		c.build(s, -s.built)
		s.open = nil
		s.facts = nil
		s.forms = nil
		for _, id := range s.sheets {
			c.sheets[id].dropForms()
			delete(c.sheets, id)
		}
		if s.parent == nil {
			delete(c.problems, s.id)
		}
		if s.parent == nil || len(s.sibling.open) > 0 {
			return
		}
		s = s.parent
	}
}

// refute records that s holds no counterexample of a case.
func (c *checker) refute(s *scope, index int) {
	if i, found := slices.BinarySearch(s.open, index); found {
		s.open = slices.Delete(s.open, i, i+1)
		if len(s.open) == 0 {
			c.close(s)
		}
	}
}

// narrow records z ≥ value for a Lower subject, and −z ≥ value for an Upper one.
func (c *checker) narrow(s *sheet, subject certificate.Subject, value float64) {
	b := &s.own()[subject.Index]
	old := *b
	*b = s.snap(subject.Index, b.narrowed(subject.Side, value))
	if b.lo > b.hi || subject.Index < len(s.Lo) && s.ball.misses(s.bounds) {
		c.close(s.scope)
	} else if *b != old && !s.net.plain {
		s.follow(&s.net.layers[s.net.layerOf(subject.Index)], subject.Index)
	}
}

// keep files a sheet under its number.
func (c *checker) keep(id int, s *sheet) error {
	if len(c.sheets) > maxBounds/(s.net.size+outlineBounds*len(s.outlines.bySlot)) {
		return errBounds
	}
	c.sheets[id].dropForms()
	c.build(s.scope, recordBytes)
	c.sheets[id], s.sheets = s, append(s.sheets, id)
	return nil
}

// split moves two sheets of one scope into its halves.
func (c *checker) split(upper *sheet, step *certificate.Step) error {
	whole, lower := upper.scope, c.sheets[step.ID]
	if lower == nil || lower == upper || lower.scope != whole {
		return errors.New("a split needs two sheets of one scope")
	}
	if whole.Arithmetic != problem.Real || whole.net.drifts() { // that allowance shrinks with the box
		whole.allowed = whole.allowed.renewed()
		c.build(whole, entryBytes*whole.net.size)
	}
	afresh := step.Rule == certificate.Afresh
	if !afresh {
		whole.allowed.measure(whole.net, upper.bounds, len(whole.net.layers)-1) // halves must not measure it
	}
	for _, s := range []*sheet{lower, upper} {
		s.scope = &scope{task: whole.task, allowed: whole.allowed, open: slices.Clone(whole.open), parent: whole}
		s.defined = whole.defined
		c.build(s.scope, recordBytes+entryBytes*len(s.open))
		if afresh {
			s.allowed = newAllowance(whole.net)
			c.build(s.scope, entryBytes*whole.net.size)
		}
		s.clipped, s.links = nil, links{}
		s.dropZonotope()
	}
	lower.sibling, upper.sibling = upper.scope, lower.scope
	lower.sheets, upper.sheets = []int{step.ID}, []int{c.current}
	c.narrow(lower, certificate.Subject{Side: certificate.Upper, Index: step.Subject.Index}, -step.Value)
	c.narrow(upper, certificate.Subject{Side: certificate.Lower, Index: step.Subject.Index}, step.Value)
	return nil
}

// clip uses a bound on a mix of the rows of a case, which is at most zero at its counterexamples.
// There |c|·|x − corner| ≤ −bound for each input x and its coefficient c.
func (c *checker) clip(s *sheet, index int, bound float64, coefficients []float64) {
	if s.clipped == nil {
		s.clipped = map[int][]interval{}
	}
	if s.clipped[index] == nil {
		s.clipped[index] = slices.Clone(s.bounds[:len(coefficients)])
	}
	for i, w := range coefficients {
		b, reach := &s.clipped[index][i], math.Nextafter(-bound/math.Abs(w), math.Inf(1))
		switch {
		case reach-reach != 0:
		case w > 0:
			b.hi = min(b.hi, math.Nextafter(s.bounds[i].lo+reach, math.Inf(1)))
		case w < 0:
			b.lo = max(b.lo, math.Nextafter(s.bounds[i].hi-reach, math.Inf(-1)))
		}
		*b = s.snap(i, *b)
		if b.lo > b.hi {
			c.refute(s.scope, index)
		}
	}
}

// hull returns a bound on a side of an input that holds for every open case.
func (s *sheet) hull(subject certificate.Subject) float64 {
	value := math.Inf(1)
	for _, index := range s.open {
		switch box := s.clipped[index]; {
		case subject.Index >= len(box):
			return math.Inf(-1)
		case subject.Side == certificate.Lower:
			value = min(value, box[subject.Index].lo)
		default:
			value = min(value, -box[subject.Index].hi)
		}
	}
	return value
}

func (s *scope) fact(id int) (fact, error) {
	f, known := s.facts[id]
	if !known {
		return f, fmt.Errorf("it cites fact %d, which has not been proved", id)
	}
	return f, nil
}

// define files a form. Facts name it by its number, so that must be new.
func (c *checker) define(s *scope, step *certificate.Step) error {
	end := s.net.layers[len(s.net.layers)-1].start
	outside := func(t certificate.Term) bool { return !within(t.Index, end) }
	if _, used := s.forms[step.ID]; used || slices.ContainsFunc(step.Terms, outside) {
		return errMisfit
	}
	if s.forms == nil {
		s.forms = map[int][]certificate.Term{}
	}
	s.forms[step.ID] = slices.Clone(step.Terms)
	c.hold(s, footprint(len(step.Terms)))
	return nil
}

// formIn returns the form that a subject names, if it is one.
func (s *scope) formIn(subject certificate.Subject) []certificate.Term {
	if subject.Side != certificate.Form {
		return nil
	}
	return s.forms[subject.Index]
}

// learn files a fact. One on a case that assumes nothing refutes it.
func (c *checker) learn(s *scope, id int, f fact) {
	if s.facts == nil {
		s.facts = map[int]fact{}
	}
	c.forget(s, id)
	c.hold(s, f.footprint())
	s.facts[id] = f
	if f.subject.Side == certificate.Case && len(f.phases) == 0 {
		c.refute(s, f.subject.Index)
	}
}

func (c *checker) forget(s *scope, id int) {
	if f, known := s.facts[id]; known {
		c.hold(s, -f.footprint())
		delete(s.facts, id)
	}
}

// join is resolution: every point has one phase or the other.
func (c *checker) join(s *scope, step *certificate.Step) error {
	a, errA := s.fact(step.ID)
	b, errB := s.fact(step.Other)
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	if a.subject != b.subject || a.subject.Index == unnamed || len(step.Phases) != 1 {
		return errors.New("a join needs one phase, and two facts on one subject")
	}
	pivot := step.Phases[0]
	opposite := pivot
	opposite.On = !pivot.On
	phases := slices.Concat(without(a.phases, pivot), without(b.phases, opposite))
	slices.SortFunc(phases, func(p, q certificate.Phase) int {
		return cmp.Or(cmp.Compare(p.Code(), q.Code()), cmp.Compare(p.At, q.At), cmp.Compare(p.Strict, q.Strict))
	})
	c.forget(s, step.Other)
	c.learn(s, step.ID, fact{a.subject, a.form, slices.Compact(phases), min(a.value, b.value)})
	return nil
}

func without(phases []certificate.Phase, p certificate.Phase) []certificate.Phase {
	return slices.DeleteFunc(slices.Clone(phases), func(q certificate.Phase) bool {
		return q.Neuron == p.Neuron && sideOf(q) == sideOf(p)
	})
}
