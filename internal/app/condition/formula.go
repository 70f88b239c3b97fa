package condition

import (
	"cmp"
	"math"

	"github.com/lodestar-verifier/lodestar/property"
)

var relations = map[string]property.Relation{
	"<": property.Less, "<=": property.AtMost, "==": property.Equal,
	"!=": property.NotEqual, ">=": property.AtLeast, ">": property.Greater,
}

// formula returns the condition that an entry has the given truth. Negations go down to the comparisons.
func (t *translator) formula(e entry, truth bool) property.Formula {
	key := signedEntry{t.source(e), truth}
	f, known := t.formulas[key]
	if !known && t.spend(1) {
		f = t.translate(key.entry, truth)
		t.formulas[key] = f
	}
	return f
}

func (t *translator) translate(e entry, truth bool) property.Formula {
	op := t.nodes[e.node].Op
	relation, compares := relations[op]
	switch {
	case compares && truth:
		return t.compare(t.operand(e, 0), relation, t.operand(e, 1))
	case compares:
		return t.compare(t.operand(e, 0), relation.Not(), t.operand(e, 1))
	case op == "not":
		return t.formula(t.operand(e, 0), !truth)
	case op == "all" || op == "any":
		return t.reduction(e, (op == "all") == truth, truth)
	case op == "constant":
		return constant((t.nodes[e.node].Data[e.index] != 0) == truth)
	case op == "box" && truth:
		return t.box(e.node)
	case op == "features" && truth:
		t.featuresInUnion = t.featuresInUnion || t.unions > 0
		return t.valid(e.node)
	case op == "ball" && truth:
		return t.ball(e.node)
	}
	t.fail("a number or a region is used as a condition; compare it with something")
	return property.False
}

// reduction returns the condition that all of the entries that e reads have the given truth, or else any.
func (t *translator) reduction(e entry, all, truth bool) property.Formula {
	if !all {
		t.unions++
		defer func() { t.unions-- }()
	}
	var parts []property.Formula
	for _, part := range t.stretch(e) {
		parts = append(parts, t.formula(part, truth))
	}
	return t.group(all, parts)
}

func constant(truth bool) property.Formula {
	if truth {
		return property.True
	}
	return property.False
}

// group returns the condition that all of the parts hold, or else any.
func (t *translator) group(all bool, parts []property.Formula) property.Formula {
	if all {
		return t.builder.And(parts...)
	}
	return t.builder.Or(parts...)
}

// literal returns an entry's number, if it is a constant.
func (t *translator) literal(e entry) (x float64, ok bool) {
	if n := &t.nodes[e.node]; n.Op == "constant" {
		return n.Data[e.index], true
	}
	return 0, false
}

// stands reports whether a stands in relation r to b.
func stands(a float64, r property.Relation, b float64) bool {
	return r&[...]property.Relation{property.Less, property.Equal, property.Greater}[cmp.Compare(a, b)+1] != 0
}

func (t *translator) compare(left entry, r property.Relation, right entry) property.Formula {
	a, _ := t.literal(left)
	b, _ := t.literal(right)
	switch {
	case t.nodes[left.node].Op == "argmax":
		return t.compareWinner(left, r, right)
	case t.nodes[right.node].Op == "argmax":
		return t.compareWinner(right, r.Mirror(), left)
	case (math.IsInf(a, 0) || math.IsInf(b, 0)) && !math.IsNaN(a) && !math.IsNaN(b):
		return constant(stands(a, r, b))
	}
	return t.compareValues(t.value(left), r, t.value(right))
}

// compareValues takes a greatest or a least apart: max(p, q) ≤ b if p ≤ b and q ≤ b.
func (t *translator) compareValues(a *value, r property.Relation, b *value) property.Formula {
	switch {
	case !t.spend(len(a.expr.Terms) + len(b.expr.Terms) + 1):
		return property.False
	case a.parts == nil && b.parts == nil:
		return t.builder.Compare(a.expr, r, b.expr)
	case r == property.Equal:
		return t.builder.And(t.compareValues(a, property.AtMost, b), t.compareValues(a, property.AtLeast, b))
	case r == property.NotEqual:
		return t.builder.Or(t.compareValues(a, property.Less, b), t.compareValues(a, property.Greater, b))
	case a.parts == nil:
		return t.compareValues(b, r.Mirror(), a)
	}
	parts := make([]property.Formula, len(a.parts))
	for k, part := range a.parts {
		parts[k] = t.compareValues(part, r, b)
	}
	return t.group(a.greatest == (r&property.Less != 0), parts)
}

// compareWinner compares an argmax with a number or with another argmax.
func (t *translator) compareWinner(winner entry, r property.Relation, other entry) property.Formula {
	scores := t.stretchValues(winner)
	if len(scores) == 1 {
		t.fail("an argmax or argmin of one entry is always 0; check its axis, or compare a single score with a threshold")
	}
	if class, ok := t.literal(other); ok {
		isClass := class == math.Trunc(class) && class >= 0 && class < float64(len(scores))
		if !isClass {
			t.fail("an argmax or argmin of %d entries is compared with %v; give a place from 0 to %d",
				len(scores), class, len(scores)-1)
		}
		return t.winnerStands(scores, r, class)
	}
	if t.nodes[other.node].Op != "argmax" {
		t.fail("an argmax or argmin is compared with a variable; compare it with a class, or with another of its kind")
		return property.False
	}
	others := t.stretchValues(other)
	cases := make([]property.Formula, len(scores))
	for k := range scores {
		cases[k] = t.builder.And(t.wins(scores, k, true), t.winnerStands(others, r.Mirror(), float64(k)))
	}
	return t.builder.Or(cases...)
}

func (t *translator) winnerStands(scores []*value, r property.Relation, class float64) property.Formula {
	var allowed, barred []int
	for k := range scores {
		if stands(float64(k), r, class) {
			allowed = append(allowed, k)
		} else {
			barred = append(barred, k)
		}
	}
	if len(barred) == 1 { // one comparison for each rival, where the winners would take one for each pair
		return t.wins(scores, barred[0], false)
	}
	var cases []property.Formula
	for _, k := range allowed {
		cases = append(cases, t.wins(scores, k, true))
	}
	return t.builder.Or(cases...)
}

// wins returns the condition that score k is, or is not, the first of the greatest. That is NumPy's rule for ties.
func (t *translator) wins(scores []*value, k int, truth bool) property.Formula {
	var parts []property.Formula
	for j, rival := range scores {
		r := property.AtMost
		if j < k {
			r = property.Less
		}
		if !truth {
			r = r.Not()
		}
		if j != k {
			parts = append(parts, t.compareValues(rival, r, scores[k]))
		}
	}
	return t.group(truth, parts)
}
