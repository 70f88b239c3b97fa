package evidence

import (
	"cmp"
	"fmt"
	"os"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/fileio"
	"github.com/lodestar-verifier/lodestar/internal/shard"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Study is a question about the samples of a data set, and the places for its answers.
type Study struct {
	Subject string // names the model and the data, alike in all shards
	Network *network.Network
	Data    *dataset.Set
	Samples int // how many of the first to take; 0 for all
	Options lodestar.RobustnessOptions

	Results, Counterexamples, Suite string // a file and two folders, each empty for none
	// An existing results file is refused, unless it is resumed or overwritten.
	Resume, Overwrite bool
	// Drawn tells that the report's counterexamples will be looked at, those of an earlier run too.
	Drawn bool
}

// Taken returns the samples that are asked about.
func (s *Study) Taken() *dataset.Set {
	return s.Data.Slice(0, min(cmp.Or(s.Samples, s.Data.Len()), s.Data.Len()))
}

// asks reports whether this run is to examine a sample of those taken.
func (s *Study) asks(index int) bool { return s.Options.Shard.Has(index) && s.counts(index) }

// counts reports whether any shard is.
func (s *Study) counts(index int) bool {
	return s.Options.Target == nil || s.Data.Labels[index] != *s.Options.Target
}

func (s *Study) share() shard.Share {
	o := s.Options
	share := shard.Share{Index: max(o.Shard.Index, 1), Count: max(o.Shard.Count, 1), Counterexamples: s.Counterexamples, Suite: s.Suite}
	for i := range s.Taken().Len() {
		if s.counts(i) {
			share.Total++
		}
		if s.asks(i) {
			share.Rows++
		}
	}
	if share.Run = fmt.Sprintf("%s at epsilon %v", s.Subject, o.Epsilon); o.Radius {
		share.Run += " with radii"
	}
	if o.Target != nil {
		share.Run += fmt.Sprint(" towards class ", *o.Target)
	}
	return share
}

// A Log saves each sample of a study as it ends, so that a run that is killed can be resumed.
type Log struct {
	Done []lodestar.Sample // by an earlier run
	Due  int               // the number of samples in all, those included

	study    *Study
	question *lodestar.RobustnessReport // has no samples
	order    []int                      // see inputOrder
	table    *os.File                   // nil without a results file that can be added to
}

// Open checks a study against what earlier runs left, and then starts its files.
func Open(s *Study) (l *Log, err error) {
	l = &Log{study: s}
	if l.question, err = lodestar.NewRobustnessReport(s.Network, s.Taken(), s.Options); err != nil {
		return nil, err
	}
	if l.order, err = inputOrder(s.Network, s.Data); err != nil {
		return nil, err
	}
	share, earlier := s.share(), shard.Share{}
	l.Due = share.Rows
	kept := s.Results != "" && !fileio.IsStream(s.Results)
	if kept {
		if share.Question, err = s.fingerprint(); err != nil {
			return nil, err
		}
		if earlier, err = l.resume(share); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(makeFolder(s.Counterexamples, earlier.Counterexamples), makeFolder(s.Suite, earlier.Suite)); err != nil || !kept {
		return l, err
	}
	share.Counterexamples, share.Suite = cmp.Or(s.Counterexamples, earlier.Counterexamples), cmp.Or(s.Suite, earlier.Suite)
	// The table comes first, lest the new note vouch for the rows of a file that is being overwritten.
	if err := saveTable(s.Results, l.Done, s.Options.Radius); err != nil {
		return nil, err
	}
	if err := shard.Record(s.Results, share, false); err != nil {
		return nil, err
	}
	l.table, err = os.OpenFile(s.Results, os.O_WRONLY|os.O_APPEND, 0)
	return l, err
}

// makeFolder creates a folder for output, if one is named. Unless it is that of the run being resumed, it
// refuses one that holds files, which would be lost or taken for this run's.
func makeFolder(path, earlier string) error {
	if path == "" {
		return nil
	}
	if entries, _ := os.ReadDir(path); len(entries) > 0 && !fileio.Same(path, earlier) {
		return fmt.Errorf("%s is not empty; name a new folder", path)
	}
	return os.MkdirAll(path, 0o777)
}

// Add saves a sample's counterexample, and then its row.
func (l *Log) Add(s lodestar.Sample) error {
	if err := l.saveCounterexample(s); err != nil || l.table == nil {
		return err
	}
	_, err := l.table.Write(fileio.EncodeCSV(row(s, l.study.Options.Radius, "")))
	return err
}

// Finish puts the rows in order, and saves the suite. Without a report it leaves the files as they are.
func (l *Log) Finish(r *lodestar.RobustnessReport) (err error) {
	s := l.study
	if l.table != nil {
		err = l.table.Close()
	}
	if r != nil && s.Results != "" {
		err = cmp.Or(err, saveTable(s.Results, r.Samples, s.Options.Radius))
	}
	if r != nil && s.Suite != "" {
		err = cmp.Or(err, saveSuite(s.Suite, s.Network, r, s.Options.Timeout))
	}
	return err
}
