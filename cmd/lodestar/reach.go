package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/star"
)

type reachFlags struct {
	regionFlags
	output  string
	limit   cli.OutputLimit
	report  reportFlag
	plot    []int
	printer cli.Printer
}

func newReachCommand() *cobra.Command {
	var f reachFlags
	cmd := &cobra.Command{
		Use:   "reach MODEL PROPERTY",
		Short: "Write the set of a network's outputs, as stars in JSON",
		Long: `Write a union of stars that holds every output of the model on the property's input region.
What the property says about outputs is ignored. With the default analysis, the union of a ReLU
network is exact, and can have very many stars. The run stops once they pass --max-size.`,
		Example: `  lodestar reach model.onnx region.vnnlib --out stars.json
  lodestar reach model.onnx region.vnnlib --refine 2
  lodestar reach model.onnx property.vnnlib --out stars.json --report reach.html --plot 0,2`,
		Args: cli.Arguments(2, 2),
		RunE: f.run,
	}
	cmd.Flags().StringVarP(&f.output, "out", "o", "", "write the stars to `file`, and only if all were found")
	cli.Writes(cmd, "out", kind.Stars)
	f.limit.Register(cmd)
	cmd.Flags().IntSliceVar(&f.plot, "plot", nil,
		"the two `outputs` that --report draws, such as 0,2 (default: the first that the property names)")
	cmd.Flags().BoolVar(&f.printer.JSON, "json", false, "with --out, print one JSON object that counts the stars")
	f.report.registerForVerdicts(cmd)
	cli.AcceptAliases(cmd, map[string]string{"output": "out"})
	f.register(cmd, "complete (the default), mixed or overapprox")
	return cmd
}

func (f *reachFlags) run(cmd *cobra.Command, args []string) error {
	refinement, err := f.stars.refinement("complete")
	if err != nil {
		return err
	}
	if err := cli.CheckOutputs(cmd, append(args, f.stars.levels), "out", "report"); err != nil {
		return err
	}
	if f.plot != nil && f.report == "" {
		return errors.New("--plot chooses what a page draws; add --report FILE.html")
	}
	return f.study(cmd, args, func(ctx context.Context, net *network.Network, q *property.Query) (err error) {
		var drawing *report.Reachable
		if f.report != "" {
			if drawing, err = report.NewReachable(q, net.Outputs(), f.plot); err != nil {
				return err
			}
		}
		region, err := lodestar.Region(ctx, net, q)
		if err != nil {
			return err
		}
		opts := star.Options{Refinement: *refinement, Threads: f.job.Options.Threads, Memory: f.job.Options.Memory}
		walk := func(yield func(*star.Star) error) error { return star.Reach(ctx, net, region, opts, yield) }
		if err := f.save(cmd, drawing, walk); err != nil {
			return err
		}
		return f.report.write(func() []byte { return drawing.Page(&f.job) })
	})
}

// save writes the stars of a walk, and adds them to the drawing if there is one.
func (f *reachFlags) save(
	cmd *cobra.Command, drawing *report.Reachable, walk func(yield func(*star.Star) error) error,
) (err error) {
	count := 0
	write := func(out io.Writer) error {
		w := star.NewWriter(f.limit.Writer(out,
			"choose --analysis mixed or overapprox for fewer stars, or use lodestar bounds"))
		if err := walk(func(s *star.Star) error {
			count++
			if drawing != nil {
				drawing.Add(s)
			}
			status.say("%d stars", count)
			return w.Write(s)
		}); err != nil {
			return err
		}
		return w.Finish()
	}
	if f.output == "" {
		err = write(cmd.OutOrStdout())
	} else {
		err = fileio.Stream(f.output, write)
	}
	if err == nil && f.printer.JSON && f.output != "" {
		return f.printer.Print(cmd, map[string]any{"stars": count, "out": f.output}, nil)
	} else if err == nil {
		cmd.PrintErrf("Wrote %s.\n", words.Count(count, "star"))
	}
	return err
}
