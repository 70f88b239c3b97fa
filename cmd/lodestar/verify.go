package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
)

type verifyFlags struct {
	cli.Verify
	solver solverFlags
	trees  treeFlags
	report reportFlag
}

func newVerifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   cli.VerifyUsage,
		Short: "Decide whether a network can reach the unwanted case that a property describes",
		Long: `Decide whether any input in the property's region drives the network into its unwanted case.

The first line of output is the verdict:
  unsat      no input does: a proof, for the model as it runs or else in real arithmetic; it says which
  sat        one does: the counterexample follows, replayed on the model
  unknown    the search gave up
  timed-out  the time ran out, or Ctrl-C was pressed

The exit status is 0 after a verdict, 1 after an error, and 3 if the verdict is not --expect's.`,
		Example: `  lodestar verify model.onnx property.vnnlib --timeout 30
  lodestar verify model.onnx property.vnnlib --expect unsat --report result.html
  lodestar verify equivalent.vnnlib --network f=full.onnx --network g=pruned.onnx`,
		Args: cli.Arguments(1, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	cli.AddSecondsFlag(cmd, &f.Job.Timeout, "timeout", "wall-clock limit on loading and solving (default: none)")
	flags.StringVar(&f.Job.Proof, "proof", "", "after an unsat, write a certificate for the check command to `file`")
	cli.Writes(cmd, "proof", kind.Certificate)
	f.Register(cmd)
	f.report.registerForVerdicts(cmd)
	f.trees.register(cmd)
	f.solver.register(cmd)
	cli.AddModelFlags(cmd, &f.Job.Read)
	return cmd
}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.prepare(cmd, args); err != nil {
		return err
	}
	out := f.Job.Run(cmd.Context())
	return f.Finish(cmd, out, func() error {
		return errors.Join(f.trees.write(out), f.report.write(func() []byte {
			return report.Verification(&f.Job, out)
		}))
	})
}

// prepare completes the job from the command line, and refuses what would only fail after the run.
func (f *verifyFlags) prepare(cmd *cobra.Command, args []string) (err error) {
	if err := f.Prepare(cmd, args, "proof", "save-tree", "report"); err != nil {
		return err
	}
	if f.Job.Options, err = f.solver.options(); err != nil {
		return err
	}
	f.Job.Options.Progress, f.Job.Options.Trace = status.solver(), f.report != ""
	return f.trees.apply(cmd, &f.Job)
}
