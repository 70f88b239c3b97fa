package cli

import (
	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Batch is the flags that say where the results of a list go.
type Batch struct {
	Config  batch.Config
	Gate    Gate
	printer Printer
}

// Register adds the flags.
func (f *Batch) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Config.Results, "results", "results.csv", "the `file` to write results to")
	flags.StringVar(&f.Config.Counterexamples, "counterexamples", "",
		"the `folder` for counterexamples (default: named after the results)")
	AddResumeFlags(cmd, &f.Config.Resume, &f.Config.Overwrite)
	f.Gate.Register(cmd)
	f.printer.Register(cmd)
}

// AddResumeFlags registers the two ways to deal with an existing results file.
func AddResumeFlags(cmd *cobra.Command, resume, overwrite *bool) {
	cmd.Flags().BoolVar(resume, "resume", false, "keep the saved verdicts that still hold, and run the rest")
	cmd.Flags().BoolVar(overwrite, "overwrite", false, "replace an existing results file")
	Exclude(cmd, "resume", "overwrite")
}

// Open opens a list, and refuses outputs that could not be written. The command may have more flags that name some.
func (f *Batch) Open(cmd *cobra.Command, list string, outputs ...string) (b *batch.Batch, err error) {
	if f.Config.Expected, err = f.Gate.Expectations(); err != nil {
		return nil, err
	}
	if b, err = batch.Open(list, f.Config); err != nil {
		return nil, err
	}
	if err := CheckOutputs(cmd, b.Inputs, append([]string{"results", "junit"}, outputs...)...); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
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
	if b.Uncertified > 0 {
		cmd.PrintErrf("Running %s again, for want of a certificate or a counterexample.\n",
			words.Count(b.Uncertified, "instance"))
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
		if out.Unsaved != nil {
			cmd.PrintErrf("  %v\n", out.Unsaved)
		}
		step()
	})
	return f.Gate.Finish(cmd, f.printer, b.Totals, b.Cases(), err)
}
