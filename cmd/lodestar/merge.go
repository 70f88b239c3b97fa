package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/dossier"
	"github.com/lodestar-verifier/lodestar/internal/app/evidence"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

type mergeFlags struct {
	cli.Printer
	gate                             cli.Gate
	results, counterexamples, proofs string
	overwrite                        bool
}

func newMergeCommand() *cobra.Command {
	var f mergeFlags
	cmd := &cobra.Command{
		Use:   "merge RESULTS.csv...",
		Short: "Join the results of the shards of a batch or of a robustness run",
		Long: `Join the results, counterexamples and certificates of the shards of a batch or of a robustness run.

If a shard is missing or unfinished, the rest is still joined, and the exit status is 1.`,
		Example: `  lodestar merge results-*-of-8.csv --results all.csv`,
		Args:    cli.Arguments(1, 1<<20),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.results, "results", "results.csv", "the `file` to write all the rows to")
	cmd.Flags().StringVar(&f.counterexamples, "counterexamples", "",
		"the `folder` to copy all the counterexamples to (default: named after the results)")
	cmd.Flags().StringVar(&f.proofs, "proofs", "",
		"the `folder` to copy all the certificates to (default: named after the results)")
	f.gate.Register(cmd)
	cmd.Flags().BoolVar(&f.overwrite, "overwrite", false, "replace an existing results file")
	f.Register(cmd)
	return cmd
}

func (f *mergeFlags) run(cmd *cobra.Command, args []string) error {
	expected, err := f.gate.Expectations()
	if err != nil {
		return err
	}
	if err := cli.CheckOutputs(cmd, append(expected.Files(), args...), "results", "junit"); err != nil {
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
	if evidence.IsTable(args[0]) {
		return f.mergeSamples(cmd, args)
	}
	return f.mergeInstances(cmd, args, expected)
}

func (f *mergeFlags) mergeSamples(cmd *cobra.Command, paths []string) error {
	if f.gate.IsSet() {
		return errors.New("--expect and --junit are for the results of batch, and these are of robustness")
	}
	var union shard.Union
	totals, err := evidence.Merge(f.results, paths, &union)
	if err != nil {
		return err
	}
	proofs, err := f.gather(cmd, &union)
	if proofs != nil && err == nil {
		err = totals.CheckProofs(proofs)
	}
	return errors.Join(f.Print(cmd, totals, cli.Line("%v", totals)), err)
}

func (f *mergeFlags) mergeInstances(cmd *cobra.Command, paths []string, expected *batch.Expectations) error {
	var union shard.Union
	merged, err := batch.Merge(f.results, paths, &union)
	if err != nil {
		return err
	}
	if merged.Unchecked > 0 {
		cmd.PrintErrf("No .sources file vouches for %s; batch --resume would verify those again.\n",
			words.Count(merged.Unchecked, "verdict"))
	}
	proofs, err := f.gather(cmd, &union)
	return f.gate.Finish(cmd, f.Printer, merged.Totals, merged.Cases(expected, proofs), err)
}

// gather copies the shards' counterexamples and certificates, and returns the folder of those, or nil if there
// is to be none. Its error also tells of shards that are missing.
func (f *mergeFlags) gather(cmd *cobra.Command, u *shard.Union) (proofs *dossier.Folder, failed error) {
	if sources := u.ProofFolders(); sources != nil || f.proofs != "" {
		f.proofs = cmp.Or(f.proofs, shard.ProofFolder(f.results))
		proofs = dossier.ForWriting(f.proofs)
		if failed = proofs.Gather(sources); failed == nil {
			cmd.PrintErrf("Gathered the certificates in %s.\n", f.proofs)
		}
	}
	folder := cmp.Or(f.counterexamples, shard.Folder(f.results))
	found, err := u.Save(f.results, folder, f.proofs)
	if found > 0 {
		cmd.PrintErrf("Gathered %s in %s.\n", words.Count(found, "counterexample"), folder)
	}
	_, incomplete := u.Missing()
	return proofs, errors.Join(failed, err, incomplete)
}

// checkNewResults refuses to replace an earlier run's results unasked.
func checkNewResults(path string, overwrite bool) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !overwrite {
		return fmt.Errorf("%s exists; replace it with --overwrite, or name another with --results", path)
	}
	return nil
}
