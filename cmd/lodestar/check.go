package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/cli"
	"github.com/lodestar-verifier/lodestar/internal/job"
)

func newCheckCommand() *cobra.Command {
	var j job.Job
	var networks []string
	var asJSON bool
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
			if len(args) == 2 && networks == nil {
				return errors.New("give MODEL PROPERTY CERTIFICATE; verify --proof writes the certificate")
			}
			if err := cli.NameFiles(&j, args[:len(args)-1], networks); err != nil {
				return err
			}
			j.Proof = args[len(args)-1]
			start := time.Now()
			summary, err := j.Check(cmd.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{
					"valid": true, "arithmetic": summary.Arithmetic, "steps": summary.Steps, "seconds": time.Since(start).Seconds(),
				})
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "valid")
			cmd.PrintErrf("The certificate proves, for %s arithmetic, that no input in the region reaches the unwanted case (%.3f s, %d steps).\n",
				summary.Arithmetic, time.Since(start).Seconds(), summary.Steps)
			return err
		},
	}
	cmd.Flags().StringArrayVar(&networks, "network", nil, "the model of a declared network, as `name=file`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object in place of the text")
	cmd.Flags().StringVar((*string)(&j.Options.Arithmetic), "arithmetic", "", "what the proof must cover: real or float32 (default: real, unless the query declares float32)")
	addModelFlags(cmd, &j.Read)
	return cmd
}
