package vnnlib

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// An expander writes one condition out without shorthands. After an error it does no more work.
type expander struct {
	*parser
	line int // on which the condition starts
	text []byte
}

// A scope gives names their meanings.
type scope struct {
	bound   map[string][]*tree // by a let or as a parameter, the innermost last
	visible int                // how many of the definitions
}

// nodeBytes is what a node of a tree counts for against the limit on expansion.
const nodeBytes = 8

// afford counts some work, and reports whether to go on.
func (e *expander) afford(bytes, depth int) bool {
	e.spent += bytes
	if e.spent > expansionBytes+expansionPerByte*e.total {
		e.failAt(e.line, "written out, let, define-fun, ite and xor pass the limit of 16 MiB and %d bytes for each byte "+
			"of the file; use long definitions less often, and fewer ite in one comparison", expansionPerByte)
	} else if depth > maxDepth {
		e.failAt(e.line, "written out, let, define-fun, ite and xor nest deeper than the limit of %d", maxDepth)
	}
	return e.err == nil
}

// list returns the tree of some items that are resolved.
func (e *expander) list(line int, items ...*tree) *tree {
	t := &tree{items: items, line: line}
	t.chooses = t.head() == "ite"
	t.condition = startsCondition(t.head()) || len(items) == 3 && slices.Contains(comparisons, items[1].word)
	if t.chooses && len(items) == 4 {
		t.condition = items[2].condition || items[3].condition
	}
	for _, item := range items {
		t.depth = max(t.depth, item.depth+1)
		t.chooses = t.chooses || item.chooses
	}
	if t.head() == "ite" && len(items) != 4 {
		e.failAt(line, "ite takes a condition and two alternatives")
	}
	e.afford(nodeBytes*len(items), t.depth)
	return t
}

// resolve returns t with what each name of a let or a definition stands for in its place.
func (e *expander) resolve(t *tree, s scope, depth int) *tree {
	switch {
	case !e.afford(1, depth):
		return t
	case t.word != "":
		if meanings := s.bound[unquoted(t.word)]; len(meanings) > 0 {
			return meanings[len(meanings)-1]
		}
		if d := e.lookUp(t, s); d != nil {
			return e.call(d, t, nil, depth)
		}
		return &tree{word: t.word, line: t.line, condition: t.word == "true" || t.word == "false"}
	case t.head() == "let":
		return e.let(t, s, depth)
	}
	items := slices.Clone(t.items)
	var d *definition
	for i, item := range items {
		if i == 0 && len(items) > 1 {
			d = e.lookUp(item, s)
		}
		if i > 0 || d == nil || len(d.parameters) == 0 {
			items[i] = e.resolve(item, s, depth+1)
		}
	}
	if d != nil && len(d.parameters) > 0 {
		return e.call(d, items[0], items[1:], depth)
	}
	if t.head() == "ite" {
		return e.ite(t.line, items)
	}
	return e.list(t.line, items...)
}

// lookUp returns the definition that a word names, or nil.
func (e *expander) lookUp(name *tree, s scope) *definition {
	d := e.definitions[unquoted(name.word)]
	if d != nil && d.number >= s.visible {
		e.failAt(name.line, "%.60q is used before its definition is complete; define it earlier, without recursion",
			name.word)
		return nil
	}
	return d
}

func (e *expander) call(d *definition, name *tree, arguments []*tree, depth int) *tree {
	if len(arguments) != len(d.parameters) {
		e.failAt(name.line, "%.60q takes %s, but is given %d", name.word,
			words.Count(len(d.parameters), "argument"), len(arguments))
		return name
	}
	if len(arguments) == 0 {
		return d.body
	}
	inner := scope{bound: map[string][]*tree{}, visible: d.number}
	for i, parameter := range d.parameters {
		inner.bound[parameter] = arguments[i : i+1 : i+1]
	}
	return e.resolve(d.body, inner, depth+1)
}

// let resolves (let ((NAME VALUE) ...) BODY). As in SMT-LIB, the values do not see each other's names.
func (e *expander) let(t *tree, s scope, depth int) *tree {
	var names []string
	var values []*tree
	wellFormed := len(t.items) == 3 && len(t.items[1].items) > 0
	for i := 0; wellFormed && i < len(t.items[1].items); i++ {
		binding := t.items[1].items[i]
		wellFormed = isBinding(binding)
		if wellFormed {
			names = append(names, unquoted(binding.head()))
			values = append(values, e.resolve(binding.items[1], s, depth+1))
		}
	}
	if !wellFormed || hasRepeats(names) {
		e.failAt(t.line, "this let is malformed; write it as (let ((a (+ X_0 X_1)) (b 2.0)) (<= a b)), "+
			"with names that differ and are no operators")
		return t
	}
	if s.bound == nil {
		s.bound = map[string][]*tree{}
	}
	for i, name := range names {
		s.bound[name] = append(s.bound[name], values[i])
	}
	body := e.resolve(t.items[2], s, depth+1)
	for _, name := range names {
		s.bound[name] = s.bound[name][:len(s.bound[name])-1]
	}
	return body
}

// ite returns the tree of (ite CONDITION THEN ELSE). SMT-LIB has no abs of reals, so people write that as
// (ite (< x 0) (- x) x), which becomes an abs again.
func (e *expander) ite(line int, items []*tree) *tree {
	if len(items) != 4 {
		return e.list(line, items...)
	}
	test := items[1]
	positive, negative := items[2], items[3]
	if test.head() == "<" || test.head() == "<=" {
		positive, negative = negative, positive
	} else if test.head() != ">" && test.head() != ">=" {
		return e.list(line, items...)
	}
	isZero := len(test.items) == 3 && (test.items[2].word == "0" || test.items[2].word == "0.0")
	isNegation := negative.head() == "-" && len(negative.items) == 2
	if isZero && isNegation && e.same(test.items[1], positive) && e.same(negative.items[1], positive) {
		return e.list(line, &tree{word: "abs"}, positive)
	}
	return e.list(line, items...)
}

func (e *expander) same(s, t *tree) bool {
	return s == t || e.afford(1, 0) && s.word == t.word && slices.EqualFunc(s.items, t.items, e.same)
}

func (e *expander) write(text string) {
	if e.afford(len(text), 0) {
		e.text = append(e.text, text...)
	}
}

// condition writes a tree that is resolved, with only and, or and not above its comparisons.
func (e *expander) condition(t *tree) {
	if e.err != nil {
		return
	}
	operator, operands := t.head(), t.items[min(1, len(t.items)):]
	isCondition := func(t *tree) bool { return t.condition }
	equalities := []string{"=", "==", "!=", "distinct"}
	equates := slices.Contains(equalities, operator) && slices.ContainsFunc(operands, isCondition)
	switch {
	case (operator == "=>" || operator == "xor" || equates) && len(operands) < 2:
		e.failAt(t.line, "%s has too few operands; it needs two", operator)
	case operator == "and" || operator == "or" || operator == "not":
		e.write("(" + operator)
		for _, operand := range operands {
			e.write(" ")
			e.condition(operand)
		}
		e.write(")")
	case operator == "=>":
		e.condition(e.implication(t.line, operands))
	case operator == "xor":
		e.condition(e.parity(t.line, operands))
	case equates:
		e.condition(e.equivalence(t.line, operator, operands))
	case operator == "ite":
		e.branch(operands[0], operands[1], operands[2])
	case t.chooses:
		test, then, otherwise := e.lift(t)
		e.branch(test, then, otherwise)
	default:
		e.plain(t)
	}
}

// apply returns the tree of an operator and its operands.
func (e *expander) apply(line int, operator string, operands ...*tree) *tree {
	return e.list(line, append([]*tree{{word: operator}}, operands...)...)
}

// implication rewrites (=> a b c), which is a ⇒ (b ⇒ c).
func (e *expander) implication(line int, operands []*tree) *tree {
	ways := slices.Clone(operands)
	for i, premise := range operands[:len(operands)-1] {
		ways[i] = e.apply(line, "not", premise)
	}
	return e.apply(line, "or", ways...)
}

// parity rewrites xor by halves, so that it grows with the square of its operands.
func (e *expander) parity(line int, operands []*tree) *tree {
	if len(operands) == 1 {
		return operands[0]
	}
	left, right := e.parity(line, operands[:len(operands)/2]), e.parity(line, operands[len(operands)/2:])
	return e.apply(line, "ite", left, e.apply(line, "not", right), right)
}

// equivalence rewrites = or != between conditions.
func (e *expander) equivalence(line int, operator string, operands []*tree) *tree {
	if operator == "!=" || operator == "distinct" {
		if len(operands) > 2 {
			e.failAt(line, "%s takes two operands; compare each pair by itself", operator)
		}
		return e.parity(line, operands)
	}
	var pairs []*tree
	for i := 1; i < len(operands); i++ {
		pairs = append(pairs, e.apply(line, "ite", operands[i-1], operands[i], e.apply(line, "not", operands[i])))
	}
	return e.apply(line, "and", pairs...)
}

// branch writes the choice between two conditions.
func (e *expander) branch(test, then, otherwise *tree) {
	e.write("(or (and ")
	e.condition(test)
	e.write(" ")
	e.condition(then)
	e.write(") (and (not ")
	e.condition(test)
	e.write(") ")
	e.condition(otherwise)
	e.write("))")
}

// lift returns the test of the first ite in t, and t with each of its alternatives in its place.
func (e *expander) lift(t *tree) (test, then, otherwise *tree) {
	if t.head() == "ite" {
		return t.items[1], t.items[2], t.items[3]
	}
	i := slices.IndexFunc(t.items, func(item *tree) bool { return item.chooses })
	first, second := slices.Clone(t.items), slices.Clone(t.items)
	test, first[i], second[i] = e.lift(t.items[i])
	return test, e.list(t.line, first...), e.list(t.line, second...)
}

// plain writes a tree as it is.
func (e *expander) plain(t *tree) {
	if t.word != "" || e.err != nil {
		e.write(t.word)
		return
	}
	e.write("(")
	for _, item := range t.items {
		e.plain(item)
		e.write(" ")
	}
	e.write(")")
}
