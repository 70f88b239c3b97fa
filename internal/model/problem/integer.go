package problem

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/property"
)

// markIntegers declares in Flat the inputs that are whole.
func (f *flattening) markIntegers() error {
	f.whole = map[property.Var]bool{}
	for _, v := range f.Query.Integers() {
		if !f.Query.IsInput(v) {
			return fmt.Errorf("%s is declared an integer, but the model does not compute it as one; declare it as real",
				f.Query.Name(v))
		}
		f.whole[f.FlatVar(v)] = true
		f.Integers(f.FlatVar(v))
	}
	return nil
}

// isWhole reports whether a sum over Flat takes only whole values.
func (f *flattening) isWhole(terms ...property.Term) bool {
	fractional := func(t property.Term) bool { return !f.whole[t.Var] || !t.Coefficient.IsInteger() }
	return len(f.whole) > 0 && !slices.ContainsFunc(terms, fractional)
}

// wholeAtMost returns the condition that a whole sum is at most a limit, or below it, as a closed bound at an integer.
func (f *flattening) wholeAtMost(a property.Atom) property.Formula {
	return f.Compare(property.Expr{Terms: a.Terms}, property.AtMost, a.Limit.LastInteger(a.Strict).Expr())
}

// isInteger reports whether input i of Base takes only whole values.
func (m *Model) isInteger(i int) bool { return m.discrete != nil && m.discrete.whole[i] }
