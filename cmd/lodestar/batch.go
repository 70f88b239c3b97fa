package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/batch"
	"github.com/lodestar-verifier/lodestar/internal/compare"
	"github.com/lodestar-verifier/lodestar/internal/job"
	"github.com/lodestar-verifier/lodestar/internal/report"
)

type batchFlags struct {
	solver solverFlags
	config batch.Config
	report reportFlag
	json   bool
}

func newBatchCommand() *cobra.Command {
	var f batchFlags
	cmd := &cobra.Command{
		Use:   "batch INSTANCES.csv",
		Short: "Verify each instance of a VNN-COMP list",
		Long: `Verify each instance of a list whose rows are: model, property, seconds.

Results are saved as each instance ends, in VNN-COMP's columns, and each counterexample gets a file.
A bad instance is recorded as an error and the run goes on; the exit status is then 1.`,
		Example: `  lodestar batch instances.csv --timeout 10 --results ours.csv
  lodestar batch instances.csv --results ours.csv --resume --report results.html`,
		Args: arguments(1, 1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config.Results, "results", "results.csv", "the `file` to write results to")
	flags.StringVar(&f.config.Counterexamples, "counterexamples", "", "the `folder` for counterexamples (default: named after the results)")
	flags.BoolVar(&f.config.Resume, "resume", false, "keep the verdicts that the results file has, and run the rest")
	flags.BoolVar(&f.config.Overwrite, "overwrite", false, "replace an existing results file")
	flags.Var((*seconds)(&f.config.Job.Timeout), "timeout", "cap on each instance's own limit (default: none)")
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the summary")
	f.report.register(cmd)
	f.solver.register(cmd)
	addModelFlags(cmd, &f.config.Job.Read)
	cmd.MarkFlagsMutuallyExclusive("resume", "overwrite")
	return cmd
}

func (f *batchFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.config.Job.Options, err = f.solver.apply(); err != nil {
		return err
	}
	f.config.Job.Options.Progress = status.solver()
	b, err := batch.Open(args[0], f.config)
	if err == nil {
		err = f.report.check(append(b.Inputs, b.Results)...)
	}
	if err != nil {
		return err
	}
	log, done := cmd.ErrOrStderr(), 0
	status.count("instances", done, b.Remaining())
	err = b.Run(cmd.Context(), func(in *batch.Instance, out *job.Outcome) {
		fmt.Fprintf(log, "%-7s %8.3f s  %s  %s\n", out.Word(), out.Elapsed.Seconds(), in.Model, in.Property)
		if out.Err != nil {
			fmt.Fprintf(log, "  %v\n", out.Err)
		}
		done++
		status.count("instances", done, b.Remaining())
	})
	return errors.Join(err, f.print(cmd, b), f.draw(b))
}

func (f *batchFlags) print(cmd *cobra.Command, b *batch.Batch) error {
	if f.json {
		return b.WriteJSON(cmd.OutOrStdout())
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), b.Summary())
	return err
}

// draw makes the page from the results file, so that it has the rows of earlier runs too.
func (f *batchFlags) draw(b *batch.Batch) error {
	if f.report == "" {
		return nil
	}
	c, err := compare.Files(b.Results)
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return f.report.write(func() []byte { return report.Batch(b.Results+" for "+b.Inputs[0], c.Tools[0]) })
}
