package feature

import (
	"fmt"
	"math"
	"strconv"

	"github.com/lodestar-verifier/lodestar/property"
)

// maxChoices is the most values of a whole number that a region lists.
const maxChoices = 1 << 12

// Region returns the condition that the inputs are valid: each in its range, the integers whole, and one input
// of each group 1. The variable of input i is x(i); for a flat query, x is [property.X].
func (t *Table) Region(b *property.Builder, x func(int) property.Var) (property.Formula, error) {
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
	kinds, err := t.Kinds(b, x, lo, hi)
	return b.And(append(parts, kinds)...), err
}

// Kinds returns the condition that the integers are whole and that one input of each group is 1, for a query
// that also keeps the inputs from lo to hi.
func (t *Table) Kinds(b *property.Builder, x func(int) property.Var, lo, hi []float64) (property.Formula, error) {
	var parts []property.Formula
	for i, in := range t.Inputs {
		if !in.IsWhole() {
			continue
		}
		first, last := math.Ceil(lo[i]), math.Floor(hi[i])
		if !(last-first < maxChoices) {
			return property.False, fmt.Errorf("the integer %.40q has more than %d values; narrow its range, "+
				"or give it the kind real", in.Name, maxChoices)
		}
		var values []property.Formula
		for k := range int(last - first + 1) {
			values = append(values, b.Bound(x(i), property.Equal, property.Float(first+float64(k))))
		}
		parts = append(parts, b.Or(values...))
	}
	for _, g := range t.Groups() {
		var sum property.Expr
		for _, i := range g.Inputs {
			sum.Terms = append(sum.Terms, property.Term{Coefficient: property.Int(1), Var: x(i)})
		}
		parts = append(parts, b.Compare(sum, property.Equal, property.Int(1).Expr()))
	}
	return b.And(parts...), nil
}

// decimal returns the shortest decimal that reads as the finite number x.
func decimal(x float64) property.Number {
	n, _ := property.ParseDecimal(strconv.FormatFloat(x, 'e', -1, 64))
	return n
}
