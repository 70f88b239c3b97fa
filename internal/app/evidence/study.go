package evidence

import (
	"cmp"
	"fmt"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Study is a question about the samples of a data set, and the places for its answers.
type Study struct {
	Subject string // names the model and the data, alike in all shards
	Network *network.Network
	Data    *dataset.Set
	Files   []fileio.Stamp // that the network and the data were read from
	Samples int            // how many of the first to take; 0 for all
	Options lodestar.RobustnessOptions

	Results, Counterexamples, Suite string // a file and two folders, each empty for none
	Proofs                          string // a folder for certificates; empty for none
	// An existing results file is refused, unless it is resumed or overwritten.
	Resume, Overwrite bool
	// Spare stands in for a results file that is missing or cannot be read back. It is written only by a
	// run that lasts or is cut short, is resumed unasked if it fits, and is removed at the end.
	Spare string
	// Drawn tells that the report's counterexamples will be looked at, those of an earlier run too.
	Drawn bool
}

// Taken returns the samples that are asked about.
func (s *Study) Taken() *dataset.Set {
	return s.Data.Slice(0, min(cmp.Or(s.Samples, s.Data.Len()), s.Data.Len()))
}

func (s *Study) keepsResults() bool { return s.Results != "" && !fileio.IsStream(s.Results) }

// asks reports whether this run is to examine a sample of those taken.
func (s *Study) asks(index int) bool { return s.Options.Shard.Has(index) && s.counts(index) }

// counts reports whether any shard is.
func (s *Study) counts(index int) bool {
	return s.Options.Target == nil || s.Data.Labels[index] != *s.Options.Target
}

func (s *Study) share(question *lodestar.RobustnessReport) shard.Share {
	o := s.Options
	share := shard.Share{
		Index: max(o.Shard.Index, 1), Count: max(o.Shard.Count, 1), Counterexamples: s.Counterexamples, Suite: s.Suite,
		Proofs: s.Proofs,
	}
	share.Arithmetic = cmp.Or(string(o.Arithmetic), shard.DefaultArithmetic)
	for i := range s.Taken().Len() {
		if s.counts(i) {
			share.Total++
		}
		if s.asks(i) {
			share.Rows++
			share.Owed = append(share.Owed, nameOf(i))
		}
	}
	share.Run = fmt.Sprintf("%s at epsilon %v", s.Subject, o.Epsilon)
	if o.Perturbation != (lodestar.Perturbation{}) || s.Network.Names.Features.HasEpsilons() {
		share.Run = s.Subject + " within " + question.Within()
	}
	if o.Radius {
		share.Run += " with radii"
	}
	if o.Target != nil {
		share.Run += fmt.Sprint(" towards class ", *o.Target)
	}
	return share
}

// nameOf returns what a note on shards calls the row of a sample.
func nameOf(index int) string { return fmt.Sprint("sample ", index) }
