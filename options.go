package lodestar

import (
	"cmp"
	"errors"
	"io"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	"github.com/lodestar-verifier/lodestar/proof"
)

// DefaultMemory is the default of Options.Memory.
const DefaultMemory int64 = solve.DefaultMemory

// Options limit and observe a verification. The zero value selects the defaults, which need no tuning.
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

	Search // for comparing methods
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

// Validate returns the error that [Verify] would give for options that are out of range or at odds, so
// that a caller can learn of it before loading any file.
func (o Options) Validate() error {
	config, err := o.config()
	if err != nil {
		return err
	}
	finish, err := o.useDevice(&config)
	finish()
	return err
}

func (o *Options) check() error {
	err := errors.Join(
		option.CheckWord("arithmetic", o.Arithmetic, ArithmeticReal, ArithmeticFloat32, ArithmeticFloat64),
		option.CheckWord("device", o.Device, DeviceAuto, DeviceCPU, DeviceCUDA),
		o.Search.Check(),
	)
	switch {
	case err != nil:
		return err
	case o.Threads < 0 || o.Memory < 0:
		return errors.New("threads and memory cannot be negative")
	case o.Proof != nil && !o.Method.GrowsTree():
		return errors.New("only branch and bound writes certificates; use the default method, input or bab")
	case (o.FromTree != nil || o.SaveTree) && !o.Method.GrowsTree():
		return errors.New("only branch and bound has a search tree; use the default method, input or bab")
	}
	return nil
}

// config checks the options, and returns them as the solver takes them.
func (o *Options) config() (solve.Config, error) {
	c := solve.Defaults()
	c.Threads = cmp.Or(o.Threads, c.Threads)
	c.Memory = min(cmp.Or(o.Memory, c.Memory), memory.Most())
	c.Seed = o.Seed
	c.Search = o.Search
	return c, o.check()
}

// arithmetic returns that in which to read a query. Star sets and Oliva's fixed order are published
// algorithms, and run as published unless more is asked for.
func (o *Options) arithmetic() problem.Arithmetic {
	if o.Method == MethodStar || o.Branch == BranchFixed {
		return cmp.Or(problem.Arithmetic(o.Arithmetic), problem.Probed)
	}
	return cmp.Or(problem.Arithmetic(o.Arithmetic), problem.Strongest)
}
