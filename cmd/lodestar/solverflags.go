package main

import (
	"errors"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
)

// solverFlags are the flags of every command that runs the solver.
type solverFlags struct {
	opts lodestar.Options
}

func (f *solverFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.opts.Memory = lodestar.DefaultMemory
	flags.IntVar(&f.opts.Threads, "threads", 0, "cores to use (default: all)")
	flags.Var((*size)(&f.opts.Memory), "memory", "memory to stay within, such as 512M or 8G")
	flags.Uint64Var(&f.opts.Seed, "seed", 0, "seed of the search, which repeats exactly with --threads 1")
}

// apply checks the flags, holds the process to their limits, and returns them as options.
func (f *solverFlags) apply() (lodestar.Options, error) {
	if f.opts.Threads < 0 || f.opts.Threads > 4096 {
		return f.opts, errors.New("--threads must be from 1 to 4096, or 0 for all cores")
	}
	if 0 < f.opts.Threads && f.opts.Threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(f.opts.Threads)
	}
	debug.SetMemoryLimit(f.opts.Memory)
	return f.opts, nil
}
