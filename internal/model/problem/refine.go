package problem

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/property"
)

// Refine splits a case on the pending clause that the input x violates most. The problems returned
// together cover the case, and the alternatives that x comes nearest to meeting are first.
// Refining again and again ends, since each clause gives way to smaller ones.
func (p *Problem) Refine(ctx context.Context, caseIndex int, x []float64) ([]*Problem, error) {
	pending := p.Pending[caseIndex]
	if len(pending) == 0 {
		return nil, errors.New("the case has no pending clause to split on")
	}
	at := property.Point{x, p.Base.Eval(x)}
	worst := byViolation(p.Flat, pending, at)[len(pending)-1]
	s := &Set{Model: p.Model, box: slices.Clone(p.box), lo: p.Lo, hi: p.Hi, lattice: p.Lattice}
	err := s.expand(ctx, func(e *expansion) {
		for _, row := range p.Cases[caseIndex] {
			e.rows = append(e.rows, p.Rows[row])
		}
		e.pending = slices.Clone(pending)
		e.split(slices.Index(pending, worst), byViolation(p.Flat, p.Flat.Parts(worst), at))
	})
	if err != nil {
		return nil, err
	}
	var children []*Problem
	for i := range s.Len() {
		if child := s.At(i); len(child.Cases) > 0 {
			children = append(children, child)
		}
	}
	return children, nil
}

// Without returns p less one of its cases.
func (p *Problem) Without(caseIndex int) *Problem {
	rest := *p
	rest.Cases = slices.Delete(slices.Clone(p.Cases), caseIndex, caseIndex+1)
	rest.Pending = slices.Delete(slices.Clone(p.Pending), caseIndex, caseIndex+1)
	return &rest
}

// byViolation returns the formulas in order, from the best met at a point to the worst.
func byViolation(q *property.Query, formulas []property.Formula, at property.Point) []property.Formula {
	scores := make(map[property.Formula]float64, len(formulas))
	for _, f := range formulas {
		scores[f] = violation(q, f, at)
	}
	return slices.SortedStableFunc(slices.Values(formulas), func(f, g property.Formula) int {
		return cmp.Compare(scores[f], scores[g])
	})
}

// violation is roughly how far f is from holding: at most zero where it holds.
func violation(q *property.Query, f property.Formula, at property.Point) float64 {
	if f.IsAtom() {
		a := q.Atom(f)
		excess, _ := a.Excess(at)
		if excess == 0 && a.Strict {
			return math.SmallestNonzeroFloat64
		}
		return excess
	}
	sign := 1.0 // the worst part of an and, the best of an or
	if f.Kind() == property.Or {
		sign = -1
	}
	extreme := math.Inf(-1)
	for _, part := range q.Parts(f) {
		extreme = max(extreme, sign*violation(q, part, at))
	}
	return sign * extreme
}
