package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/job"
)

func newCheckCommand() *cobra.Command {
	var j job.Job
	var networks []string
	cmd := &cobra.Command{
		Use:   "check {MODEL PROPERTY | QUERY --network NAME=MODEL...} CERTIFICATE",
		Short: "Check the certificate of an unsat, without trusting the search that wrote it",
		Long: `Check a certificate from verify --proof against the model and the property.

It prints "valid" and exits with status 0 only if the certificate proves that no input in the region
reaches the unwanted case. Otherwise it says why not, and exits with status 1.`,
		Example: `  lodestar verify model.onnx property.vnnlib --proof safe.cert
  lodestar check model.onnx property.vnnlib safe.cert`,
		Args: arguments(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := nameFiles(&j, args[:len(args)-1], networks); err != nil {
				return err
			}
			j.Proof = args[len(args)-1]
			start, hideClock := time.Now(), showClock("Checking")
			summary, err := j.Check(cmd.Context())
			if hideClock(); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "valid")
			cmd.PrintErrf("The certificate proves, for %s arithmetic, that no input in the region reaches the unwanted case (%.3f s, %d steps).\n",
				summary.Arithmetic, time.Since(start).Seconds(), summary.Steps)
			return err
		},
	}
	cmd.Flags().StringArrayVar(&networks, "network", nil, "the model of a declared network, as `name=file`")
	addModelFlags(cmd, &j.Read)
	return cmd
}
