package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

type checkFlags struct {
	cli.Printer
	job      run.Job
	networks cli.Networks
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check {MODEL PROPERTY | QUERY --network NAME=MODEL...} CERTIFICATE",
		Short: "Check the certificate of an unsat, without trusting the search that wrote it",
		Long: `Check a certificate from verify --proof against the model and the property.

It prints "valid" and exits with status 0 only if the certificate proves that no input in the region
reaches the unwanted case. Otherwise it prints "rejected", says why, and exits with status 3.`,
		Example: `  lodestar verify model.onnx property.vnnlib --proof safe.cert
  lodestar check model.onnx property.vnnlib safe.cert`,
		Args: cli.Arguments(2, 3),
		RunE: f.run,
	}
	f.Register(cmd)
	f.networks.Register(cmd)
	cli.AddArithmeticFlag(cmd, &f.job.Options)
	cli.AddThreadsFlag(cmd, &f.job.Options.Threads)
	addModelFlags(cmd, &f.job.Read)
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) == 2 && f.networks == nil {
		return errors.New("give MODEL PROPERTY CERTIFICATE; verify --proof writes the certificate")
	}
	if err := f.networks.NameFiles(&f.job, args[:len(args)-1]); err != nil {
		return err
	}
	f.job.Proof = args[len(args)-1]
	start := time.Now()
	summary, err := f.job.Check(cmd.Context())
	seconds := time.Since(start).Seconds()
	if errors.Is(err, run.ErrRejected) {
		object := map[string]any{"valid": false, "reason": err.Error(), "seconds": seconds}
		return errors.Join(cli.Unexpected{Err: err}, f.Print(cmd, object, cli.Line("rejected")))
	} else if err != nil {
		return err
	}
	object := map[string]any{
		"valid": true, "arithmetic": summary.Arithmetic, "steps": summary.Steps, "seconds": seconds,
	}
	if err = f.Print(cmd, object, cli.Line("valid")); !f.JSON {
		cmd.PrintErrf("The certificate proves, for %s arithmetic, that no input in the region reaches the unwanted "+
			"case (%.3f s, %s).\n",
			summary.Arithmetic, seconds, words.Count(summary.Steps, "step"))
	}
	return err
}
