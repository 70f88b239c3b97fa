// Package option declares the switches that override how the solver searches. The library's options, the
// solver's configuration and the command line's flags all use this one declaration.
package option

import (
	"cmp"

	"github.com/lodestar-verifier/lodestar/star"
)

// A Search overrides the solver's own choices, so that methods can be compared. The zero value overrides none.
type Search struct {
	Method   Method
	Bound    Bound
	Branch   Branch
	Order    Order
	Lambda   *float64 // the weight of depth in a node's potentiality, from 0 to 1; nil for 0.5
	Cooling  float64  // the factor on the temperature of OrderAnneal in each round; 0 for 0.99
	Restarts int      // how often OrderAnneal starts afresh, with a new seed and twice the nodes
	NoAttack bool     // find counterexamples only through the search

	// Refinement is for MethodStar. With nil it starts from one star, and splits only at the neurons
	// that a spurious counterexample blames.
	Refinement *star.Refinement
}

const (
	defaultLambda  = 0.5
	defaultCooling = 0.99
)

// Weight returns Lambda, or its default.
func (s Search) Weight() float64 {
	if s.Lambda == nil {
		return defaultLambda
	}
	return *s.Lambda
}

// CoolingFactor returns Cooling, or its default.
func (s Search) CoolingFactor() float64 { return cmp.Or(s.Cooling, defaultCooling) }

// SplitsNeurons reports whether the switches ask for [MethodBaB], by name or by one that only it has.
func (s Search) SplitsNeurons() bool { return s.Method == MethodBaB || s.Bound != "" || s.Branch != "" }

// A Method is a way to decide a query. The empty one picks input or neuron splits from the problem.
type Method string

// The methods. The last three make a single pass, which proves the query impossible or gives up.
const (
	MethodInputs   Method = "input"    // branch and bound that splits the box
	MethodBaB      Method = "bab"      // branch and bound that splits ReLUs
	MethodStar     Method = "star"     // star sets, as Search.Refinement says
	MethodInterval Method = "interval" // interval arithmetic
	MethodZonotope Method = "zonotope" // DeepZ
	MethodDeepPoly Method = "deeppoly" // back-substitution with fixed lines
)

// GrowsTree reports whether the method is branch and bound.
func (m Method) GrowsTree() bool { return m == "" || m == MethodInputs || m == MethodBaB }

// A Bound is a way to bound a node of [MethodBaB]. The empty one picks by the problem's size.
type Bound string

// The bounds.
const (
	BoundLP   Bound = "lp"   // the node's linear program, by the dual simplex
	BoundDual Bound = "dual" // gradient ascent on its dual, many nodes at once
)

// A Branch is a rule for which ReLU [MethodBaB] splits. The empty one is the strongest.
type Branch string

// The branching rules.
const (
	BranchFixed Branch = "fixed" // as in the Oliva papers: one order, and root bounds, from DeepZ and DeepPoly
	BranchScore Branch = "score" // the ReLU whose relaxation costs the node's bound the most
	BranchTrial Branch = "trial" // the best of several by that score, after bounding their children roughly
)

// An Order picks the next open node. The empty one goes depth first, with jumps to the node whose
// true margin is lowest.
type Order string

// The orders. All but the first lead with counterexample potentiality.
const (
	OrderBFS    Order = "bfs"    // breadth first
	OrderGreedy Order = "greedy" // Oliva-GR
	OrderAnneal Order = "anneal" // Oliva-SA
	OrderMCTS   Order = "mcts"   // ABONN
)
