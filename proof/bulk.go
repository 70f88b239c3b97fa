package proof

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// bulk carries out a step on many neurons of an open sheet.
func (c *checker) bulk(ctx context.Context, s *sheet, step *certificate.Step) error {
	switch step.Kind {
	case certificate.Widen:
		return s.widen(step.Claims)
	case certificate.Exclude:
		if err := s.requireDefined(); err != nil {
			return err
		}
		for _, index := range slices.Clone(s.open) {
			if s.excludes(index) {
				c.refute(s.scope, index)
			}
		}
		return nil
	}
	hasProducts := len(s.net.layers) > len(s.Graph.Nodes)
	fits := s.net.plain || !hasProducts && (step.Kind == certificate.Lift || step.Kind == certificate.Carry)
	if !fits || !within(step.Other, len(s.net.layers)) {
		return errMisfit
	}
	var err error
	switch step.Kind {
	case certificate.Narrow:
		err = c.narrowAll(s, step)
	case certificate.Span:
		err = s.span(step.Other)
	case certificate.Lift:
		err = c.lift(s, step)
	case certificate.Carry:
		err = c.carry(ctx, s, step.Other)
	case certificate.Thin:
		err = c.thin(ctx, s, step.Marks)
	}
	if s.crossed {
		c.close(s.scope)
	}
	return err
}

// own returns the bounds of s, to be changed.
func (s *sheet) own() []interval {
	if s.shared {
		s.bounds, s.shared = slices.Clone(s.bounds), false
	}
	return s.bounds
}

// meet narrows neuron j, which is no input, to b. An end that is not finite says nothing.
func (s *sheet) meet(j int, b interval) {
	known := &s.own()[j]
	if b.lo > known.lo && b.lo <= math.MaxFloat64 {
		known.lo = b.lo
	}
	if b.hi < known.hi && b.hi >= -math.MaxFloat64 {
		known.hi = b.hi
	}
	s.crossed = s.crossed || known.lo > known.hi
}

// widen only loosens bounds, and so needs no proof. What was derived from the tighter ones stays true.
func (s *sheet) widen(claims []certificate.Claim) error {
	for _, claim := range claims {
		if claim.Index < len(s.Lo) || claim.Index >= s.net.size {
			return errMisfit
		}
		if b := &s.own()[claim.Index]; claim.Side == certificate.Lower {
			b.lo = min(b.lo, claim.Value)
		} else {
			b.hi = max(b.hi, claim.Value)
		}
	}
	return nil
}

// excludes reports whether the bound on some margin of a case is positive.
func (s *sheet) excludes(index int) bool {
	margins := s.bounds[s.net.layers[len(s.net.layers)-1].start:]
	return slices.ContainsFunc(s.Cases[index], func(row int) bool { return margins[row].lo > 0 })
}

// narrowAll bounds both sides of some neurons of one layer: by the fold where that serves, and else by full passes.
func (c *checker) narrowAll(s *sheet, step *certificate.Step) error {
	if len(step.Marks) == 0 || !step.Rule.IsPass() ||
		step.Marks[0].Index < len(s.Lo) || step.Marks[0].Index >= s.net.size {
		return errMisfit
	}
	k := s.net.layerOf(step.Marks[0].Index)
	l := &s.net.layers[k]
	for marks := range slices.Chunk(step.Marks, maxBatch) {
		c.sides = slices.Grow(c.sides[:0], 2*len(marks)) // a work points into itself, and must not move
		for _, m := range marks {
			if !within(m.Index-l.start, l.size) {
				return errMisfit
			}
			if b, ok := c.fold.encloses(s, k, m.Index, step.Rule); ok {
				s.meet(m.Index, b)
			} else if err := c.queueSides(s, m.Index, step.Rule); err != nil {
				return err
			}
		}
		c.runPasses(c.sides)
		for i := 0; i < len(c.sides); i += 2 {
			s.meet(c.sides[i].Subject.Index, interval{c.sides[i].result, -c.sides[i+1].result})
		}
	}
	if l.relu {
		s.lean(step.Marks)
	}
	return nil
}

// queueSides adds to c.sides the passes for the two sides of neuron j.
func (c *checker) queueSides(s *sheet, j int, rule certificate.Rule) error {
	for _, side := range []certificate.Side{certificate.Lower, certificate.Upper} {
		c.sides = append(c.sides, work{})
		w := &c.sides[len(c.sides)-1]
		w.Kind, w.Rule = certificate.Bound, rule
		w.Subject = certificate.Subject{Side: side, Index: j}
		if err := w.admit(s); err != nil {
			return err
		}
	}
	return nil
}

// lean loosens the bounds of unstable ReLUs until each rule picks the lower line that their marks tell.
func (s *sheet) lean(marks []certificate.Mark) {
	for _, m := range marks {
		if b := &s.own()[m.Index]; b.lo < 0 && b.hi > 0 {
			*b = b.leaning(certificate.Lines, m.Set).leaning(certificate.Wary, m.Far)
		}
	}
}

// leaning returns an interval that holds b, and on which a rule takes the lower line z just if rises is set.
func (b interval) leaning(rule certificate.Rule, rises bool) interval {
	switch {
	case rises == rule.Rises(b.lo, b.hi):
	case rises:
		b.hi = max(b.hi, -b.lo*rule.Reach())
	default:
		b.lo = min(b.lo, down(-b.hi/rule.Reach()*(1+unit)))
	}
	return b
}

var errSieve = errors.New("a zonotope does not refute a box that it lists")

// sieve refutes whole problems, each on a thread of its own.
func (c *checker) sieve(ctx context.Context, marks []certificate.Mark) error {
	for marks := range slices.Chunk(marks, min(maxBatch, 1+maxBounds/8/c.set.Base.Size())) {
		var sheets []*sheet
		for _, m := range marks {
			if !within(m.Index, c.next) || !certificate.Plain(c.set.Base) {
				return errMisfit
			}
			if p := c.problem(m.Index); p != nil {
				sheets = append(sheets, c.start(m.Index, p))
			}
		}
		errs := make([]error, len(sheets))
		parallel.For(len(c.carriers), len(sheets), func(thread, i int) {
			errs[i] = sheets[i].sieve(ctx, c.carriers[thread:][:1], &c.cells)
		})
		if err := errors.Join(errs...); err != nil {
			return err
		}
		for _, s := range sheets {
			c.close(s.scope)
		}
	}
	return nil
}
