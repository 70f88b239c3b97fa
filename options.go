package lodestar

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/proof"
	"github.com/lodestar-verifier/lodestar/star"
)

// DefaultMemory is the default of Options.Memory.
const DefaultMemory int64 = 4 << 30

// Options limit and steer a verification. The zero value selects the defaults, which need no tuning;
// the rest is for comparing methods.
type Options struct {
	Threads int    // 0 for all cores
	Memory  int64  // in bytes; 0 for DefaultMemory
	Seed    uint64 // with one thread, a seed gives the same search every time

	Arithmetic Arithmetic // empty for float32 if the query declares that type, and otherwise real

	// Progress, if set, is called ten times a second from one goroutine, and never after the run returns.
	Progress func(Progress)
	Trace    bool // record the search in Result.Trace

	// Proof, if set, receives a certificate for [Check] as the search goes. It is whole only after an
	// [Unsat] with no error. A network that is not piecewise linear is refused.
	Proof   io.Writer
	Sources proof.Sources // that the certificate is bound to

	// FromTree, if set, is the tree of an earlier run to start from. SaveTree asks for Result.Tree.
	FromTree *Tree
	SaveTree bool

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

// An Arithmetic is what an [Unsat] speaks of.
type Arithmetic string

// The arithmetics.
const (
	// ArithmeticReal is exact arithmetic on the stored weights.
	ArithmeticReal Arithmetic = "real"
	// ArithmeticFloat32 covers as well the model's float32 execution, in any order of summation.
	ArithmeticFloat32 Arithmetic = "float32"
)

// A Method is a way to decide a query. The empty one picks input or neuron splits from the problem.
type Method string

// The methods.
const (
	MethodInputs Method = "input" // branch and bound that splits the box
	MethodBaB    Method = "bab"   // branch and bound that splits ReLUs
)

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

func (o *Options) config() (solve.Config, error) {
	c := solve.Config{
		Threads: cmp.Or(o.Threads, runtime.GOMAXPROCS(0)), Memory: cmp.Or(o.Memory, DefaultMemory), Seed: o.Seed,
		Lambda: 0.5, Cooling: cmp.Or(o.Cooling, 0.99), Restarts: o.Restarts, NoAttack: o.NoAttack,
	}
	if o.Lambda != nil {
		c.Lambda = *o.Lambda
	}
	err := errors.Join(
		choose(new(uint8), "arithmetic", o.Arithmetic, ArithmeticReal, ArithmeticFloat32),
		choose(&c.Split, "method", o.Method, MethodInputs, MethodBaB, MethodStar, MethodInterval, MethodZonotope, MethodDeepPoly),
		choose(&c.Bound, "bound", o.Bound, BoundLP, BoundDual),
		choose(&c.Branch, "branching rule", o.Branch, BranchFixed, BranchScore, BranchTrial),
		choose(&c.Order, "order", o.Order, OrderBFS, OrderGreedy, OrderAnneal, OrderMCTS),
	)
	switch {
	case err != nil:
	case c.Threads < 0 || c.Memory < 0 || c.Restarts < 0:
		err = errors.New("threads, memory and restarts cannot be negative")
	case !(c.Lambda >= 0 && c.Lambda <= 1):
		err = fmt.Errorf("lambda is %v; give a number from 0 to 1", c.Lambda)
	case !(c.Cooling > 0 && c.Cooling <= 1):
		err = fmt.Errorf("cooling is %v; give a number above 0 and at most 1", c.Cooling)
	case c.Restarts > 0 && o.Order != OrderAnneal:
		err = errors.New("restarts would repeat the same search; use them with the order anneal")
	case o.Bound == "" && o.Branch == "":
	case o.Method == MethodInputs:
		err = errors.New("a bound or a branching rule applies only to splitting neurons; use the method bab")
	case o.Bound == BoundLP && o.Branch == BranchTrial:
		err = errors.New("the branching rule trial needs the bound dual")
	default:
		c.Split = solve.SplitNeurons
	}
	return c, err
}

// choose sets *to to the place of value among names, counting from 1, or to 0 if value is empty.
func choose[N ~string, C ~uint8](to *C, what string, value N, names ...N) error {
	if *to = C(slices.Index(names, value) + 1); *to == 0 && value != "" {
		return fmt.Errorf("there is no %s %q; choose one of %v", what, value, names)
	}
	return nil
}
