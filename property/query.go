// Package property describes the unwanted case that a verifier looks for: linear or polynomial
// constraints on the inputs, hidden values and outputs of one or more networks, under any nesting of
// and and or. All numbers are exact, and comparisons keep their strictness. A query may also carry a
// reading in float32: see [Query.InFloat32].
//
// Make a [Query] with a [Builder] or a [Robustness], or read one with package vnnlib.
package property

import (
	"iter"
	"slices"
)

// A Query is an immutable property. A point at which it holds is a counterexample.
// Its declarations and the slices that its methods return must not be changed.
type Query struct {
	Declarations
	store
	root      Formula
	inFloat32 *Query
}

// A Formula is a handle on a condition within one [Builder] and the [Query] that it builds.
// A comparison that is written many times in the same way is stored once and has one handle, unless
// the query has over half a million distinct bounds.
type Formula uint32

// A Kind tells what a [Formula] is.
type Kind uint8

// The kinds of formula. The last two are the atoms.
const (
	And      Kind = iota // all of Query.Parts hold
	Or                   // one of Query.Parts holds
	Bounding             // Query.Bound holds: one variable against a number
	Linear               // Query.Atom holds: several variables against a number
)

// True and False are the empty conjunction and disjunction.
const (
	True  = Formula(And)
	False = Formula(Or)
)

func handle(k Kind, index int) Formula { return Formula(index)<<2 | Formula(k) }

// Kind returns the kind of f.
func (f Formula) Kind() Kind { return Kind(f & 3) }

// IsAtom reports whether f is a single inequality.
func (f Formula) IsAtom() bool { return f.Kind() >= Bounding }

func (f Formula) index() int { return int(f >> 2) }

// A Bound says Var ≤ Value if Upper, else Var ≥ Value; without equality if Strict.
type Bound struct {
	Var           Var
	Value         Number
	Upper, Strict bool
}

// An Atom says that the sum of Terms is at most Limit, or below it if Strict.
// Its terms are sorted by variable, distinct, and not zero.
type Atom struct {
	Terms  []Term
	Limit  Number
	Strict bool
}

// A Term is a multiple of a variable.
type Term struct {
	Coefficient Number
	Var         Var
}

// store holds the formulas. Group i > 0 has the parts from starts[i-1] to starts[i].
type store struct {
	bounds     boundList
	atoms      []Atom
	products   []Product
	operations []Operation
	integers   []Var // sorted and distinct in a Query
	starts     []uint32
	parts      []Formula
}

// Root returns the whole condition.
func (q *Query) Root() Formula { return q.root }

// Parts returns the operands of an And or an Or.
func (q *Query) Parts(f Formula) []Formula {
	i := f.index()
	if i == 0 {
		return nil
	}
	return q.parts[q.starts[i-1]:q.starts[i]:q.starts[i]]
}

// Conjuncts appends to list the atoms and disjunctions that together make up f.
func (q *Query) Conjuncts(list []Formula, f Formula) []Formula {
	if f.Kind() != And {
		return append(list, f)
	}
	list = slices.Grow(list, len(q.Parts(f)))
	for _, part := range q.Parts(f) {
		list = q.Conjuncts(list, part)
	}
	return list
}

// Bound returns a formula of kind Bounding.
func (q *Query) Bound(f Formula) *Bound { return q.bounds.at(f.index()) }

// Atom returns a formula of kind Bounding or Linear, in the general form.
func (q *Query) Atom(f Formula) Atom {
	if f.Kind() == Linear {
		return q.atoms[f.index()]
	}
	b := q.Bound(f)
	if b.Upper {
		return Atom{[]Term{{Int(1), b.Var}}, b.Value, b.Strict}
	}
	return Atom{[]Term{{Int(-1), b.Var}}, b.Value.Neg(), b.Strict}
}

// Atoms yields the handle of each atom once.
func (q *Query) Atoms() iter.Seq[Formula] {
	return func(yield func(Formula) bool) {
		for i := range q.bounds.len + len(q.atoms) {
			f := handle(Bounding, i)
			if i >= q.bounds.len {
				f = handle(Linear, i-q.bounds.len)
			}
			if !yield(f) {
				return
			}
		}
	}
}

// Vars yields the variables of an atom.
func (q *Query) Vars(f Formula) iter.Seq[Var] {
	return func(yield func(Var) bool) {
		if f.Kind() == Bounding {
			yield(q.Bound(f).Var)
			return
		}
		for _, t := range q.atoms[f.index()].Terms {
			if !yield(t.Var) {
				return
			}
		}
	}
}

// OnInputs reports whether f reads nothing but inputs.
func (q *Query) OnInputs(f Formula) bool {
	if !f.IsAtom() {
		return !slices.ContainsFunc(q.Parts(f), func(part Formula) bool { return !q.OnInputs(part) })
	}
	for v := range q.Vars(f) {
		if !q.IsInput(v) {
			return false
		}
	}
	return true
}

// Compared returns the two variables of an atom that says no more than a ≤ b or a < b.
func (q *Query) Compared(f Formula) (a, b Var, ok bool) {
	if f.Kind() != Linear {
		return a, b, false
	}
	atom := q.Atom(f)
	s, t := atom.Terms[0], atom.Terms[1]
	if s.Coefficient.Sign() < 0 {
		s, t = t, s
	}
	return s.Var, t.Var, len(atom.Terms) == 2 && atom.Limit.Sign() == 0 && s.Coefficient.Cmp(t.Coefficient.Neg()) == 0
}
