package main

import (
	"cmp"
	"sync"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
)

// solverFlags are the flags of every command that runs the solver.
type solverFlags struct {
	opts  lodestar.Options
	stars starFlags
}

func (f *solverFlags) register(cmd *cobra.Command) {
	cli.AddLimitFlags(cmd, &f.opts)
	cli.AddArithmeticFlag(cmd, &f.opts)
	flags := cmd.Flags()
	flags.Uint64Var(&f.opts.Seed, "seed", 0, "seed of the search, which repeats exactly with --threads 1 on the CPU")
	cli.AddChoiceFlag(cmd, &f.opts.Device, "device",
		"where to bound subproblems: cpu, cuda, or auto (the default), which moves a long search to a GPU if it can",
		lodestar.DeviceAuto, lodestar.DeviceCPU, lodestar.DeviceCUDA)
	var warned sync.Once
	f.opts.Warn = func(err error) { warned.Do(func() { cmd.PrintErrf("lodestar: warning: %v\n", err) }) }

	defer cli.Section(cmd, cli.ResearchSection)()
	for _, row := range option.Table(&f.opts.Search) {
		addSwitch(cmd, row)
	}
	f.stars.register(cmd, "adaptive (the default), complete, mixed or overapprox", "adaptive", "complete", "mixed",
		"overapprox")
}

func addSwitch(cmd *cobra.Command, row option.Row) {
	flags := cmd.Flags()
	switch field := row.Field.(type) {
	case *string:
		cli.AddChoiceFlag(cmd, field, row.Name, row.Help, row.Words...)
	case *float64:
		flags.Float64Var(field, row.Name, row.Default, row.Help)
	case **float64:
		*field = flags.Float64(row.Name, row.Default, row.Help)
	case *int:
		flags.IntVar(field, row.Name, int(row.Default), row.Help)
	case *bool:
		flags.BoolVar(field, row.Name, false, row.Help)
	}
}

// options checks the flags, and returns what they ask for.
func (f *solverFlags) options() (_ lodestar.Options, err error) {
	if f.stars.given() {
		f.opts.Method = cmp.Or(f.opts.Method, lodestar.MethodStar)
		f.opts.Refinement, err = f.stars.refinement("adaptive")
	}
	return f.opts, cmp.Or(err, f.opts.Validate())
}
