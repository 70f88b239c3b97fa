package vnnlib

import (
	"bytes"

	"github.com/lodestar-verifier/lodestar/property"
)

// An expr is a constant plus parser.terms[from:to]. The terms of consecutive operands are
// adjacent, so a sum copies nothing.
type expr struct {
	constant property.Number
	from, to int32
}

func (e expr) isConstant() bool { return e.from == e.to }

func (p *parser) export(e expr) property.Expr {
	return property.Expr{Terms: p.terms[e.from:e.to], Constant: e.constant}
}

// isVariable reports whether e is one variable and nothing more.
func (p *parser) isVariable(e expr) bool {
	return e.to == e.from+1 && e.constant == property.Number{} && p.terms[e.from].Coefficient == property.Int(1)
}

func startsNumber(c byte) bool { return c-'0' <= 9 || c == '-' || c == '+' || c == '.' }

// expression reads a polynomial.
func (p *parser) expression() expr {
	e := expr{from: int32(len(p.terms)), to: int32(len(p.terms))}
	switch {
	case p.kind == '(':
		p.enter()
		e = p.arithmetic()
		p.leave()
	case p.kind == end:
		p.unclosed()
	case p.kind != word:
		p.fail("expected a number, a variable or an expression, found %s", p.found())
	case startsNumber(p.text[0]):
		var err error
		e.constant, err = property.ParseDecimal(p.text)
		if err != nil {
			e.constant = p.numberBeforeName(err)
		}
		if p.rounded != nil {
			p.rounded.constant(e.constant)
		}
		p.next()
	case (p.definitions != nil || p.equating) && p.meetsShorthand():
	default:
		v := p.variable()
		p.terms = append(p.terms, property.Term{Coefficient: property.Int(1), Var: v})
		if p.rounded != nil {
			p.rounded.variable(v)
		}
		e.to++
	}
	return e
}

// numberBeforeName reads the start of a word such as 2.0X, where X is declared. Any other word fails
// with the error that it gave as a number.
func (p *parser) numberBeforeName(err error) property.Number {
	name := bytes.TrimLeft(p.text, "-.0123456789")
	digits := len(p.text) - len(name)
	n, malformed := property.ParseDecimal(p.text[:digits])
	if tensor, declared := p.names[string(name)]; declared && tensor >= 0 && malformed == nil {
		p.shorten(digits)
	} else {
		p.fail("%s is %v; write numbers like 1000.5 or -1e-3", p.found(), err)
	}
	return n
}

// startsWithOperator reports whether the current word is an operator with its first operand right after it.
// A minus before a digit is always the sign of a number.
func (p *parser) startsWithOperator() bool {
	if p.kind != word || len(p.text) < 2 {
		return false
	}
	first, second := p.text[0], p.text[1]
	return first == '+' || first == '*' || first == '-' && second != '.' && second-'0' > 9
}

// arithmetic reads an operator and its operands.
func (p *parser) arithmetic() expr {
	var op byte
	line := p.line
	if p.startsWithOperator() {
		p.shorten(1)
	}
	switch {
	case p.is("+"), p.is("-"), p.is("*"), p.is("/"):
		op = p.text[0]
	case p.is("abs"):
		return p.abs()
	case p.is("assert"), p.kind == end:
		p.unclosed()
	case p.meetsShorthand():
	default:
		p.fail("%s is not a supported operator for an expression; "+
			"use +, -, *, /, abs, ite or let, or look for a missing ) before it", p.found())
	}
	p.next()
	e := p.expression()
	if op == '-' && !p.more() {
		p.scale(&e, property.Int(-1))
	} else if op == '/' && p.kind == ')' {
		p.failAt(line, "/ has only one operand; it needs two")
	}
	operands := 1
	for ; p.more(); operands++ {
		e = p.apply(op, e, p.expression(), line)
		p.checkSize(e.constant)
	}
	if p.rounded != nil && p.err == nil {
		p.rounded.operate(op, operands)
	}
	return e
}

// abs reads that operator and its operand.
func (p *parser) abs() expr {
	line := p.line
	p.next()
	e := p.expression()
	if p.more() {
		p.failAt(line, "abs takes one operand")
	}
	if p.rounded != nil && p.err == nil {
		p.rounded.abs()
	}
	if e.isConstant() {
		e.constant = e.constant.Mul(property.Int(int64(e.constant.Sign())))
		return e
	}
	v, err := p.build.Abs(p.export(e))
	if err != nil {
		p.failAt(line, "%v; nest abs less deeply", err)
	}
	return p.replace(e, v)
}

// apply returns "e op f", for adjacent operands.
func (p *parser) apply(op byte, e, f expr, line int) expr {
	switch {
	case op == '-':
		p.scale(&f, property.Int(-1))
		fallthrough
	case op == '+':
		e.constant = e.constant.Add(f.constant)
		e.to = f.to
	case op == '*' && f.isConstant():
		p.scale(&e, f.constant)
	case op == '*' && e.isConstant():
		p.scale(&f, e.constant)
		return f
	case op == '*':
		return p.product(e, f, line)
	case !f.isConstant():
		p.failAt(line, "division by %s is not polynomial; divide by numbers only", p.firstName(f))
	case f.constant.Sign() == 0:
		p.failAt(line, "division by zero")
	default:
		p.scale(&e, f.constant.Inv())
	}
	return e
}

// product replaces two adjacent operands by a variable that stands for their product.
func (p *parser) product(e, f expr, line int) expr {
	v, err := p.build.Product(p.export(e), p.export(f))
	if err != nil {
		p.failAt(line, "%v; multiply fewer variables together", err)
	}
	return p.replace(e, v)
}

// replace puts a variable in the place of e, and of the operands after it.
func (p *parser) replace(e expr, v property.Var) expr {
	p.terms = append(p.terms[:e.from], property.Term{Coefficient: property.Int(1), Var: v})
	return expr{from: e.from, to: e.from + 1}
}

func (p *parser) scale(e *expr, factor property.Number) {
	p.scaled += int64(e.to - e.from)
	if p.scaled > maxScaling*int64(p.total) {
		p.fail("long sums are multiplied over and over, past the limit of %d products for each byte of the file; "+
			"multiply the factors out", maxScaling)
	}
	e.constant = e.constant.Mul(factor)
	for i := e.from; i < e.to && p.err == nil; i++ {
		t := &p.terms[i]
		t.Coefficient = t.Coefficient.Mul(factor)
		p.checkSize(t.Coefficient)
	}
}

func (p *parser) checkSize(n property.Number) {
	if n.Bits() > maxNumberBits {
		p.fail("arithmetic here gives a number longer than the limit of %d bits; write fewer digits", maxNumberBits)
	}
}

// firstName names a variable of e, for a message.
func (p *parser) firstName(e expr) string {
	switch {
	case p.err != nil:
		return ""
	case p.terms[e.from].Var.IsProduct():
		return "a product"
	}
	d := p.declared
	if p.names == nil {
		d = property.Flat(0, 0)
	}
	return d.Name(p.terms[e.from].Var)
}
