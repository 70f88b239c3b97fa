package batch

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A standing is what an earlier row is worth to this run.
type standing int

const (
	foreign     standing = iota // of another list or shard, so it stays
	current                     // it stays, and its instance is done
	unchecked                   // a verdict that nothing vouches for; it stays until its instance has another
	uncertified                 // a verdict that holds, but lacks its certificate or counterexample; it stays likewise
	stale                       // of other files or of another question, so it goes
	failed                      // an error, whose row in the list may since have been mended, so it goes
)

// stays reports whether the row is kept until its instance, which is run again, has another.
func (s standing) stays() bool { return s == unchecked || s == uncertified }

// A key is the cells of a row that name its instance.
type key [preparationColumn]string

// nameOf returns what a note on shards calls a row.
func nameOf(row []string) string {
	return fmt.Sprintf("%s with %s in %s", row[modelColumn], row[propertyColumn], row[categoryColumn])
}

// earlierRows returns what the results file holds, if that is to be kept, and reads its ledger.
func (b *Batch) earlierRows() ([][]string, error) {
	data, err := shard.Earlier(b.Results, b.Resume, b.Overwrite)
	if err != nil {
		return nil, err
	} else if data == nil {
		return nil, ResultsKind.Check(b.Results)
	}
	rows, err := parseResults(data)
	if err != nil {
		return nil, fmt.Errorf("cannot resume %s: %w; name the earlier run's file with --results", b.Results, err)
	}
	b.journal.entries, err = readLedger(b.Results)
	return rows, err
}

// resume starts the journal with the earlier rows that stay, and sets aside the instances that are done.
// It returns the instances of other lists that have counterexamples.
func (b *Batch) resume(rows [][]string) (others []*Instance, err error) {
	waiting := map[key][]*Instance{}
	for _, in := range b.todo {
		k := key(resultRow(b.category, in, "", 0))
		waiting[k] = append(waiting[k], in)
	}
	standings := make([]standing, len(rows))
	for i, row := range rows {
		if standings[i], err = b.judge(row, waiting[key(row)] != nil); err != nil {
			return nil, err
		}
	}
	owners := make([]*Instance, len(rows))
	for _, best := range []standing{current, uncertified, unchecked, stale} { // a killed run may leave two rows for an instance
		for i, row := range rows {
			if same := waiting[key(row)]; standings[i] == best && len(same) > 0 {
				owners[i], waiting[key(row)] = same[0], same[1:]
			}
		}
	}
	for i, row := range rows {
		in := owners[i]
		if in != nil {
			in.earlier, in.row = standings[i], len(b.journal.rows)
		}
		switch {
		case standings[i] == foreign:
			if row[wordColumn] == "sat" {
				others = append(others, instanceOf(row))
			}
		case in == nil:
			continue
		case in.earlier == stale:
			b.Stale++
			continue
		case in.earlier == unchecked:
			b.Unchecked++
		case in.earlier == uncertified:
			b.Uncertified++
		default:
			in.outcome = b.journal.entries.caseOf(row)
			b.Totals.add(row[wordColumn], b.journal.entries.finding(row))
		}
		b.journal.rows = append(b.journal.rows, row)
	}
	b.todo = slices.DeleteFunc(b.todo, func(in *Instance) bool { return in.earlier == current })
	return others, nil
}

// judge returns the standing of a row, given whether this run lists its instance.
func (b *Batch) judge(row []string, listed bool) (standing, error) {
	e := b.journal.entries[claimOf(row)]
	switch {
	case row[wordColumn] == "error" && row[categoryColumn] == fileio.AsText(b.category):
		return failed, nil
	case !listed:
		return foreign, nil
	case e == nil && hasVerdict(row):
		return unchecked, nil
	case e == nil: // it claims nothing
		return current, nil
	}
	changed, complete := e.compare(b.folder, &b.hasher)
	if _, err := os.Stat(e.Folder); err == nil && changed != "" && !fileio.Same(e.Folder, b.folder) {
		return 0, fmt.Errorf("cannot resume %s: it has %s with %s for the list in %s, whose folder has the same name "+
			"but other files; name another file with --results", b.Results, e.Model, e.Property, e.Folder)
	}
	switch {
	case changed != "" || e.question != questionOf(&b.Job):
		return stale, nil
	case !complete:
		return unchecked, nil
	case b.proofs != nil && e.Result == "unsat" && !e.certifiedIn(b.proofs, row),
		e.Witness != "" && !b.hasWitness(e.Witness):
		return uncertified, nil
	}
	return current, nil
}

func hasVerdict(row []string) bool { return Result{Word: row[wordColumn]}.Solved() }

func instanceOf(row []string) *Instance {
	in := &Instance{Model: strings.TrimPrefix(row[modelColumn], "'")}
	in.Property = strings.TrimPrefix(row[propertyColumn], "'")
	in.models, _ = ParseModels(in.Model) // it was read once before
	return in
}
