package vnnlib

import (
	"bytes"

	"github.com/lodestar-verifier/lodestar/property"
)

// formula reads a condition, or its opposite if negated.
func (p *parser) formula(negated bool) property.Formula {
	depth, formulas := p.depth, p.rounded.height()
	p.setMark()
	f := p.plainFormula(negated)
	p.marked = false
	if p.err != errShorthand {
		return f
	}
	p.depth, p.equating = depth, false
	p.dropOperands()
	p.rounded.cutTo(formulas)
	line := p.resume.markedLine
	text := p.writeOut()
	if p.err != nil {
		return property.False
	}
	outer := p.lexer
	p.lexer, p.writtenOut = lexer{buf: text, line: line, total: outer.total + p.spent}, true
	p.next()
	f = p.formula(negated)
	err := p.err
	p.lexer, p.writtenOut = outer, false
	if err != nil {
		p.stop(err)
	}
	return f
}

// plainFormula is formula, but stops at a shorthand.
func (p *parser) plainFormula(negated bool) property.Formula {
	if p.isDefined() && p.meetsShorthand() {
		return property.False
	}
	if p.isBoolean() {
		return p.boolean(negated)
	}
	if p.kind != '(' {
		return p.truth(negated)
	}
	p.enter()
	var f property.Formula
	if r, name := p.relation(); r != 0 {
		f = p.comparison(r, name, negated)
	} else {
		f = p.connective(negated)
	}
	p.leave()
	return f
}

func (p *parser) truth(negated bool) property.Formula {
	value := p.is("true")
	if p.kind == end {
		p.unclosed()
	} else if !value && !p.is("false") {
		p.fail("expected a condition in brackets such as (<= Y_0 1.5), found %s", p.found())
	}
	p.next()
	f := property.False
	if value != negated {
		f = property.True
	}
	if p.rounded != nil {
		p.rounded.truth(f)
	}
	return f
}

func (p *parser) connective(negated bool) property.Formula {
	switch {
	case p.is("and"), p.is("or"):
		all, base := p.is("and") != negated, len(p.formulas)
		p.next()
		if p.kind == ')' {
			p.fail("an and or an or has no operands; give it at least one")
		}
		for p.more() {
			f := p.formula(negated)
			p.formulas = append(p.formulas, f)
		}
		return p.join(all, base)
	case p.is("is_int"):
		return p.isInt(negated)
	case p.is("not"):
		p.next()
		return p.formula(!negated)
	case p.is("assert"), p.is("declare-const"), p.kind == end:
		p.unclosed()
		return property.False
	case p.meetsShorthand():
		return property.False
	}
	return p.infix(negated)
}

// join pops the formulas from base up, and returns their conjunction if all, else their disjunction.
func (p *parser) join(all bool, base int) property.Formula {
	parts := p.formulas[base:]
	p.formulas = p.formulas[:base]
	if p.rounded != nil && p.err == nil {
		p.rounded.join(all, len(parts))
	}
	return join(&p.build, all, parts)
}

func join(b *property.Builder, all bool, parts []property.Formula) property.Formula {
	if all {
		return b.And(parts...)
	}
	return b.Or(parts...)
}

// relation returns the comparison that the current token names, or zero.
func (p *parser) relation() (property.Relation, string) {
	if p.kind == word && (p.text[0] <= '>' || p.is("distinct")) { // the signs come before the letters
		switch string(p.text) {
		case "<=":
			return property.AtMost, "<="
		case ">=":
			return property.AtLeast, ">="
		case "<":
			return property.Less, "<"
		case ">":
			return property.Greater, ">"
		case "=", "==":
			return property.Equal, "="
		case "!=", "distinct":
			return property.NotEqual, "!="
		}
		if sign := len(p.text) - len(bytes.TrimLeft(p.text, "<>=!")); sign > 0 && sign < len(p.text) {
			p.shorten(sign) // no space need follow it
			return p.relation()
		}
	}
	return 0, ""
}

// comparison reads the operands of r. As in SMT-LIB, (<= a b c) means a ≤ b and b ≤ c.
func (p *parser) comparison(r property.Relation, name string, negated bool) property.Formula {
	line, base := p.line, len(p.formulas)
	p.next()
	if p.kind == ')' {
		p.fail("%s has no operands; it needs two", name)
	}
	if p.isGroup() {
		return p.category(r, negated)
	}
	p.equating = r == property.Equal || r == property.NotEqual
	left := p.expression()
	if p.kind == ')' {
		p.failAt(line, "%s has only one operand; it needs two", name)
	}
	for p.more() {
		right := p.expression()
		p.formulas = append(p.formulas, p.compare(left, r, right, negated))
		left = right
	}
	p.equating = false
	if r == property.NotEqual && len(p.formulas) > base+1 {
		p.failAt(line, "%s takes two operands; compare each pair by itself", name)
	}
	p.dropOperands()
	return p.join(!negated, base)
}

// infix reads "a < b", which some benchmarks write in place of "< a b".
func (p *parser) infix(negated bool) property.Formula {
	_, flat := p.flatVar()
	_, tensor := p.names[string(p.text)]
	if p.kind != '(' && !(p.kind == word && (flat || tensor || startsNumber(p.text[0]) || p.isFeature())) {
		p.fail("%s is not a supported operator for a condition; "+
			"use and, or, not, =>, xor, ite, let, <=, >=, <, >, = or !=", p.found())
	}
	left := p.expression()
	r, _ := p.relation()
	if r == 0 {
		p.fail("expected a comparison such as (<= a b), found an expression followed by %s", p.found())
		return property.False
	}
	p.next()
	right := p.expression()
	f := p.compare(left, r, right, negated)
	p.dropOperands()
	return f
}

func (p *parser) dropOperands() {
	p.terms = p.terms[:0]
	if p.rounded != nil {
		p.rounded.dropOperands()
	}
}

func (p *parser) compare(left expr, r property.Relation, right expr, negated bool) property.Formula {
	if negated {
		r = r.Not()
	}
	if p.err != nil {
		return property.False
	}
	if p.rounded != nil {
		p.rounded.compare(r)
	}
	switch {
	case p.isVariable(left) && right.isConstant():
		return p.build.Bound(p.terms[left.from].Var, r, right.constant)
	case p.isVariable(right) && left.isConstant():
		return p.build.Bound(p.terms[right.from].Var, r.Mirror(), left.constant)
	}
	return p.build.Compare(p.export(left), r, p.export(right))
}
