package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// Merged is the results of several files.
type Merged struct {
	Totals
	rows    [][]string
	entries ledger
}

// Merge writes the rows of several results files to one, and adds the files to u. It refuses files that
// have an instance in common, that answer different questions, or whose models or properties have changed.
func Merge(to string, paths []string, u *shard.Union) (*Merged, error) {
	var all [][]string
	t := newTotals(to)
	sources := map[key]int{}
	entries := ledger{}
	if err := cmp.Or(ResultsKind.Check(to), ledgerKind.Check(ledgerPath(to))); err != nil {
		return nil, err
	}
	var vouched []sourced
	for i, path := range paths {
		rows, l, err := readShard(path)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, row := range rows {
			names = append(names, nameOf(row))
			if first, seen := sources[key(row)]; seen && first != i {
				return nil, fmt.Errorf("%s and %s both have %s with %s; give each shard of one run once",
					paths[first], path, row[modelColumn], row[propertyColumn])
			}
			sources[key(row)] = i
			t.add(row[wordColumn], l.finding(row))
			if e := l[claimOf(row)]; e != nil {
				entries[e.claim] = e
				vouched = append(vouched, sourced{e, path})
			} else if hasVerdict(row) {
				t.Unchecked++
			}
		}
		if err := u.Add(path, names); err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	if err := checkFiles(vouched); err != nil {
		return nil, err
	}
	if err := checkAgreement(vouched); err != nil {
		return nil, err
	}
	missing, _ := u.Missing()
	t.Instances = len(all) + missing
	return &Merged{t, all, entries}, entries.save(to, all)
}

func readShard(path string) ([][]string, ledger, error) {
	data, err := fileio.ReadText(path)
	if err != nil {
		return nil, nil, err
	}
	rows, err := parseResults(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w; give only results of batch, or only those of robustness", path, err)
	}
	l, err := readLedger(path)
	return rows, l, err
}

// A sourced entry knows its results file.
type sourced struct {
	*entry
	results string
}

const mergeRemedy = "run the shards again with one command and --resume, or merge each list on its own"

// checkFiles holds each entry against the files of its category's folders, as far as this machine has them.
func checkFiles(entries []sourced) error {
	folders := map[string][]string{}
	for _, e := range entries {
		if !slices.Contains(folders[e.Category], e.Folder) {
			folders[e.Category] = append(folders[e.Category], e.Folder)
		}
	}
	var hasher fileio.Hasher
	for _, e := range entries {
		for _, folder := range folders[e.Category] {
			if changed, _ := e.compare(folder, &hasher); changed != "" {
				return fmt.Errorf("%s has results for other contents than those of %s; %s",
					e.results, changed, mergeRemedy)
			}
		}
	}
	return nil
}

// checkAgreement refuses results files that differ, within a category, in their question or in a file.
func checkAgreement(entries []sourced) error {
	type topic struct{ category, name string }
	type account struct{ value, results string }
	first := map[topic]account{}
	for _, e := range entries {
		facts := map[string]string{"--arithmetic": e.Arithmetic, "the flags for reading " + e.Model: e.Options}
		for name, sum := range e.Files {
			facts["the contents of "+name] = sum
		}
		for _, name := range slices.Sorted(maps.Keys(facts)) {
			if other, seen := first[topic{e.Category, name}]; !seen {
				first[topic{e.Category, name}] = account{facts[name], e.results}
			} else if other.value != facts[name] && other.results != e.results {
				return fmt.Errorf("%s and %s differ in %s; %s", other.results, e.results, name, mergeRemedy)
			}
		}
	}
	return nil
}
