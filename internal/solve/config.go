package solve

import (
	"github.com/lodestar-verifier/lodestar/internal/record"
	"github.com/lodestar-verifier/lodestar/internal/search"
)

// A Config is the root package's Options, with every default filled in.
type Config struct {
	Threads  int
	Memory   int64
	Seed     uint64
	Split    Split
	Bound    Bound
	Branch   Branch
	Order    Order
	Lambda   float64
	Cooling  float64
	Restarts int
	NoAttack bool
	Trees    *Trees           // nil for none
	Recorder *record.Recorder // of the certificate; nil for none
	Monitor  *Monitor         // nil for none

	// FirstTree is the nodes to bound before strengthening the relaxation, and MaxNodes roughly the
	// most for each problem. Zero gives the default, and no limit.
	FirstTree, MaxNodes int64
	NoExact             bool // leave ties open, in place of settling them in rationals
}

// Split tells what branch and bound splits. It and the three types below count in the order in which
// the root package lists their names.
type Split uint8

// The kinds of split.
const (
	SplitAuto Split = iota
	SplitInputs
	SplitNeurons
)

// Bound tells how a node with fixed ReLU phases is bounded.
type Bound uint8

// The bounders.
const (
	BoundAuto Bound = iota
	BoundLP
	BoundDual
)

// Branch tells which ReLU is split.
type Branch uint8

// The branching rules.
const (
	BranchAuto Branch = iota
	BranchFixed
	BranchScore
	BranchTrial
)

// Order tells which open node is split next.
type Order uint8

// The orders.
const (
	OrderAuto Order = iota
	OrderBFS
	OrderGreedy
	OrderAnneal
	OrderMCTS
)

// order returns a fresh order for a network with the given number of nonlinear neurons.
func (c *Config) order(neurons int, seed uint64) search.Order {
	p := search.Potentiality{Lambda: c.Lambda, MaxDepth: neurons}
	switch c.Order {
	case OrderBFS:
		return search.BreadthFirst()
	case OrderGreedy:
		return search.Greedy(p)
	case OrderAnneal:
		return search.Annealing(p, c.Cooling, seed)
	case OrderMCTS:
		return search.MCTS(p)
	}
	return search.Diving()
}
