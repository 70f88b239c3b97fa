package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/evidence"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

type mergeFlags struct {
	cli.Printer
	results, counterexamples string
	overwrite                bool
}

func newMergeCommand() *cobra.Command {
	var f mergeFlags
	cmd := &cobra.Command{
		Use:   "merge RESULTS.csv...",
		Short: "Join the results of the shards of a batch or of a robustness run",
		Long: `Join the results and the counterexamples of the shards of a batch or of a robustness run.

If a shard is missing or unfinished, the rest is still joined, and the exit status is 1.`,
		Example: `  lodestar merge results-*-of-8.csv --results all.csv`,
		Args:    cli.Arguments(1, 1<<20),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.results, "results", "results.csv", "the `file` to write all the rows to")
	cmd.Flags().StringVar(&f.counterexamples, "counterexamples", "",
		"the `folder` to copy all the counterexamples to (default: named after the results)")
	cmd.Flags().BoolVar(&f.overwrite, "overwrite", false, "replace an existing results file")
	f.Register(cmd)
	return cmd
}

func (f *mergeFlags) run(cmd *cobra.Command, args []string) error {
	if err := cli.CheckOutputs(cmd, args, "results"); err != nil {
		return err
	}
	unlock, err := fileio.Lock(f.results)
	if err != nil {
		return err
	}
	defer unlock()
	if err := checkNewResults(f.results, f.overwrite); err != nil {
		return err
	}
	var union shard.Union
	totals, err := merge(cmd, f.results, args, &union)
	if err != nil {
		return err
	}
	folder := cmp.Or(f.counterexamples, shard.Folder(f.results))
	found, err := union.Save(f.results, folder)
	if found > 0 {
		cmd.PrintErrf("Gathered %s in %s.\n", words.Count(found, "counterexample"), folder)
	}
	_, incomplete := union.Missing()
	return errors.Join(f.Print(cmd, totals, cli.Line("%v", totals)), err, incomplete)
}

// merge joins files of the kind that the first is, and returns their totals.
func merge(cmd *cobra.Command, to string, paths []string, u *shard.Union) (fmt.Stringer, error) {
	if evidence.IsTable(paths[0]) {
		return evidence.Merge(to, paths, u)
	}
	totals, err := batch.Merge(to, paths, u)
	if err == nil && totals.Unchecked > 0 {
		cmd.PrintErrf("No .sources file vouches for %s; batch --resume would verify those again.\n",
			words.Count(totals.Unchecked, "verdict"))
	}
	return totals, err
}

// checkNewResults refuses to replace an earlier run's results unasked.
func checkNewResults(path string, overwrite bool) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !overwrite {
		return fmt.Errorf("%s exists; replace it with --overwrite, or name another with --results", path)
	}
	return nil
}
