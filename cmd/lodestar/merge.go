package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/batch"
	"github.com/lodestar-verifier/lodestar/internal/evidence"
	"github.com/lodestar-verifier/lodestar/internal/job"
)

func addShardFlag(cmd *cobra.Command, s *lodestar.Shard) {
	cmd.Flags().Func("shard", "take only share `I/N` of the work, with I from 1 to N; the merge command joins the results", func(text string) error {
		index, count, _ := strings.Cut(text, "/")
		var errI, errN error
		s.Index, errI = strconv.Atoi(index)
		s.Count, errN = strconv.Atoi(count)
		if errI != nil || errN != nil || s.Index < 1 || s.Index > s.Count {
			return errors.New("give I/N with I from 1 to N, such as 3/8")
		}
		return nil
	})
}

func newMergeCommand() *cobra.Command {
	var results string
	var overwrite, asJSON bool
	cmd := &cobra.Command{
		Use:     "merge RESULTS.csv...",
		Short:   "Join the results of the shards of a batch or of a robustness run",
		Example: `  lodestar merge results-*-of-8.csv --results all.csv`,
		Args:    arguments(1, 1<<20),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(job.CheckOutput(results, args...), checkNewResults(results, overwrite)); err != nil {
				return err
			}
			merged, err := merge(results, args)
			if err == nil && asJSON {
				return merged.WriteJSON(cmd.OutOrStdout())
			} else if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), merged.Summary())
			}
			return err
		},
	}
	cmd.Flags().StringVar(&results, "results", "results.csv", "the `file` to write all the rows to")
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace an existing results file")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object in place of the summary")
	return cmd
}

// checkNewResults refuses to replace an earlier run's results unasked.
func checkNewResults(path string, overwrite bool) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !overwrite {
		return fmt.Errorf("%s exists; replace it with --overwrite, or name another with --results", path)
	}
	return nil
}

type totals interface {
	Summary() string
	WriteJSON(io.Writer) error
}

// merge joins files of the kind that the first is.
func merge(to string, paths []string) (totals, error) {
	if _, err := evidence.ReadTable(paths[0]); errors.Is(err, evidence.ErrNoTable) {
		return batch.Merge(to, paths)
	}
	return evidence.Merge(to, paths)
}
