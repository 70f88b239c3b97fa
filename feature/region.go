package feature

import (
	"math"
	"slices"
	"strconv"

	"github.com/lodestar-verifier/lodestar/property"
)

// maxChoices is the most values of a whole number that a region lists. A list suits certificates and other
// verifiers; an input with more values is declared an integer.
const maxChoices = 16

// Region returns the condition that the inputs are valid: each in its range, the integers whole, and one input
// of each group 1. The variable of input i is x(i); for a flat query, x is [property.X].
// It fails if [Table.Check] does.
func (t *Table) Region(b *property.Builder, x func(int) property.Var) (property.Formula, error) {
	if err := t.Check(); err != nil {
		return property.False, err
	}
	lo, hi := t.Box()
	var parts []property.Formula
	for i := range t.Inputs {
		if !math.IsInf(lo[i], 0) {
			parts = append(parts, b.Bound(x(i), property.AtLeast, decimal(lo[i])))
		}
		if !math.IsInf(hi[i], 0) {
			parts = append(parts, b.Bound(x(i), property.AtMost, decimal(hi[i])))
		}
	}
	return b.And(append(parts, t.Kinds(b, x))...), nil
}

// Kinds returns the condition that the integers are whole and that one input of each group is 1, for a query
// that also keeps the inputs within the table's [Table.Box].
func (t *Table) Kinds(b *property.Builder, x func(int) property.Var) property.Formula {
	lo, hi := t.Box()
	var parts []property.Formula
	for i, in := range t.Inputs {
		switch {
		case !in.IsWhole() || lo[i] == hi[i]:
		case hi[i]-lo[i] < maxChoices:
			var values []property.Number
			for k := range int(hi[i]-lo[i]) + 1 {
				values = append(values, property.Float(lo[i]).Add(property.Int(int64(k))))
			}
			parts = append(parts, b.OneOf(x(i), values...))
		default:
			b.Integers(x(i))
		}
	}
	for _, g := range t.Groups() {
		if !slices.ContainsFunc(g.Inputs, func(i int) bool { return lo[i] < hi[i] }) {
			continue
		}
		var sum property.Expr
		for _, i := range g.Inputs {
			sum.Terms = append(sum.Terms, property.Term{Coefficient: property.Int(1), Var: x(i)})
		}
		parts = append(parts, b.Compare(sum, property.Equal, property.Int(1).Expr()))
	}
	return b.And(parts...)
}

// decimal returns the shortest decimal that reads as the finite number x.
func decimal(x float64) property.Number {
	n, _ := property.ParseDecimal(strconv.FormatFloat(x, 'e', -1, 64))
	return n
}
