// Package certificate is the format of a certificate: its steps, and their encoding. Package record writes them
// and package proof checks them. docs/certificates.md gives the layout.
//
// Neurons are numbered through the faithful graph, node by node. Each has a value z and passes on
// h, which is f(z) in a node with a function f and z elsewhere. A node of n products has 4n neurons: n each of u, v
// and w, and then the products, which are u² − v² + w.
package certificate

import "math/big"

// A Step is one record of a certificate. Each kind uses only the fields that its comment names.
//
// Most act on the current sheet: bounds on every z that hold for the counterexamples in a scope,
// which is a box of a problem. A fact says of those that have some phases that there are none of a
// case, or that a neuron's z or a form is bounded.
type Step struct {
	Kind        Kind
	ID, Other   int
	Subject     Subject
	Rule        Rule
	Value       float64
	Values      []float64
	Phases      []Phase
	Multipliers []Multiplier
	Terms       []Term
	Marks       []Mark

	Claims []Claim
	Mix    []*big.Rat
	Ratios []Ratio
}

// A Kind is a kind of step.
type Kind uint8

// The kinds of step.
const (
	// End is the last step, after Other others.
	End Kind = iota
	// Open starts sheet ID on problem Other, knowing only its box.
	Open
	// Divide replaces problem Other by new ones: the alternatives of case Subject, on the pending
	// clause that the point Values violates most, and then the other cases.
	Divide
	// Enter makes sheet ID the current one.
	Enter
	// Copy starts sheet ID as a copy of the current one, in the same scope.
	Copy
	// Split halves the scope where neuron Subject is Value. Its sheet ID goes on in the lower half,
	// and the current sheet in the upper one.
	Split
	// Bound narrows side Subject to Value, or as far towards that as Rule proves, with Multipliers or
	// with fact Other.
	Bound
	// Clip bounds the mix Values of the rows of case Subject, with Multipliers. That refutes the case, or
	// narrows the box that holds its counterexamples.
	Clip
	// Leaf proves fact ID on Subject under Phases, with Multipliers. For a case it has the mix Values,
	// and takes away the facts on forms that Terms lists, each times its weight.
	Leaf
	// Join proves fact ID from two on one subject: fact ID itself, where the ReLU of Phases[0] is in that
	// phase, and fact Other, where it is in the opposite one. Fact Other is forgotten.
	Join
	// Recall makes fact ID a copy of fact Other.
	Recall
	// Define makes form ID the sum of Terms, each a weight on the h of a neuron.
	Define
	// Forget drops fact ID.
	Forget
	// Exact is a Leaf on a case in rationals, with Mix for Values and Ratios for Multipliers. First it proves
	// Claims in turn, which assume only the first Other of its Phases.
	Exact
	// Relax gives the neurons of Terms lines or symbols, as the [Role] in Other says.
	Relax
	// Affine finds an affine form for the z of each neuron of Terms, and narrows that z towards its term's value
	// from below and towards its entry of Values from above. If Other is 1 it keeps the forms for later ones to
	// build on. With no Terms it drops all forms.
	Affine
	// Balance sets the a, b, p and q, which Values lists in turn, of the node of products that starts at Subject.
	// Where all four are zero, a and b are the middles of the factors' ranges.
	Balance
	// Points closes the scope by trying each combination of the values of the whole inputs in Terms.
	Points
	// Differ bounds z′ − z for pairs of neurons with one function, which Marks lists: each leader, and then its
	// follower. It goes as far as the lower and the upper bound that Values has for each, and narrows each neuron by
	// the other. With no Marks it drops all pairs.
	Differ
	// Enclose narrows by intervals each neuron of the node that starts at Subject, or its u, v and w.
	Enclose
	// Joint proves fact ID, a lower bound on the form Terms. The last Other terms are on ReLUs, and it tries all of
	// their phases. The others are on variables, which it takes anywhere in their ranges.
	Joint
)

// MaxJoint is the most ReLUs whose phases a Joint step may try.
const MaxJoint = 10

// A Role tells what the Terms of a Relax step are.
type Role int

// The roles.
const (
	Sides   Role = iota // the slope of each neuron's lower line; Values has those of the upper lines
	Inline              // the slope of both lines, which from now on every rule takes in that neuron's layer
	Bands               // the slope of the parallel lines that affine forms take
	Symbols             // the kept forms whose errors become symbols, once all of those have gone through their bands
	Links               // as Sides, for the lines that bound a follower's h′ − h by z′ − z in Clip and Differ steps
)

// A Subject is what a step or a fact is about: a case, one side of the z of a neuron, or a form.
type Subject struct {
	Side  Side
	Index int
}

// A Side tells the subjects apart.
type Side uint8

// The sides.
const (
	Case Side = iota
	Lower
	Upper
	Form
)

// Sign is what z is multiplied by, so that a bound on the side is a lower bound.
func (s Side) Sign() float64 {
	if s == Upper {
		return -1
	}
	return 1
}

// A Claim is a bound on a side of a neuron.
type Claim struct {
	Subject
	Value float64
}

// A Rule tells how a bound is proved. The first three and Wary are backward passes, which differ in the
// coefficient λ that they give the z of a neuron whose h has the coefficient a.
type Rule uint8

// The rules.
const (
	Lines     Rule = iota // λ is a times the slope of a line under a·h, unless a multiplier says otherwise
	Ranges                // as Lines, but λ is 0 at an unstable ReLU
	Intervals             // λ is 0 at every neuron with finite bounds
	Hull                  // the input's bound holds in the clipped box of each open case
	Cited                 // a fact with no phases says so
	Direct                // interval arithmetic on the box says so, rounding only where it must
	Afresh                // for a Split alone: the halves measure their allowances for themselves
	Reruns                // for an Exact alone: one network gives the same outputs for the same inputs
	Executed              // for an Open alone: the problem is in the model's own arithmetic, which covers reals
	Wary                  // as Lines, but more ReLUs have a flat lower line; see [Rule.Rises]
)

// IsPass reports whether r is a backward pass.
func (r Rule) IsPass() bool { return r <= Intervals || r == Wary }

// TakesLines reports whether r is a pass that puts lines round unstable neurons.
func (r Rule) TakesLines() bool { return r == Lines || r == Wary }

// Reach is how many times as far above zero as below it a ReLU must reach, for r to give it the lower line z.
func (r Rule) Reach() float64 {
	if r == Wary {
		return 2.5
	}
	return 1
}

// Rises reports whether r gives a ReLU on lo < 0 < hi the lower line z, and not 0.
func (r Rule) Rises(lo, hi float64) bool { return hi >= -lo*r.Reach() }

// A Phase is the assumption z ≥ At if On, and z ≤ At otherwise. That of a ReLU is at zero, and closed.
type Phase struct {
	Neuron int
	On     bool
	Strict Strictness
	At     float64
}

// A Strictness tells which of two opposite phases leaves out the point between them.
type Strictness uint8

// The kinds of strictness.
const (
	Closed    Strictness = iota // neither
	StrictOff                   // z < At
	StrictOn                    // z > At
)

// Code is twice the neuron, plus one if it is on.
func (p Phase) Code() int {
	if p.On {
		return p.Neuron<<1 + 1
	}
	return p.Neuron << 1
}

// A Multiplier changes the λ of one neuron. Any multiplier gives a valid bound.
type Multiplier struct {
	Neuron int
	Use    Use
	Value  float64
}

// A Ratio is a multiplier in rationals: a Shift, or Fixed.
type Ratio struct {
	Neuron int
	Use    Use
	Value  *big.Rat
}

// A Term is a weight on a neuron or on a fact.
type Term struct {
	Index int
	Value float64
}

// A Use tells what a multiplier does to λ.
type Use uint8

// The uses.
const (
	Slope Use = iota + 1 // is the slope of the lower line of an unstable ReLU, or of the line round any other function
	Shift                // is added to λ
	Fixed                // is λ
)
