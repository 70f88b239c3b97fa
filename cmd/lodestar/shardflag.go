package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
)

// addShardFlag registers --shard, which also changes the default of --results.
func addShardFlag(cmd *cobra.Command, s *lodestar.Shard, results *string) {
	cmd.Flags().Func("shard",
		"take only share `I/N` of the work, by default into results-I-of-N.csv; the merge command joins those",
		func(text string) error {
			index, count, _ := strings.Cut(text, "/")
			var errI, errN error
			s.Index, errI = strconv.Atoi(index)
			s.Count, errN = strconv.Atoi(count)
			if errI != nil || errN != nil || s.Index < 1 || s.Index > s.Count {
				return errors.New("give I/N with I from 1 to N, such as 3/8")
			}
			if !cmd.Flags().Changed("results") {
				*results = fmt.Sprintf("results-%d-of-%d.csv", s.Index, s.Count)
			}
			return nil
		})
}
