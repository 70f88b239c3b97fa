package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/serve"
)

func newServeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "serve",
		Short:  "Answer the Python package on standard input and output, until the input ends",
		Hidden: true,
		Args:   cli.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return serve.Serve(cmd.Context(), os.Stdin, os.Stdout, cli.Version)
		},
	}
}
