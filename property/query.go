// Package property describes the unwanted case that a verifier looks for: linear constraints on
// the inputs, hidden values and outputs of one or more networks, under any nesting of and and or.
// All numbers are exact, and comparisons keep their strictness.
//
// Make a [Query] with a [Builder] or a [Robustness], or read one with package vnnlib.
package property

import (
	"math"
	"math/big"
	"slices"
)

// A Query is an immutable property. A point at which it holds is a counterexample.
// Its declarations and the slices that its methods return must not be changed.
type Query struct {
	Declarations
	store
	root Formula
}

// A Formula is a handle on a condition within one [Builder] and the [Query] that it builds.
// A comparison that is written many times in the same way is stored once, and has one handle.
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
	bounds []Bound
	atoms  []Atom
	starts []uint32
	parts  []Formula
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
func (q *Query) Bound(f Formula) *Bound { return &q.bounds[f.index()] }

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

// Eval returns the truth of f, given that of its atoms.
func (q *Query) Eval(f Formula, atom func(Formula) bool) bool {
	if f.IsAtom() {
		return atom(f)
	}
	decisive := f.Kind() == Or
	for _, part := range q.Parts(f) {
		if q.Eval(part, atom) == decisive {
			return decisive
		}
	}
	return !decisive
}

// A Point gives the values of each declared tensor, in row-major order.
type Point [][]float64

// At returns the value of v.
func (p Point) At(v Var) float64 { return p[v.Tensor][v.Index] }

// Holds reports whether f is true at p, in exact arithmetic.
// An atom that reads a NaN or an infinity is false.
func (q *Query) Holds(f Formula, p Point) bool {
	return q.Eval(f, func(f Formula) bool {
		if f.Kind() == Bounding {
			b := q.Bound(f)
			return b.Admits(p.At(b.Var))
		}
		return q.Atom(f).holds(p)
	})
}

// Edge returns the last float64 that b admits.
func (b *Bound) Edge() float64 {
	lo, hi := b.Value.Enclose()
	edge, inward := hi, math.Inf(1)
	if b.Upper {
		edge, inward = lo, math.Inf(-1)
	}
	if b.Strict && lo == hi {
		return math.Nextafter(edge, inward)
	}
	return edge
}

// Admits reports whether x is finite and satisfies b.
func (b *Bound) Admits(x float64) bool {
	if b.Upper {
		return x <= b.Edge() && x >= -math.MaxFloat64
	}
	return x >= b.Edge() && x <= math.MaxFloat64
}

// Implies reports whether c, a bound on the same side of the same variable, follows from b.
func (b *Bound) Implies(c *Bound) bool {
	order := b.Value.Cmp(c.Value)
	if order == 0 {
		return b.Strict || !c.Strict
	}
	return order < 0 == b.Upper
}

// Excess returns about how far the sum of a's terms at p lies above its limit, and a bound on the
// error of that figure.
func (a Atom) Excess(p Point) (excess, err float64) {
	limit, _ := a.Limit.Enclose()
	excess, size := -limit, math.Abs(limit)
	tiny := 1.0 // covers underflow, in coefficients and in products
	for _, t := range a.Terms {
		c, _ := t.Coefficient.Enclose()
		x := p.At(t.Var)
		excess += c * x
		size += math.Abs(c * x)
		tiny += 1 + math.Abs(x)
	}
	return excess, size*float64(len(a.Terms)+4)*0x1p-52 + tiny*0x1p-1000
}

func (a Atom) holds(p Point) bool {
	if excess, err := a.Excess(p); math.Abs(excess) > err {
		return excess < 0
	}
	sum := new(big.Rat)
	for _, t := range a.Terms {
		x := new(big.Rat).SetFloat64(p.At(t.Var))
		if x == nil {
			return false
		}
		sum.Add(sum, x.Mul(x, t.Coefficient.Rat()))
	}
	order := sum.Cmp(a.Limit.Rat())
	return order < 0 || order == 0 && !a.Strict
}
