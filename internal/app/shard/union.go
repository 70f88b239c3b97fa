package shard

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// A Union is results files that are being joined. The zero value has none.
type Union struct {
	shares     []Share
	folders    []string // of counterexamples
	unfinished []string // a remark on each file that is short of rows
	short      int      // the rows that those lack
}

// Add takes in a results file that has the rows of these names.
func (u *Union) Add(results string, rows []string) error {
	shares, err := Read(results)
	if err != nil {
		return err
	}
	due := 0
	for _, s := range shares {
		due += s.Rows
		if s.Counterexamples != "" {
			u.folders = append(u.folders, s.Counterexamples)
		}
	}
	if shares == nil {
		u.folders = append(u.folders, Folder(results))
	}
	short, example := shortfall(shares, rows)
	if short > 0 {
		remark := fmt.Sprintf("%s has only %d of its %s", results, due-short, words.Count(due, "row"))
		if example != "" {
			remark += " (none for " + words.Printable(example) + ")"
		}
		u.short += short
		u.unfinished = append(u.unfinished, remark)
	}
	u.shares = append(u.shares, shares...)
	return nil
}

// shortfall returns how many rows that some shares owe are not among those named, and one of them if it can tell.
func shortfall(shares []Share, rows []string) (short int, example string) {
	present := map[string]int{}
	for _, name := range rows {
		present[name]++
	}
	unnamed := 0
	for _, s := range shares {
		unnamed += s.Rows - len(s.Owed)
		owed := map[string]int{} // a list may repeat a row, and two lists may share one
		for _, name := range s.Owed {
			owed[name]++
			if owed[name] > present[name] {
				short++
				example = cmp.Or(example, name)
			}
		}
	}
	return short + max(unnamed-len(rows), 0), example
}

// ProofFolders returns the folders of certificates that the shards are noted to have written.
func (u *Union) ProofFolders() (folders []string) {
	for _, s := range u.shares {
		if s.Proofs != "" && !slices.Contains(folders, s.Proofs) {
			folders = append(folders, s.Proofs)
		}
	}
	return folders
}

// Runs returns the names of the runs that the files are known to be shards of.
func (u *Union) Runs() (names []string) {
	for _, s := range u.shares {
		names = append(names, s.Run)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// OneQuestion reports whether the files are not known to answer different questions.
func (u *Union) OneQuestion() bool {
	type question struct {
		hash      string
		byDefault bool
	}
	questions := map[question]bool{}
	for _, s := range u.shares {
		questions[question{s.Question, s.Arithmetic == DefaultArithmetic}] = true
	}
	delete(questions, question{})
	return len(questions) <= 1
}

// Missing returns how many rows of those runs the files lack, and if any, an error that tells where.
func (u *Union) Missing() (rows int, _ error) {
	rows, remarks := u.short, slices.Clone(u.unfinished)
	for _, shares := range u.byList() {
		lacking, present := 0, map[[2]int]bool{}
		for _, s := range shares {
			lacking = max(lacking, s.Total)
		}
		for _, s := range shares {
			if place := [2]int{s.Index, s.Count}; !present[place] {
				lacking, present[place] = lacking-s.Rows, true
			}
		}
		if lacking > 0 {
			rows += lacking
			remarks = append(remarks, fmt.Sprintf("%s lacks %s", shares[0].Run, absent(present, shares[0].Count)))
		}
	}
	if rows == 0 {
		return 0, nil
	}
	return rows, fmt.Errorf("the results are not complete: %s; finish those shards and merge again",
		strings.Join(remarks, ", and "))
}

// byList groups the shares by run. Lists of one name that name different instances are different runs,
// and a share that does not tell its list goes with each.
func (u *Union) byList() (groups [][]Share) {
	for _, run := range u.Runs() {
		shares := slices.DeleteFunc(slices.Clone(u.shares), func(s Share) bool { return s.Run != run })
		var lists []string
		for _, s := range shares {
			if s.List != "" && !slices.Contains(lists, s.List) {
				lists = append(lists, s.List)
			}
		}
		if len(lists) <= 1 {
			groups = append(groups, shares)
			continue
		}
		for i, list := range lists {
			other := func(s Share) bool { return s.List != "" && s.List != list }
			group := slices.DeleteFunc(slices.Clone(shares), other)
			group[0].Run = fmt.Sprintf("list %d of the %d called %s", i+1, len(lists), run)
			groups = append(groups, group)
		}
	}
	return groups
}

// absent names the first few of count shards that are not present.
func absent(present map[[2]int]bool, count int) string {
	const shown = 20
	var numbers []string
	for i := 1; i <= count && len(numbers) <= shown; i++ {
		if !present[[2]int{i, count}] {
			numbers = append(numbers, strconv.Itoa(i))
		}
	}
	switch {
	case len(numbers) == 0:
		return "rows that were added after some shards ran"
	case len(numbers) == 1:
		return fmt.Sprintf("shard %s of %d", numbers[0], count)
	case len(numbers) > shown:
		numbers[shown] = "more"
	}
	return fmt.Sprintf("shards %s of %d", words.List(numbers, "and"), count)
}

// Save writes the note of the joined results, so that they can be joined with more. It copies the
// files' counterexamples into a folder, and returns their number. The certificates, if any, are noted to be in proofs.
func (u *Union) Save(results, folder, proofs string) (int, error) {
	shares := slices.Clone(u.shares)
	for i := range shares {
		shares[i].Counterexamples, shares[i].Proofs = folder, proofs
	}
	if err := write(results, shares); err != nil {
		return 0, err
	}
	g := gathering{folder: folder, sums: map[string][sha256.Size]byte{}}
	sources := slices.Compact(slices.Sorted(slices.Values(u.folders)))
	if slices.ContainsFunc(sources, func(from string) bool { return fileio.Same(from, folder) }) {
		sources = slices.Insert(sources, 0, folder) // so that its files keep their names, and none is replaced
	}
	for _, from := range sources {
		if err := g.copyFrom(from); err != nil {
			return 0, err
		}
	}
	return g.count, nil
}

// A gathering copies counterexamples into one folder.
type gathering struct {
	folder string
	sums   map[string][sha256.Size]byte // of the files so far, by name
	count  int
}

func (g *gathering) copyFrom(folder string) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) { // a shard that found none
		return nil
	}
	for _, e := range entries {
		if err == nil && slices.Contains([]string{".counterexample", ".txt", ".png"}, filepath.Ext(e.Name())) {
			err = g.copy(filepath.Join(folder, e.Name()))
		}
	}
	return err
}

// copy keeps a file's name, unless an earlier one has that name and other contents.
func (g *gathering) copy(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	name := filepath.Base(path)
	extension := filepath.Ext(path)
	sum := sha256.Sum256(data)
	if earlier, taken := g.sums[name]; taken && earlier != sum {
		name = fmt.Sprintf("%s_%x%s", strings.TrimSuffix(name, extension), sum[:8], extension)
	}
	if _, copied := g.sums[name]; copied {
		return nil
	}
	g.sums[name] = sum
	if extension == ".counterexample" {
		g.count++
	}
	to := filepath.Join(g.folder, name)
	if old, err := os.ReadFile(to); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(g.folder, 0o777); err != nil {
		return err
	}
	return fileio.WriteFile(to, data)
}
