package main

import (
	"context"
	"errors"
	"fmt"
	"os"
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
	expect   string
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check {{MODEL PROPERTY | QUERY --network NAME=MODEL...} CERTIFICATE | FOLDER}",
		Short: "Check the certificate of an unsat, without trusting the search that wrote it",
		Long: `Check a certificate from verify --proof against the model and the property.

It prints "valid" and exits with status 0 only if the certificate proves that no input in the region
reaches the unwanted case. Otherwise it prints "rejected", says why, and exits with status 3.

A FOLDER from batch --proofs or robustness --proofs has copies of the files. Each of its certificates
is checked, and the status is 0 only if all are valid.`,
		Example: `  lodestar verify model.onnx property.vnnlib --proof safe.cert
  lodestar check model.onnx property.vnnlib safe.cert
  lodestar check evidence --expect expected.csv`,
		Args: cli.Arguments(1, 3),
		RunE: f.run,
	}
	f.Register(cmd)
	f.networks.Register(cmd)
	cmd.Flags().StringVar(&f.expect, "expect", "",
		"a CSV `file` of expected verdicts; the folder must prove each unsat, for the very files that it names")
	cli.AddArithmeticFlag(cmd, &f.job.Options)
	cmd.Flag("arithmetic").Usage = "what a certificate must cover: real, float32 or float64 " +
		"(default: what the query declares, or a folder's claim)"
	cli.AddSecondsFlag(cmd, &f.job.Timeout, "timeout", "wall-clock limit on loading and checking (default: none)")
	cli.AddLimitFlags(cmd, &f.job.Options)
	cli.AddModelFlags(cmd, &f.job.Read)
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, args []string) error {
	ctx, cancel := f.job.Limit(cmd.Context())
	defer cancel()
	cmd.SetContext(ctx)
	err := run.Within(ctx, func() error { return f.check(cmd, args) })
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the time ran out, so nothing is accepted or rejected; raise --timeout")
	}
	return err
}

func (f *checkFlags) check(cmd *cobra.Command, args []string) error {
	switch info, err := os.Stat(args[0]); {
	case len(args) == 1 && f.networks == nil && err == nil && info.IsDir():
		return f.checkFolder(cmd, args[0])
	case len(args) == 1:
		return fmt.Errorf("give MODEL PROPERTY CERTIFICATE, or only a folder from --proofs, not %s", args[0])
	case len(args) == 2 && f.networks == nil:
		return errors.New("give MODEL PROPERTY CERTIFICATE; verify --proof writes the certificate")
	case f.expect != "":
		return errors.New("--expect goes with a folder of certificates")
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
	if summary.Empty != "" {
		object["empty_region"] = summary.Empty
	}
	err = f.Print(cmd, object, cli.Line("valid"))
	switch {
	case f.JSON:
	case summary.Empty != "":
		cmd.PrintErrf("Empty region: %s. The certificate says nothing of the model.\n", summary.Empty)
	default:
		cmd.PrintErrf("The certificate proves, for %s arithmetic, that no input in the region reaches the unwanted "+
			"case (%.3f s, %s).\n",
			summary.Arithmetic, seconds, words.Count(summary.Steps, "step"))
	}
	return err
}
