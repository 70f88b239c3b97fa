package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Batch is the flags that say where the results of a list go.
type Batch struct {
	Config  batch.Config
	printer Printer
}

// Register adds the flags.
func (f *Batch) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Config.Results, "results", "results.csv", "the `file` to write results to")
	flags.StringVar(&f.Config.Counterexamples, "counterexamples", "",
		"the `folder` for counterexamples (default: named after the results)")
	AddResumeFlags(cmd, &f.Config.Resume, &f.Config.Overwrite)
	f.printer.Register(cmd)
}

// AddResumeFlags registers the two ways to deal with an existing results file.
func AddResumeFlags(cmd *cobra.Command, resume, overwrite *bool) {
	cmd.Flags().BoolVar(resume, "resume", false, "keep the saved verdicts that still hold, and run the rest")
	cmd.Flags().BoolVar(overwrite, "overwrite", false, "replace an existing results file")
	Exclude(cmd, "resume", "overwrite")
}

// Run prints a line and calls step for each instance, and then prints the totals.
func (f *Batch) Run(cmd *cobra.Command, b *batch.Batch, step func()) error {
	if b.Stale > 0 {
		cmd.PrintErrf("Running %s again, as the files or the question changed.\n", words.Count(b.Stale, "instance"))
	}
	if b.Unchecked > 0 {
		cmd.PrintErrf("Running %s again, as nothing shows that the files are the same.\n",
			words.Count(b.Unchecked, "instance"))
	}
	err := b.Run(cmd.Context(), func(in *batch.Instance, out *run.Outcome) {
		cmd.PrintErrf("%-7s %8.3f s  %s  %s\n", out.Word(), out.Elapsed.Seconds(), in.Model, in.Property)
		if out.Err != nil {
			cmd.PrintErrf("  %v\n", out.Err)
		} else if out.Empty != "" {
			cmd.PrintErrf("  the input region is empty: %s\n", out.Empty)
		} else if out.Safe() && out.Arithmetic == lodestar.ArithmeticReal && b.Job.Options.Arithmetic == "" {
			cmd.PrintErrln("  proved in real arithmetic only")
		}
		step()
	})
	return errors.Join(err, f.printer.Print(cmd, b.Totals, Line("%v", b.Totals)))
}
