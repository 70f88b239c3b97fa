package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/compare"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
)

type batchFlags struct {
	cli.Batch
	solver solverFlags
	report reportFlag
}

func newBatchCommand() *cobra.Command {
	var f batchFlags
	cmd := &cobra.Command{
		Use:   "batch INSTANCES.csv",
		Short: "Verify each instance of a VNN-COMP list",
		Long: `Verify each instance of a list whose rows are: model, property, seconds.

Results are saved as each instance ends, in VNN-COMP's columns, and each counterexample gets a file.
A bad instance is recorded as an error and the run goes on; the exit status is then 1.
Otherwise it is 3 if a verdict is not the one that --expect gives.`,
		Example: `  lodestar batch instances.csv --timeout 10 --results ours.csv
  lodestar batch instances.csv --results ours.csv --resume --report results.html
  lodestar batch instances.csv --expect expected.csv --proofs evidence --junit results.xml`,
		Args: cli.Arguments(1, 1),
		RunE: f.run,
	}
	cli.AddSecondsFlag(cmd, &f.Config.Job.Timeout, "timeout", "cap on each instance's own limit (default: none)")
	f.Register(cmd)
	cmd.Flags().StringVar(&f.Config.Proofs, "proofs", "",
		"write a certificate for each unsat to a `folder` that the check command takes")
	addShardFlag(cmd, &f.Config.Shard, &f.Config.Results)
	f.report.registerForVerdicts(cmd)
	f.solver.register(cmd)
	cli.AddModelFlags(cmd, &f.Config.Job.Read)
	return cmd
}

func (f *batchFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.Config.Job.Options, err = f.solver.options(); err != nil {
		return err
	}
	f.Config.Job.Options.Progress = status.solver()
	b, err := f.Open(cmd, args[0], "report")
	if err != nil {
		return err
	}
	defer b.Close()
	done := 0
	status.count("instances", done, b.Remaining())
	err = f.Run(cmd, b, func() { done++; status.count("instances", done, b.Remaining()) })
	return errors.Join(err, f.draw(b))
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
	return f.report.write(func() []byte { return report.Batch(b.Results+" for "+b.Inputs[0], c.Tools[0], b.Totals) })
}
