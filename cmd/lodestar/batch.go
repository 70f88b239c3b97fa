package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/lodestar-verifier/lodestar/internal/batch"
	"github.com/lodestar-verifier/lodestar/internal/job"
)

type batchFlags struct {
	solver solverFlags
	config batch.Config
}

func newBatchCommand() *cobra.Command {
	var f batchFlags
	cmd := &cobra.Command{
		Use:   "batch INSTANCES.csv",
		Short: "Verify each instance of a VNN-COMP list",
		Long: `Verify each instance of a list whose rows are: model, property, seconds.

Results are saved as each instance ends, in VNN-COMP's columns, and each counterexample gets a file.
A bad instance is recorded as an error and the run goes on; the exit status is then 1.`,
		Args: arguments(1, 1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config.Results, "results", "results.csv", "the `file` to write results to")
	flags.StringVar(&f.config.Counterexamples, "counterexamples", "", "the `folder` for counterexamples (default: named after the results)")
	flags.BoolVar(&f.config.Resume, "resume", false, "keep the verdicts that the results file has, and run the rest")
	flags.BoolVar(&f.config.Overwrite, "overwrite", false, "replace an existing results file")
	flags.Var((*seconds)(&f.config.Job.Timeout), "timeout", "cap on each instance's own limit (default: none)")
	f.solver.register(cmd)
	addModelFlags(cmd, &f.config.Job.Read)
	cmd.MarkFlagsMutuallyExclusive("resume", "overwrite")
	return cmd
}

func (f *batchFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.config.Job.Options, err = f.solver.apply(); err != nil {
		return err
	}
	b, err := batch.Open(args[0], f.config)
	if err != nil {
		return err
	}
	log, step, finish := showBar(cmd.ErrOrStderr(), b.Remaining())
	err = b.Run(cmd.Context(), func(in *batch.Instance, out *job.Outcome) {
		fmt.Fprintf(log, "%-7s %8.3f s  %s  %s\n", out.Word(), out.Elapsed.Seconds(), in.Model, in.Property)
		if out.Err != nil {
			fmt.Fprintf(log, "  %v\n", out.Err)
		}
		step()
	})
	finish()
	fmt.Fprintln(cmd.OutOrStdout(), b.Summary())
	return err
}

// showBar draws a progress bar on a terminal, below whatever is written to log.
func showBar(w io.Writer, total int) (log io.Writer, step, finish func()) {
	if !onTerminal() || total == 0 {
		return w, func() {}, func() {}
	}
	progress := mpb.New(mpb.WithOutput(w), mpb.WithWidth(60))
	bar := progress.AddBar(int64(total), mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.CountersNoUnit("%d of %d")), mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO)))
	return progress, bar.Increment, func() {
		bar.Abort(true)
		progress.Wait()
	}
}
