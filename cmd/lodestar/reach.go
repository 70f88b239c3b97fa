package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/fileio"
	"github.com/lodestar-verifier/lodestar/internal/job"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/star"
)

type reachFlags struct {
	regionFlags
	output string
}

func newReachCommand() *cobra.Command {
	var f reachFlags
	cmd := &cobra.Command{
		Use:   "reach MODEL PROPERTY",
		Short: "Write the set of a network's outputs, as stars in JSON",
		Long: `Write a union of stars that holds every output of the model on the property's input region.
What the property says about outputs is ignored. With the default analysis, the union of a ReLU
network is exact, and can have very many stars.`,
		Example: `  lodestar reach model.onnx region.vnnlib --output stars.json
  lodestar reach model.onnx region.vnnlib --refine 2`,
		Args: arguments(2, 2),
		RunE: f.run,
	}
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write the stars to `file`, and only if all were found")
	f.register(cmd, "complete (the default), mixed or overapprox")
	return cmd
}

func (f *reachFlags) run(cmd *cobra.Command, args []string) error {
	refinement, err := f.stars.refinement("complete")
	if err != nil {
		return err
	}
	if f.output != "" {
		if err := job.CheckOutput(f.output, args[0], args[1], f.stars.levels); err != nil {
			return fmt.Errorf("--output: %w", err)
		}
	}
	return f.study(cmd, args, func(ctx context.Context, net *network.Network, q *property.Query) error {
		region, err := lodestar.Region(ctx, net, q)
		if err != nil {
			return err
		}
		opts, count := star.Options{Refinement: *refinement, Threads: f.job.Options.Threads, Memory: f.job.Options.Memory}, 0
		write := func(out io.Writer) error {
			w := star.NewWriter(out)
			if err := star.Reach(ctx, net, region, opts, func(s *star.Star) error { count++; return w.Write(s) }); err != nil {
				return err
			}
			return w.Finish()
		}
		if f.output == "" {
			err = write(cmd.OutOrStdout())
		} else {
			err = fileio.Stream(f.output, write)
		}
		if err == nil {
			cmd.PrintErrf("Stars written: %d.\n", count)
		}
		return err
	})
}
