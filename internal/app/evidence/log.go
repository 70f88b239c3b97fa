package evidence

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A Log saves each sample of a study as it ends, so that a run that is killed can be resumed.
type Log struct {
	Done []lodestar.Sample // by an earlier run
	Due  int               // the number of samples in all, those included
	Path string            // of the table that can be resumed; empty while there is none

	study    *Study
	share    shard.Share
	question *lodestar.RobustnessReport // has no samples
	table    *os.File                   // the file at Path
	unsaved  []lodestar.Sample          // while there is no table
	spareDue time.Time                  // when to try the spare file
}

// spareDelay is how much work may be lost for the sake of leaving no file after a short run.
const spareDelay = 5 * time.Second

// Open checks a study against what earlier runs left, and then starts its files.
func Open(s *Study) (l *Log, err error) {
	l = &Log{study: s, spareDue: time.Now().Add(spareDelay)}
	l.question, err = lodestar.NewRobustnessReport(s.Network, s.Taken(), s.Options)
	if err != nil {
		return nil, err
	}
	l.share = s.share(l.question)
	l.Due = l.share.Rows
	earlier, err := l.resume()
	if err == nil {
		err = cmp.Or(MakeFolder(s.Counterexamples, earlier.Counterexamples), MakeFolder(s.Suite, earlier.Suite),
			MakeFolder(s.Proofs, earlier.Proofs))
	}
	if err != nil {
		return nil, err
	}
	l.share.Counterexamples, l.share.Suite = cmp.Or(s.Counterexamples, earlier.Counterexamples), cmp.Or(s.Suite,
		earlier.Suite)
	l.share.Proofs = cmp.Or(s.Proofs, earlier.Proofs)
	l.unsaved = slices.Clone(l.Done)
	if s.keepsResults() {
		err = l.begin(s.Results)
	} else if l.Done != nil {
		l.beginSpare()
	}
	return l, err
}

// begin writes the rows so far to a table, which then takes the others.
func (l *Log) begin(path string) (err error) {
	if err := l.identify(); err != nil {
		return err
	}
	// The table comes first, lest the new note vouch for the rows of a file that is being overwritten.
	if err := saveTable(path, l.unsaved, l.study.Options.Radius); err != nil {
		return err
	}
	if err := shard.Record(path, l.share, false); err != nil {
		return err
	}
	if l.table, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		l.Path, l.unsaved = path, nil
	}
	return err
}

// beginSpare ignores a failure: nobody asked for the file, and the folder may be read-only.
func (l *Log) beginSpare() {
	if l.study.Spare != "" {
		_ = l.begin(l.study.Spare)
	}
	l.spareDue = time.Now().Add(time.Hour)
}

// MakeFolder creates a folder for output, if one is named. Unless it is that of the run being resumed, it
// refuses one that holds files, which would be lost or taken for this run's.
func MakeFolder(path, earlier string) error {
	if path == "" {
		return nil
	}
	if entries, _ := os.ReadDir(path); len(entries) > 0 && !fileio.Same(path, earlier) {
		return fmt.Errorf("%s is not empty; name a new folder", path)
	}
	return os.MkdirAll(path, 0o777)
}

// Add saves a sample's counterexample, and then its row.
func (l *Log) Add(s lodestar.Sample) (err error) {
	if err := l.saveCounterexample(s); err != nil {
		return err
	}
	if l.table != nil {
		_, err = l.table.Write(fileio.EncodeCSV(row(s, l.study.Options.Radius, "")))
		return err
	}
	l.unsaved = append(l.unsaved, s)
	if time.Now().After(l.spareDue) {
		l.beginSpare()
	}
	return nil
}

// Finish puts the rows in order, and saves the suite. Without a report it leaves the files as they are.
func (l *Log) Finish(r *lodestar.RobustnessReport) (err error) {
	s, whole := l.study, r != nil && len(r.Samples) == l.Due
	if r != nil && !whole && len(l.unsaved) > 0 {
		l.beginSpare()
	}
	if l.table != nil {
		err = l.table.Close()
	}
	if r != nil && s.Results != "" {
		err = cmp.Or(err, saveTable(s.Results, r.Samples, s.Options.Radius))
	}
	if r != nil && s.Suite != "" {
		err = cmp.Or(err, saveSuite(s.Suite, s.Network, r, s.Options.Timeout))
	}
	if err == nil && whole && s.Spare != "" && !s.keepsResults() {
		os.Remove(s.Spare) // a short run has none
		os.Remove(shard.NotePath(s.Spare))
	}
	return err
}
