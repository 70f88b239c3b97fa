package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/inspect"
)

func newInspectCommand() *cobra.Command {
	var read format.ModelOptions
	var printer cli.Printer
	cmd := &cobra.Command{
		Use:   "inspect [MODEL]... [PROPERTY]",
		Short: "Describe a model's layers, or say in words what a property asks",
		Long: `Describe a model's layers, shapes and sizes, and say in words what a property asks.

Given both, it checks that they fit together. Everything that is unsupported is listed at once,
and the exit status is then 1.`,
		Example: "  lodestar inspect model.onnx property.vnnlib",
		Args:    cli.Arguments(1, 16),
		RunE: func(cmd *cobra.Command, paths []string) error {
			report, err := inspect.Files(cmd.Context(), paths, read)
			return errors.Join(err, printer.Print(cmd, report, report.Write))
		},
	}
	printer.Register(cmd)
	addModelFlags(cmd, &read)
	return cmd
}
