package problem

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
)

const (
	maxClashWork = 1 << 24 // formulas visited in the search for an inhabited alternative
	shownClashes = 3       // alternatives that a message explains
	shownParts   = 8       // constraints of one clash, or terms of one constraint
)

// A System is linear constraints on inputs, within their bounds. A bound is nil if there is none.
type System struct {
	Rows   []property.Atom
	Bounds func(input int) (lower, upper *property.Bound)
}

// A Refuter returns a multiplier for each row, none negative, whose sum of rows contradicts the bounds.
// It returns nil if it finds none.
type Refuter func(System) []property.Number

// Clash says which constraints leave no input in the region. It returns "" if some input meets them, and
// also if ctx ends or the work is too great. Constraints that are not linear count as met.
func (s *Set) Clash(ctx context.Context, refute Refuter) string {
	if s.plainlyInhabited() {
		return ""
	}
	c := clashSearch{refute: refute}
	c.expansion = expansion{Set: &Set{Model: s.Model, box: make(box, len(s.box))}, ctx: ctx}
	if c.inhabitedUnder(s.Flat.Root()) {
		return ""
	}
	if c.alternatives == 1 {
		return c.reasons[0]
	}
	if c.alternatives > len(c.reasons) {
		c.reasons = append(c.reasons, "and so on")
	}
	return "every alternative is empty: " + strings.Join(c.reasons, "; ")
}

// plainlyInhabited reports whether the first branch says nothing of the inputs beyond its box.
func (s *Set) plainlyInhabited() bool {
	if len(s.regions) == 0 || s.lattice != nil && len(s.At(0).Cases) == 0 {
		return false
	}
	first := s.regions[0].branches[0]
	return !slices.ContainsFunc(first.rows, s.confines) && !slices.ContainsFunc(first.pending, s.confines)
}

// confines reports whether every way to meet f constrains the inputs.
func (m *Model) confines(f property.Formula) bool {
	switch {
	case f.IsAtom():
		return m.Flat.OnInputs(f)
	case f.Kind() == property.And:
		return slices.ContainsFunc(m.Flat.Parts(f), m.confines)
	}
	return !slices.ContainsFunc(m.Flat.Parts(f), func(part property.Formula) bool { return !m.confines(part) })
}

// A clashSearch looks depth first for an alternative whose constraints on the inputs can all hold.
type clashSearch struct {
	expansion
	refute Refuter

	alternatives int      // found empty
	reasons      []string // for the first few of those
}

// inhabitedUnder reports whether the current branch and f may hold together. It leaves the branch as it was.
func (c *clashSearch) inhabitedUnder(f property.Formula) bool {
	if c.work > maxClashWork || c.ctx.Err() != nil {
		return true
	}
	defer c.restore(c.mark())
	if !c.assume(f) {
		c.note(c.crossedBounds())
		return false
	}
	if clash := c.contradiction(); clash != nil {
		c.note(clash)
		return false
	}
	return c.inhabitedUnderClauses()
}

func (c *clashSearch) inhabitedUnderClauses() bool {
	pending := c.pending
	defer func() { c.pending = pending }()
	c.work += len(pending)
	clauses := slices.DeleteFunc(slices.Clone(pending), func(f property.Formula) bool { return !c.confines(f) })
	if len(clauses) == 0 {
		return true
	}
	// A clause that is empty by itself must not wait behind every combination of the others.
	for _, clause := range clauses[1:] {
		reasons, alternatives := len(c.reasons), c.alternatives
		c.pending = nil
		if !slices.ContainsFunc(c.Flat.Parts(clause), c.inhabitedUnder) {
			return false
		}
		c.reasons, c.alternatives = c.reasons[:reasons], alternatives
	}
	c.pending = clauses[1:]
	return slices.ContainsFunc(c.Flat.Parts(clauses[0]), c.inhabitedUnder)
}

// crossedBounds returns the two bounds on which assume has failed, or nil if it met a plain falsehood.
func (c *clashSearch) crossedBounds() []property.Formula {
	if len(c.trail) == 0 {
		return nil
	}
	input := int(c.trail[len(c.trail)-1].slot) / 2
	if !c.box.isEmpty(c.Flat, input) {
		return nil
	}
	return c.box[2*input:][:2]
}

// contradiction returns linear constraints of the branch that cannot hold together, and the bounds that
// take part, or nil.
func (c *clashSearch) contradiction() (clash []property.Formula) {
	rows := slices.DeleteFunc(slices.Clone(c.rows), func(f property.Formula) bool { return !c.Flat.OnInputs(f) })
	if len(rows) == 0 {
		return nil
	}
	system := System{Bounds: func(i int) (lower, upper *property.Bound) { return c.box.ends(c.Flat, i) }}
	for _, f := range rows {
		system.Rows = append(system.Rows, c.Flat.Atom(f))
		c.work += len(c.Flat.Atom(f).Terms)
	}
	sum := map[int32]property.Number{}
	for k, multiplier := range c.refute(system) {
		if multiplier.Sign() == 0 {
			continue
		}
		clash = append(clash, c.Nominal(rows[k]))
		for _, t := range system.Rows[k].Terms {
			sum[t.Var.Index] = sum[t.Var.Index].Add(multiplier.Mul(t.Coefficient))
		}
	}
	for _, input := range slices.Sorted(maps.Keys(sum)) {
		switch sum[input].Sign() {
		case 1:
			clash = append(clash, c.box[2*input])
		case -1:
			clash = append(clash, c.box[2*input+1])
		}
	}
	return clash
}

// note counts an empty alternative, whose constraints clash.
func (c *clashSearch) note(clash []property.Formula) {
	c.alternatives++
	if len(c.reasons) == shownClashes {
		return
	}
	if len(clash) == 0 {
		c.reasons = append(c.reasons, c.falsehood())
		return
	}
	var parts []string
	for _, f := range clash[:min(len(clash), shownParts)] {
		left, relation, right := c.Flat.Sides(f)
		parts = append(parts, fmt.Sprintf("%s %v %s", c.spell(left), relation, c.spell(right)))
	}
	if len(clash) > shownParts {
		parts = append(parts, words.Count(len(clash)-shownParts, "more constraint"))
	}
	last := len(parts) - 1
	reason := strings.Join(parts[:last], ", ") + " and " + parts[last] + " cannot hold together"
	c.reasons = append(c.reasons, words.Printable(reason))
}

// falsehood explains why Flat has a condition that is plainly false.
func (m *Model) falsehood() string {
	if len(m.cancelled) == 0 {
		return "the property asserts a condition that never holds"
	}
	left, relation, right := m.Query.Sides(m.cancelled[0])
	return words.Printable(fmt.Sprintf("%s %v %s cannot hold, as the comparisons both ways make those inputs equal",
		m.Query.Spell(left), relation, m.Query.Spell(right)))
}

// spell writes a sum over Flat with the names of the query.
func (m *Model) spell(e property.Expr) string {
	var terms []string
	for _, t := range e.Terms[:min(len(e.Terms), shownParts)] {
		if t.Coefficient.Cmp(property.Int(1)) == 0 {
			terms = append(terms, m.name(t.Var))
		} else {
			terms = append(terms, m.spellNumber(t.Coefficient)+"·"+m.name(t.Var))
		}
	}
	if len(e.Terms) > shownParts {
		terms = append(terms, "("+words.Count(len(e.Terms)-shownParts, "more term")+")")
	}
	if e.Constant.Sign() != 0 || terms == nil {
		terms = append(terms, m.spellNumber(e.Constant))
	}
	return strings.ReplaceAll(strings.Join(terms, " + "), "+ -", "- ")
}

func (m *Model) spellNumber(n property.Number) string {
	if m.rounded {
		return strconv.FormatFloat(roughly(n), 'g', -1, 32)
	}
	return n.String()
}
