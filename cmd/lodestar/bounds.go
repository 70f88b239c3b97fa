package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/cli"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

type boundsFlags struct {
	regionFlags
	opts lodestar.BoundsOptions
	json bool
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
		Args: arguments(2, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&f.opts.Domain), "domain", "", "interval, zonotope, deeppoly, optimised (the default), star or exact")
	flags.BoolVar(&f.opts.Neurons, "neurons", false, "also bound what enters each nonlinear layer")
	flags.Float64Var(&f.opts.Gap, "gap", lodestar.DefaultGap, "how far an exact bound may lie from a value that is reached")
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the table")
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
	write := writeBoundsTable
	if f.json {
		write = f.writeJSON
	}
	if err := write(cmd.OutOrStdout(), ranges); err != nil {
		return err
	}
	if gap := widestGap(ranges); f.opts.Domain == lodestar.DomainExact && gap > f.opts.Gap {
		return cli.Unexpected{Err: fmt.Errorf("the bounds hold, but their gap is %.3g; allow more time, or a wider --gap", gap)}
	}
	if cutShort && f.opts.Domain == lodestar.DomainOptimised {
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

func writeBoundsTable(out io.Writer, ranges []lodestar.Range) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "entry\tlower\tupper")
	for _, r := range ranges {
		for i := range r.Lower {
			name := fmt.Sprintf("Y_%d", i)
			if r.Layer != nil {
				name = fmt.Sprintf("%q[%d]", r.Layer.Label(), i)
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", name, outward(r.Lower[i], -1), outward(r.Upper[i], 1))
		}
	}
	return w.Flush()
}

// outward spells x to nine digits, moved the way of sign so that it is still a bound.
func outward(x, sign float64) string {
	if x != math.Trunc(x) || math.Abs(x) >= 1e9 {
		x += sign * math.Abs(x) * 1e-8
	}
	return strconv.FormatFloat(x, 'g', 9, 64)
}

type jsonRange struct {
	Layer    string     `json:"layer,omitempty"`
	Operator string     `json:"operator,omitempty"`
	Lower    []*float64 `json:"lower"`
	Upper    []*float64 `json:"upper"`
	Least    []*float64 `json:"least,omitempty"`
	Greatest []*float64 `json:"greatest,omitempty"`
}

func (f *boundsFlags) writeJSON(out io.Writer, ranges []lodestar.Range) error {
	object := struct {
		Domain  lodestar.Domain `json:"domain"`
		Gap     *float64        `json:"gap,omitempty"`
		Outputs jsonRange       `json:"outputs"`
		Layers  []jsonRange     `json:"layers,omitempty"`
	}{Domain: f.opts.Domain, Gap: nullUnlessFinite(widestGap(ranges))[0]}
	for _, r := range ranges {
		object.Outputs = jsonRange{
			Lower: nullUnlessFinite(r.Lower...), Upper: nullUnlessFinite(r.Upper...),
			Least: nullUnlessFinite(r.Least...), Greatest: nullUnlessFinite(r.Greatest...),
		}
		if r.Layer != nil {
			object.Outputs.Layer, object.Outputs.Operator = r.Layer.Label(), r.Layer.Op.String()
			object.Layers = append(object.Layers, object.Outputs)
		}
	}
	return json.NewEncoder(out).Encode(object)
}

func nullUnlessFinite(values ...float64) []*float64 {
	list := make([]*float64, len(values))
	for i, x := range values {
		if x-x == 0 {
			list[i] = &values[i]
		}
	}
	return list
}
