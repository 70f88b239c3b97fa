package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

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

	minimise, maximise string
	samples            sampleFlags
	sampleOnly         []string // the names of those flags
	saved              string   // --write-vnnlib
}

func newBoundsCommand() *cobra.Command {
	var f boundsFlags
	cmd := &cobra.Command{
		Use:   "bounds MODEL {[PROPERTY] | --data PATH}",
		Short: "Bound each output or neuron of a network on a region, or find an expression's extreme",
		Long: `Bound each output of the model on the property's input region. What the property says about
outputs is ignored. The bounds hold in real arithmetic. With no property, the region is all that
the model's features allow.

--minimise and --maximise find the extreme of an expression to within --gap, and a point that attains it.
It may have inputs and outputs, by name or as X_0 and Y_0, with + - * / ^, abs, min and max.

--data bounds each output around each sample of a data set, and --timeout is then for each sample.

The exit status is 3 if the bounds hold but are looser than was asked: the time ran out, or with
--domain exact some bound is still further than --gap from a value that is reached.`,
		Example: `  lodestar bounds model.onnx region.vnnlib --domain zonotope --neurons
  lodestar bounds model.onnx region.vnnlib --domain exact --gap 1e-4 --json
  lodestar bounds model.onnx region.vnnlib --maximise 'cruise - max(brake, coast)'
  lodestar bounds houses.onnx --data houses.csv --eps 0.5 --results ranges.csv --report ranges.html`,
		Args: cli.Arguments(1, 2),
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
	flags.StringVar(&f.minimise, "minimise", "", "find the least value of an `expression`, such as 'Y_0 - Y_1'")
	flags.StringVar(&f.maximise, "maximise", "", "find the greatest value of an `expression`")
	flags.StringVar(&f.saved, "write-vnnlib", "",
		"save the question as VNN-LIB at a new `path`: a file, or with --data a folder")
	f.sampleOnly = f.samples.register(cmd)
	f.printer.Register(cmd)
	f.register(cmd, "overapprox (the default), mixed or complete")
	for _, name := range []string{"data", "neurons", "domain"} {
		cli.Exclude(cmd, name, "minimise", "maximise")
	}
	return cmd
}

func seeksExtreme(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("minimise") || cmd.Flags().Changed("maximise")
}

// complete fills in the options that other flags imply.
func (f *boundsFlags) complete(cmd *cobra.Command) (err error) {
	implied := lodestar.DomainOptimised
	switch hasGap := cmd.Flags().Changed("gap"); {
	case hasGap && !(f.opts.Gap > 0):
		return fmt.Errorf("--gap takes a positive number, not %v", f.opts.Gap)
	case hasGap || seeksExtreme(cmd):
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
	f.opts.Threads, f.opts.Memory = f.job.Options.Threads, f.job.Options.Memory
	return err
}

func (f *boundsFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.complete(cmd); err != nil {
		return err
	}
	stray := slices.IndexFunc(f.sampleOnly, cmd.Flags().Changed)
	switch hasData := f.samples.data.path != ""; {
	case hasData && len(args) > 1:
		return errors.New("the regions are a property's, or those around the samples of --data; give one of the two")
	case hasData:
		return f.boundSamples(cmd, args[0])
	case stray >= 0:
		return fmt.Errorf("--%s goes with --data", f.sampleOnly[stray])
	case seeksExtreme(cmd) && f.stars.given():
		return errors.New("an extreme is found by branch and bound; leave out the flags of star sets")
	}
	if err := checkNew(f.saved); err != nil {
		return err
	}
	if seeksExtreme(cmd) {
		return f.findExtreme(cmd, args)
	}
	return f.boundRegion(cmd, args)
}

func (f *boundsFlags) boundRegion(cmd *cobra.Command, args []string) error {
	var ranges []lodestar.Range
	var names []string
	var cutShort bool
	err := f.study(cmd, args, func(ctx context.Context, net *network.Network, q *property.Query) (err error) {
		names = outputNames(net)
		ranges, err = lodestar.Bounds(ctx, net, q, f.opts)
		cutShort = ctx.Err() != nil
		if err != nil {
			return err
		}
		return saveProperty(f.saved, func() (*property.Query, error) {
			region, _ := q.Region()
			return region, nil
		})
	})
	if err != nil {
		return err
	}
	table := func(w io.Writer) error { return writeBoundsTable(w, ranges, names) }
	if err := f.printer.Print(cmd, boundsObject(f.opts.Domain, ranges, names), table); err != nil {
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
