package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/compare"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

func newCompareCommand() *cobra.Command {
	var page reportFlag
	var printer cli.Printer
	cmd := &cobra.Command{
		Use:   "compare BASELINE.csv OTHER.csv...",
		Short: "Compare the VNN-COMP results files of any verifiers",
		Long: `Compare up to 16 results files on the instances that all of them have: what each tool solved, how fast
against the first, and where one says sat and another unsat. --report adds a cactus plot and speed-up plots.

The exit status is 3 if the tools disagree.`,
		Example: "  lodestar compare theirs.csv ours.csv --report comparison.html",
		Args:    cli.Arguments(2, compare.MaxFiles),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cli.CheckOutputs(cmd, args, "report"); err != nil {
				return err
			}
			c, err := compare.Files(args...)
			if err != nil {
				return err
			}
			err = errors.Join(printer.Print(cmd, c, c.WriteText), page.write(func() []byte {
				return report.Comparison(c)
			}))
			if n := len(c.Disagreements); n > 0 && err == nil {
				return cli.Unexpected{Err: fmt.Errorf("the tools disagree on %s", words.Count(n, "instance"))}
			}
			return err
		},
	}
	printer.Register(cmd)
	page.register(cmd)
	return cmd
}
