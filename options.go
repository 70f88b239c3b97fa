package lodestar

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/proof"
	"github.com/lodestar-verifier/lodestar/star"
)

// DefaultMemory is the default of Options.Memory.
const DefaultMemory int64 = solve.DefaultMemory

// Options limit and steer a verification. The zero value selects the defaults, which need no tuning;
// the rest is for comparing methods.
type Options struct {
	Threads int    // 0 for all cores
	Memory  int64  // in bytes; 0 for DefaultMemory
	Seed    uint64 // with one thread and no GPU, a seed gives the same search every time
	Device  Device // empty for DeviceAuto

	Arithmetic Arithmetic // empty for the strongest that can be proved; see [Arithmetic]

	// Progress, if set, is called ten times a second from one goroutine, and never after the run returns.
	Progress func(Progress)
	// Warn, if set, is told of a fault that the run has got round, such as a GPU that failed.
	Warn  func(error)
	Trace bool // record the search in Result.Trace

	// Proof, if set, receives a certificate for [Check] as the search goes. It is whole only after an
	// [Unsat] with no error. A network that is not piecewise linear is refused.
	Proof   io.Writer
	Sources proof.Sources // that the certificate is bound to

	// FromTree, if set, is the tree of an earlier run to start from. SaveTree asks for Result.Tree.
	FromTree *Tree
	SaveTree bool

	// These steer the search; each type says what its empty value does.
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

// An Arithmetic is what an [Unsat] speaks of. The empty one tries the network's own element type. Where the
// allowance for its rounding leaves no room, it looks for an execution that breaks the property or overflows,
// and then settles for real arithmetic. A query that declares float32 gets no less than that.
type Arithmetic string

// The arithmetics.
const (
	// ArithmeticReal is exact arithmetic on the stored weights.
	ArithmeticReal Arithmetic = "real"
	// ArithmeticFloat32 covers as well the model's float32 execution, in any order of summation.
	ArithmeticFloat32 Arithmetic = "float32"
	// ArithmeticFloat64 is the same for a model of that type.
	ArithmeticFloat64 Arithmetic = "float64"
)

// A Method is a way to decide a query. The empty one picks input or neuron splits from the problem.
type Method string

// The methods. The last three make a single pass, which proves the query impossible or ends with [Unknown].
const (
	MethodInputs   Method = "input"    // branch and bound that splits the box
	MethodBaB      Method = "bab"      // branch and bound that splits ReLUs
	MethodStar     Method = "star"     // star sets, as Options.Refinement says
	MethodInterval Method = "interval" // interval arithmetic
	MethodZonotope Method = "zonotope" // DeepZ
	MethodDeepPoly Method = "deeppoly" // back-substitution with fixed lines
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
	c := solve.Defaults()
	c.Threads, c.Memory, c.Cooling = cmp.Or(o.Threads, c.Threads), cmp.Or(o.Memory, c.Memory), cmp.Or(o.Cooling, c.Cooling)
	c.Seed, c.Restarts, c.NoAttack = o.Seed, o.Restarts, o.NoAttack
	if o.Lambda != nil {
		c.Lambda = *o.Lambda
	}
	err := errors.Join(
		choose(new(problem.Arithmetic), "arithmetic", o.Arithmetic, map[Arithmetic]problem.Arithmetic{
			ArithmeticReal: problem.Real, ArithmeticFloat32: problem.Float32, ArithmeticFloat64: problem.Float64,
		}),
		choose(new(bool), "device", o.Device, map[Device]bool{DeviceAuto: true, DeviceCPU: true, DeviceCUDA: true}),
		choose(&c.Split, "method", o.Method, map[Method]solve.Split{
			MethodInputs: solve.SplitInputs, MethodBaB: solve.SplitNeurons,
			MethodStar: solve.SplitAuto, MethodInterval: solve.SplitAuto, MethodZonotope: solve.SplitAuto, MethodDeepPoly: solve.SplitAuto,
		}),
		choose(&c.Bound, "bound", o.Bound, map[Bound]solve.Bound{BoundLP: solve.BoundLP, BoundDual: solve.BoundDual}),
		choose(&c.Branch, "branching rule", o.Branch, map[Branch]solve.Branch{BranchFixed: solve.BranchFixed, BranchScore: solve.BranchScore, BranchTrial: solve.BranchTrial}),
		choose(&c.Order, "order", o.Order, map[Order]solve.Order{OrderBFS: solve.OrderBFS, OrderGreedy: solve.OrderGreedy, OrderAnneal: solve.OrderAnneal, OrderMCTS: solve.OrderMCTS}),
	)
	if o.Bound != "" || o.Branch != "" {
		c.Split = solve.SplitNeurons
	}
	return c, cmp.Or(err, checkRanges(c), o.checkCombination())
}

// arithmetic returns that in which to read a query. Star sets and Oliva's fixed order are published
// algorithms, and run as published unless more is asked for.
func (o *Options) arithmetic() problem.Arithmetic {
	if o.Method == MethodStar || o.Branch == BranchFixed {
		return cmp.Or(problem.Arithmetic(o.Arithmetic), problem.Probed)
	}
	return cmp.Or(problem.Arithmetic(o.Arithmetic), problem.Strongest)
}

// choose sets *to to what a name means. The empty name leaves it alone.
func choose[N ~string, C any](to *C, what string, name N, meanings map[N]C) error {
	if meaning, known := meanings[name]; known {
		*to = meaning
	} else if name != "" {
		return fmt.Errorf("there is no %s %q; choose one of %v", what, name, slices.Sorted(maps.Keys(meanings)))
	}
	return nil
}
