package problem

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// hasIntegers reports whether some variable of the query is whole, by its declaration or by its type in the model.
func (m *Model) hasIntegers() bool {
	for t, tensor := range m.Query.Tensors {
		layers := m.Networks[tensor.Network].Layers
		if slices.ContainsFunc(m.values[t], func(v network.Value) bool { return layers[v].Type.IsInteger() }) {
			return true
		}
	}
	return len(m.Query.Integers()) > 0
}

// markIntegers finds the variables of Flat that are whole, and declares the inputs among them. It returns the
// condition that those are within the ranges of their types.
func (f *flattening) markIntegers() (ranges []property.Formula, err error) {
	f.whole = map[property.Var]bool{}
	for t, tensor := range f.Query.Tensors {
		net, first := f.Networks[tensor.Network], 0
		for _, value := range f.values[t] {
			for i := 0; i < net.Size(value) && net.Layers[value].Type.IsInteger(); i++ {
				f.whole[f.FlatVar(property.Var{Tensor: int32(t), Index: int32(first + i)})] = true
			}
			first += net.Size(value)
		}
	}
	for _, v := range f.Query.Integers() {
		if !f.Query.IsInput(v) && !f.whole[f.FlatVar(v)] {
			return nil, fmt.Errorf("%s is declared an integer, but its type in the model is floating-point; "+
				"declare it as real", f.Query.Name(v))
		}
		f.whole[f.FlatVar(v)] = true
	}
	for i := 0; i < len(f.types) && len(f.whole) > 0; i++ {
		x := property.X(i)
		if f.whole[x] {
			f.Integers(x)
		}
		if least, greatest := f.types[i].Range(); f.types[i].IsInteger() {
			ranges = append(ranges,
				f.Bound(x, property.AtLeast, property.Float(least)), f.Bound(x, property.AtMost, property.Float(greatest)))
		}
	}
	return ranges, nil
}

// isWhole reports whether a sum over Flat takes only whole values.
func (f *flattening) isWhole(terms ...property.Term) bool {
	fractional := func(t property.Term) bool { return !f.whole[t.Var] || !t.Coefficient.IsInteger() }
	return len(f.whole) > 0 && !slices.ContainsFunc(terms, fractional)
}

// tieRoom is how far past an integer a comparison of whole outputs is put. Nothing is then a tie, and a bound
// needs to gain little more.
var tieRoom = property.Float(1.0 / 64)

// wholeAtMost returns an atom on a whole sum, with the last integer that it admits for its limit.
func (f *flattening) wholeAtMost(a property.Atom) property.Formula {
	limit := a.Limit.LastInteger(a.Strict)
	if slices.ContainsFunc(a.Terms, func(t property.Term) bool { return t.Var.Tensor != property.X(0).Tensor }) {
		limit = limit.Add(tieRoom)
	}
	return f.Compare(property.Expr{Terms: a.Terms}, property.AtMost, limit.Expr())
}

// IsInteger reports whether input i of Base takes only whole values.
func (m *Model) IsInteger(i int) bool { return m.discrete != nil && m.discrete.whole[i] }
