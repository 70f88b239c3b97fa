// Package objective describes a quantity to minimise or maximise: a polynomial in a model's inputs and outputs,
// with any nesting of minima, maxima and absolute values. Build an [Expr], or [Parse] one. All numbers are exact.
package objective

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/property"
)

// An Expr is an immutable expression in the variables of a flat query. The zero value is the number 0.
type Expr struct {
	op     operator
	linear property.Expr // of a leaf
	args   []Expr
}

type operator uint8

const (
	leaf operator = iota
	sum
	product
	greatest
	negation
)

// Linear returns a sum of multiples of [property.X] and [property.Y], and a constant.
func Linear(e property.Expr) Expr { return Expr{linear: e} }

// X returns input i.
func X(i int) Expr { return Linear(property.X(i).Expr()) }

// Y returns output j.
func Y(j int) Expr { return Linear(property.Y(j).Expr()) }

// Constant returns a number.
func Constant(n property.Number) Expr { return Linear(n.Expr()) }

// Sum returns the sum of its arguments.
func Sum(first Expr, rest ...Expr) Expr { return combine(sum, first, rest) }

// Product returns the product of its arguments.
func Product(first Expr, rest ...Expr) Expr { return combine(product, first, rest) }

// Max returns the greatest of its arguments.
func Max(first Expr, rest ...Expr) Expr { return combine(greatest, first, rest) }

// Min returns the least of its arguments.
func Min(first Expr, rest ...Expr) Expr {
	negated := make([]Expr, len(rest))
	for i, e := range rest {
		negated[i] = e.Neg()
	}
	return Max(first.Neg(), negated...).Neg()
}

// Abs returns the absolute value of e.
func Abs(e Expr) Expr { return Max(e, e.Neg()) }

// Neg returns -e.
func (e Expr) Neg() Expr {
	if e.op == negation {
		return e.args[0]
	}
	return Expr{op: negation, args: []Expr{e}}
}

// Minus returns e - f.
func (e Expr) Minus(f Expr) Expr { return Sum(e, f.Neg()) }

func combine(op operator, first Expr, rest []Expr) Expr {
	if len(rest) == 0 {
		return first
	}
	return Expr{op: op, args: slices.Concat([]Expr{first}, rest)}
}

// At returns the exact value of e at a point of a flat query, where the variables that it reads are finite.
func (e Expr) At(p property.Point) property.Number {
	if e.op == leaf {
		value := e.linear.Constant
		for _, t := range e.linear.Terms {
			value = value.Add(t.Coefficient.Mul(property.Float(p.At(t.Var))))
		}
		return value
	}
	value := e.args[0].At(p)
	for _, arg := range e.args[1:] {
		switch next := arg.At(p); {
		case e.op == sum:
			value = value.Add(next)
		case e.op == product:
			value = value.Mul(next)
		case next.Cmp(value) > 0:
			value = next
		}
	}
	if e.op == negation {
		return value.Neg()
	}
	return value
}
