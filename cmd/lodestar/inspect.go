package main

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/inspect"
)

func newInspectCommand() *cobra.Command {
	var read format.ModelOptions
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect [MODEL]... [PROPERTY]",
		Short: "Describe a model's layers, or say in words what a property asks",
		Long: `Describe a model's layers, shapes and sizes, and say in words what a property asks.

Given both, it checks that they fit together. Everything that is unsupported is listed at once,
and the exit status is then 1.`,
		Example: "  lodestar inspect model.onnx property.vnnlib",
		Args:    arguments(1, 16),
		RunE: func(cmd *cobra.Command, paths []string) error {
			report, err := inspect.Files(cmd.Context(), paths, read)
			if asJSON {
				return errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(report))
			}
			return errors.Join(err, report.Write(cmd.OutOrStdout()))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object in place of the text")
	addModelFlags(cmd, &read)
	return cmd
}
