package main

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/compare"
	"github.com/lodestar-verifier/lodestar/internal/report"
)

func newCompareCommand() *cobra.Command {
	var page reportFlag
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "compare BASELINE.csv OTHER.csv...",
		Short: "Compare the VNN-COMP results files of any verifiers",
		Long: `Compare up to 16 results files on the instances that all of them have: what each tool solved, how fast
against the first, and where one says sat and another unsat. --report adds a cactus plot and speed-up plots.`,
		Example: "  lodestar compare theirs.csv ours.csv --report comparison.html",
		Args:    arguments(2, compare.MaxFiles),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := page.check(args...); err != nil {
				return err
			}
			c, err := compare.Files(args...)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(c)
			} else {
				err = c.WriteText(cmd.OutOrStdout())
			}
			return errors.Join(err, page.write(func() []byte { return report.Comparison(c) }))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object in place of the text")
	page.register(cmd)
	return cmd
}
