package lodestar

import "github.com/lodestar-verifier/lodestar/internal/solve/option"

// A Search overrides the solver's own choices, so that methods can be compared. No query needs one.
//
//	Method, Bound, Branch, Order  one of the constants of that type; empty lets the solver choose
//	Lambda *float64               the weight of depth in a node's potentiality, from 0 to 1; nil for 0.5
//	Cooling float64               the factor on the temperature of OrderAnneal in each round; 0 for 0.99
//	Restarts int                  how often OrderAnneal starts afresh, with a new seed and twice the nodes
//	NoAttack bool                 find counterexamples only through the search
//	Refinement *star.Refinement   for MethodStar; nil splits where a spurious counterexample points
type Search = option.Search

// A Method is a way to decide a query. The empty one picks input or neuron splits from the problem.
type Method = option.Method

// The methods. The last three make a single pass, which proves the query impossible or ends with [Unknown].
const (
	MethodInputs   = option.MethodInputs   // branch and bound that splits the box
	MethodBaB      = option.MethodBaB      // branch and bound that splits ReLUs
	MethodStar     = option.MethodStar     // star sets, as Search.Refinement says
	MethodInterval = option.MethodInterval // interval arithmetic
	MethodZonotope = option.MethodZonotope // DeepZ
	MethodDeepPoly = option.MethodDeepPoly // back-substitution with fixed lines
)

// A Bound is a way to bound a node of [MethodBaB].
type Bound = option.Bound

// The bounds.
const (
	BoundLP   = option.BoundLP   // the node's linear program
	BoundDual = option.BoundDual // gradient ascent on its dual
)

// A Branch is a rule for which ReLU [MethodBaB] splits.
type Branch = option.Branch

// The branching rules.
const (
	BranchFixed = option.BranchFixed // one order, as in the Oliva papers
	BranchScore = option.BranchScore // by what each relaxation costs the bound
	BranchTrial = option.BranchTrial // by rough bounds on the children of the best few
)

// An Order picks the next open node.
type Order = option.Order

// The orders.
const (
	OrderBFS    = option.OrderBFS    // breadth first
	OrderGreedy = option.OrderGreedy // Oliva-GR
	OrderAnneal = option.OrderAnneal // Oliva-SA
	OrderMCTS   = option.OrderMCTS   // ABONN
)
