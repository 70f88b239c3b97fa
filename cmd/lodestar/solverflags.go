package main

import (
	"cmp"
	"sync"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
)

// solverFlags are the flags of every command that runs the solver.
type solverFlags struct {
	opts  lodestar.Options
	stars starFlags
}

func (f *solverFlags) register(cmd *cobra.Command) {
	cli.AddLimitFlags(cmd, &f.opts)
	f.stars.register(cmd, "adaptive (the default), complete, mixed or overapprox", "adaptive", "complete", "mixed", "overapprox")
	cli.AddArithmeticFlag(cmd, &f.opts)
	flags := cmd.Flags()
	flags.Uint64Var(&f.opts.Seed, "seed", 0, "seed of the search, which repeats exactly with --threads 1 on the CPU")
	cli.AddChoiceFlag(cmd, &f.opts.Device, "device", "where to bound subproblems: cpu, cuda, or auto (the default), which moves a long search to a GPU if it can",
		lodestar.DeviceAuto, lodestar.DeviceCPU, lodestar.DeviceCUDA)
	var warned sync.Once
	f.opts.Warn = func(err error) { warned.Do(func() { cmd.PrintErrf("lodestar: warning: %v\n", err) }) }

	f.opts.Lambda = flags.Float64("lambda", 0.5, "weight of depth in a node's counterexample potentiality, from 0 to 1")
	cli.AddChoiceFlag(cmd, &f.opts.Method, "method", "input (split the box), bab (split ReLUs), star, or one pass of interval, zonotope or deeppoly (default: by the problem)",
		lodestar.MethodInputs, lodestar.MethodBaB, lodestar.MethodStar, lodestar.MethodInterval, lodestar.MethodZonotope, lodestar.MethodDeepPoly)
	cli.AddChoiceFlag(cmd, &f.opts.Bound, "bound", "how bab bounds a node: lp or dual (default: by the problem)",
		lodestar.BoundLP, lodestar.BoundDual)
	cli.AddChoiceFlag(cmd, &f.opts.Branch, "branch", "which ReLU bab splits: fixed, score or trial (default: the strongest)",
		lodestar.BranchFixed, lodestar.BranchScore, lodestar.BranchTrial)
	cli.AddChoiceFlag(cmd, &f.opts.Order, "order", "which node is split next: bfs, greedy, anneal or mcts (default: depth first, with jumps)",
		lodestar.OrderBFS, lodestar.OrderGreedy, lodestar.OrderAnneal, lodestar.OrderMCTS)
	flags.Float64Var(&f.opts.Cooling, "cooling", 0.99, "factor on the temperature of --order anneal in each round")
	flags.IntVar(&f.opts.Restarts, "restarts", 0, "how often --order anneal starts afresh with a new seed")
	flags.BoolVar(&f.opts.NoAttack, "no-attack", false, "find counterexamples only through the search")
}

// options checks the flags, and returns what they ask for.
func (f *solverFlags) options() (_ lodestar.Options, err error) {
	if f.stars.given() {
		f.opts.Method = cmp.Or(f.opts.Method, lodestar.MethodStar)
		f.opts.Refinement, err = f.stars.refinement("adaptive")
	}
	return f.opts, cmp.Or(err, f.opts.Validate())
}
