package property

import (
	"math"
	"math/big"
	"slices"
)

// Integers declares that variables take only whole values, in the whole query. That narrows the region of an
// input, whatever its type in the model. Any other variable must have an integer type in the model.
func (b *Builder) Integers(vars ...Var) { b.integers = append(b.integers, vars...) }

// OneOf returns the condition that v equals one of the values.
func (b *Builder) OneOf(v Var, values ...Number) Formula {
	parts := make([]Formula, len(values))
	for i, value := range values {
		parts[i] = b.Bound(v, Equal, value)
	}
	return b.Or(parts...)
}

// OneHot returns the condition that one of some inputs is 1 and the others are 0. It declares them [Builder.Integers].
func (b *Builder) OneHot(vars ...Var) Formula {
	b.Integers(vars...)
	var sum Expr
	var parts []Formula
	for _, v := range vars {
		sum.Terms = append(sum.Terms, Term{Int(1), v})
		parts = append(parts, b.Bound(v, AtLeast, Int(0)), b.Bound(v, AtMost, Int(1)))
	}
	return b.And(append(parts, b.Compare(sum, Equal, Int(1).Expr()))...)
}

// Integers returns the variables that are declared to be whole, in order.
func (q *Query) Integers() []Var { return q.integers }

// IsInteger reports whether v is one of [Query.Integers].
func (q *Query) IsInteger(v Var) bool {
	_, found := slices.BinarySearchFunc(q.integers, v, compareVars)
	return found
}

// Fractional returns those of [Query.Integers] that are not whole at p.
func (q *Query) Fractional(p Point) (vars []Var) {
	for _, v := range q.integers {
		if x := p.At(v); x != math.Floor(x) {
			vars = append(vars, v)
		}
	}
	return vars
}

// IsInteger reports whether n is whole.
func (n Number) IsInteger() bool {
	if n.rat != nil {
		return n.rat.IsInt()
	}
	return n.two >= 0 && n.five >= 0
}

// Floor returns the greatest integer that is at most n.
func (n Number) Floor() Number {
	if n.IsInteger() {
		return n
	}
	r := n.Rat()
	return FromRat(new(big.Rat).SetInt(new(big.Int).Div(r.Num(), r.Denom())))
}

// LastInteger returns the greatest integer that is at most n or, if strict, below it.
func (n Number) LastInteger(strict bool) Number {
	if strict && n.IsInteger() {
		return n.Add(Int(-1))
	}
	return n.Floor()
}
