package property

import (
	"cmp"
	"slices"
)

// An Expr is the sum of Terms and Constant. Its methods return new expressions.
type Expr struct {
	Terms    []Term
	Constant Number
}

// Expr returns v as an expression.
func (v Var) Expr() Expr { return Expr{Terms: []Term{{Int(1), v}}} }

// Expr returns n as an expression.
func (n Number) Expr() Expr { return Expr{Constant: n} }

// Plus returns e + f.
func (e Expr) Plus(f Expr) Expr {
	return Expr{slices.Concat(e.Terms, f.Terms), e.Constant.Add(f.Constant)}
}

// Minus returns e - f.
func (e Expr) Minus(f Expr) Expr { return e.Plus(f.Times(Int(-1))) }

// Times returns n·e.
func (e Expr) Times(n Number) Expr {
	terms := make([]Term, len(e.Terms))
	for i, t := range e.Terms {
		terms[i] = Term{t.Coefficient.Mul(n), t.Var}
	}
	return Expr{terms, e.Constant.Mul(n)}
}

// Collected returns e with one term for each variable, in order, and none that is zero.
func (e Expr) Collected() Expr { return Expr{collect(slices.Clone(e.Terms)), e.Constant} }

func compareVars(v, w Var) int {
	return cmp.Or(cmp.Compare(v.Tensor, w.Tensor), cmp.Compare(v.Index, w.Index))
}

// collect sorts terms by variable, adds up those that share one and drops zeros, in place.
func collect(terms []Term) []Term {
	slices.SortFunc(terms, func(s, t Term) int { return compareVars(s.Var, t.Var) })
	sums := terms[:0]
	for _, t := range terms {
		if last := len(sums) - 1; last >= 0 && sums[last].Var == t.Var {
			sums[last].Coefficient = sums[last].Coefficient.Add(t.Coefficient)
		} else {
			sums = append(sums, t)
		}
	}
	return slices.DeleteFunc(sums, func(t Term) bool { return t.Coefficient.Sign() == 0 })
}

// A Relation is the set of orders that a comparison accepts.
type Relation uint8

// The relations.
const (
	Less Relation = 1 << iota
	Equal
	Greater
	AtMost   = Less | Equal
	AtLeast  = Greater | Equal
	NotEqual = Less | Greater
)

// Not returns the relation that holds exactly where r does not.
func (r Relation) Not() Relation { return r ^ (Less | Equal | Greater) }

// Mirror returns r with its two sides exchanged.
func (r Relation) Mirror() Relation { return r&Equal | r&Less<<2 | r&Greater>>2 }

// String returns the relation's usual sign, such as "<=".
func (r Relation) String() string {
	return [...]string{"never", "<", "=", "<=", ">", "!=", ">=", "always"}[r&7]
}

// Relation returns Less or AtMost.
func (a Atom) Relation() Relation {
	if a.Strict {
		return Less
	}
	return AtMost
}

// Relation returns how b's variable stands to its value.
func (b *Bound) Relation() Relation {
	r := Atom{Strict: b.Strict}.Relation()
	if b.Upper {
		return r
	}
	return r.Mirror()
}

// Sides returns an atom as people write it, with positive coefficients and the number on the right.
func (q *Query) Sides(f Formula) (left Expr, r Relation, right Expr) {
	a := q.Atom(f)
	r = a.Relation()
	right.Constant = a.Limit
	for _, t := range a.Terms {
		if t.Coefficient.Sign() > 0 {
			left.Terms = append(left.Terms, t)
		} else {
			right.Terms = append(right.Terms, Term{t.Coefficient.Neg(), t.Var})
		}
	}
	if len(left.Terms) == 0 {
		return Expr{Terms: right.Terms}, r.Mirror(), a.Limit.Neg().Expr()
	}
	return left, r, right
}
