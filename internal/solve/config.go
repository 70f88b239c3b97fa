package solve

import (
	"math"
	"runtime"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/cuda"
)

// A Config steers a run. Start from [Defaults].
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
	Schedule Schedule
	GPU      *cuda.Session    // nil for none
	Trees    *Trees           // nil for none
	Recorder *record.Recorder // of the certificate; nil for none
	Monitor  *Monitor         // nil for none
}

// A Schedule holds the amounts of work at which a job changes course. They affect only how soon it decides.
type Schedule struct {
	// Glance is the size of a net, in entries, above which bounding it costs more than a first look for a
	// counterexample.
	Glance int
	// FirstTree is the nodes to bound before strengthening the relaxation, and FirstSmoothTree the same
	// for a net with smooth functions.
	FirstTree, FirstSmoothTree float64
	Nodes                      float64 // after about so many on one problem, the search gives up
	Exact                      int32   // how often exact arithmetic may fail before ties are left open
}

// Defaults returns the configuration that needs no tuning.
func Defaults() Config {
	return Config{
		Threads: runtime.GOMAXPROCS(0), Memory: DefaultMemory, Lambda: 0.5, Cooling: 0.99,
		Schedule: Schedule{Glance: 1 << 17, FirstTree: 200, FirstSmoothTree: 2000, Nodes: math.Inf(1), Exact: 32},
	}
}

// DefaultMemory is the default of Config.Memory.
const DefaultMemory = 4 << 30

// Split tells what branch and bound splits.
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
func (c *Config) order(neurons int, seed uint64) bab.Order {
	p := bab.Potentiality{Lambda: c.Lambda, MaxDepth: neurons}
	switch c.Order {
	case OrderBFS:
		return bab.BreadthFirst()
	case OrderGreedy:
		return bab.Greedy(p)
	case OrderAnneal:
		return bab.Annealing(p, c.Cooling, seed)
	case OrderMCTS:
		return bab.MCTS(p)
	}
	return bab.Diving()
}
