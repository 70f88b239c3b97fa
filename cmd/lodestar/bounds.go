package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

type boundsFlags struct {
	regionFlags
	opts    lodestar.BoundsOptions
	printer cli.Printer
}

func newBoundsCommand() *cobra.Command {
	var f boundsFlags
	cmd := &cobra.Command{
		Use:   "bounds MODEL PROPERTY",
		Short: "Bound each output or neuron of a network on an input region",
		Long: `Bound each output of the model on the property's input region. What the property says about
outputs is ignored. The bounds hold in real arithmetic.

The exit status is 3 if the bounds hold but are looser than was asked: the time ran out, or with
--domain exact some bound is still further than --gap from a value that is reached.`,
		Example: `  lodestar bounds model.onnx region.vnnlib --domain zonotope --neurons
  lodestar bounds model.onnx region.vnnlib --domain exact --gap 1e-4 --json`,
		Args: cli.Arguments(2, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	cli.AddChoiceFlag(cmd, &f.opts.Domain, "domain",
		"interval, zonotope, deeppoly, optimised (the default), star or exact",
		lodestar.DomainInterval, lodestar.DomainZonotope, lodestar.DomainDeepPoly, lodestar.DomainOptimised,
		lodestar.DomainStar, lodestar.DomainExact)
	flags.BoolVar(&f.opts.Neurons, "neurons", false, "also bound what enters each nonlinear layer")
	flags.Float64Var(&f.opts.Gap, "gap", lodestar.DefaultGap,
		"how far an exact bound may lie from a value that is reached")
	f.printer.Register(cmd)
	f.register(cmd, "overapprox (the default), mixed or complete")
	return cmd
}

// complete fills in the options that other flags imply.
func (f *boundsFlags) complete(cmd *cobra.Command) (err error) {
	implied := lodestar.DomainOptimised
	switch hasGap := cmd.Flags().Changed("gap"); {
	case hasGap && !(f.opts.Gap > 0):
		return fmt.Errorf("--gap takes a positive number, not %v", f.opts.Gap)
	case hasGap:
		implied = lodestar.DomainExact
	case f.opts.Domain != lodestar.DomainExact:
		f.opts.Gap = 0
	}
	if f.stars.given() {
		implied = lodestar.DomainStar
		f.opts.Refinement, err = f.stars.refinement("overapprox")
	}
	if f.opts.Domain == "" {
		f.opts.Domain = implied
	}
	return err
}

func (f *boundsFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.complete(cmd); err != nil {
		return err
	}
	var ranges []lodestar.Range
	var cutShort bool
	err := f.study(cmd, args, func(ctx context.Context, net *network.Network, q *property.Query) (err error) {
		f.opts.Threads, f.opts.Memory = f.job.Options.Threads, f.job.Options.Memory
		ranges, err = lodestar.Bounds(ctx, net, q, f.opts)
		cutShort = ctx.Err() != nil
		return err
	})
	if err != nil {
		return err
	}
	table := func(w io.Writer) error { return writeBoundsTable(w, ranges) }
	if err := f.printer.Print(cmd, boundsObject(f.opts.Domain, ranges), table); err != nil {
		return err
	}
	if gap := widestGap(ranges); f.opts.Domain == lodestar.DomainExact && gap > f.opts.Gap {
		return cli.Unexpected{
			Err: fmt.Errorf("the bounds hold, but their gap is %.3g; allow more time, or a wider --gap", gap),
		}
	}
	if cutShort && f.opts.Domain != lodestar.DomainExact {
		return cli.Unexpected{Err: errors.New("the bounds hold, but more time may tighten them")}
	}
	return nil
}

func widestGap(ranges []lodestar.Range) (gap float64) {
	for _, r := range ranges {
		gap = max(gap, r.Gap())
	}
	return gap
}
