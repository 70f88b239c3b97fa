package evidence

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/shard"
)

// A Log keeps a study's table up to date as its samples end, so that a run that is killed leaves its rows.
type Log struct {
	path  string // empty for none
	share shard.Share
	rows  lodestar.RobustnessReport
	next  time.Time // the earliest for a save
}

// logInterval is the least time between two saves.
const logInterval = 2 * time.Second

// NewLog writes nothing yet. The subject names the model and the data alike in all shards of the study.
func NewLog(path, counterexamples, subject string, data *dataset.Set, o lodestar.RobustnessOptions) *Log {
	s := shard.Share{Index: o.Shard.Index, Count: o.Shard.Count, Counterexamples: counterexamples}
	for i, label := range data.Labels {
		if o.Target != nil && label == *o.Target {
			continue
		}
		if s.Total++; o.Shard.Has(i) {
			s.Rows++
		}
	}
	if s.Run = fmt.Sprintf("%s at epsilon %v", subject, o.Epsilon); o.Radius {
		s.Run += " with radii"
	}
	if o.Target != nil {
		s.Run += fmt.Sprint(" towards class ", *o.Target)
	}
	return &Log{path: path, share: s, next: time.Now().Add(logInterval)}
}

// Due returns the number of samples that the run is to examine.
func (l *Log) Due() int { return l.share.Rows }

// Add takes in a sample, and returns the number so far.
func (l *Log) Add(s lodestar.Sample) int {
	if l.rows.Samples = append(l.rows.Samples, s); !time.Now().Before(l.next) {
		_ = l.Save() // the study goes on, and its last save tells of a fault that lasts
	}
	return len(l.rows.Samples)
}

// Save writes the rows so far.
func (l *Log) Save() error {
	if l.path == "" {
		return nil
	}
	start := time.Now()
	err := cmp.Or(saveTable(l.path, &l.rows), shard.Record(l.path, l.share, false))
	l.next = time.Now().Add(max(logInterval, 20*time.Since(start)))
	return err
}
