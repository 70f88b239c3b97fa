package batch

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// share returns a shard of a list. Repeats of an instance stay together, so no two shards have a row in common.
func share(list []*Instance, s lodestar.Shard) []*Instance {
	places := map[[2]string]int{}
	return slices.DeleteFunc(list, func(in *Instance) bool {
		key := [2]string{in.Model, in.Property}
		if _, seen := places[key]; !seen {
			places[key] = len(places)
		}
		return !s.Has(places[key])
	})
}

// Merge writes the rows of several results files to one, and adds the files to u. It refuses files that
// have an instance in common.
func Merge(to string, paths []string, u *shard.Union) (Totals, error) {
	var all [][]string
	t, sources := newTotals(to), map[[preparationColumn]string]int{}
	for i, path := range paths {
		data, err := fileio.ReadText(path)
		if err != nil {
			return t, err
		}
		rows, err := parseResults(data)
		if err != nil {
			return t, fmt.Errorf("%s: %w; give only results of batch, or only those of robustness", path, err)
		}
		for _, row := range rows {
			key := [preparationColumn]string(row)
			if first, seen := sources[key]; seen && first != i {
				return t, fmt.Errorf("%s and %s both have %s with %s; give each shard of one run once", paths[first], path, row[modelColumn], row[propertyColumn])
			}
			sources[key] = i
			t.Counts[row[wordColumn]]++
		}
		if all, err = append(all, rows...), u.Add(path, len(rows)); err != nil {
			return t, err
		}
	}
	missing, _ := u.Missing()
	t.Instances = len(all) + missing
	return t, fileio.WriteCSV(to, all)
}
