package batch

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A question is what decides the meaning of a verdict, besides the files. Limits and methods only decide
// whether there is one.
type question struct {
	Arithmetic string `json:"arithmetic"`        // as asked for: default, real, float32 or float64
	Options    string `json:"options,omitempty"` // with which models are read
}

func (q question) String() string { return strings.TrimSpace(q.Arithmetic + " " + q.Options) }

func questionOf(j *run.Job) question {
	q := question{Arithmetic: cmp.Or(string(j.Options.Arithmetic), shard.DefaultArithmetic)}
	if o := j.Read; !reflect.ValueOf(o).IsZero() {
		// Stored results hold this text, so the later options show only if they are set.
		q.Options = fmt.Sprintf("{InputShapes:%+v Layers:%+v CheckpointKey:%s Physical:%v IgnoreLimits:%v}",
			o.InputShapes, o.Layers, o.CheckpointKey, o.Physical, o.IgnoreLimits)
	}
	if j.Read.Outputs != nil {
		q.Options += fmt.Sprintf(" with the outputs %q", j.Read.Outputs)
	}
	if j.Read.IgnoreFeatures {
		q.Options += " without features"
	}
	if t := j.Read.Features; t != nil {
		q.Options += fmt.Sprintf(" with the features %x", sha256.Sum256(dataset.EncodeFeatures(t)))
	}
	return q
}

// stamps returns the state of the files that an instance lists, by their listed paths.
func (b *Batch) stamps(in *Instance) map[string]fileio.Stamp {
	stamps := map[string]fileio.Stamp{in.Property: fileio.StampOf(locate(b.folder, in.Property))}
	for _, m := range in.models {
		stamps[m.Path] = fileio.StampOf(locate(b.folder, m.Path))
	}
	return stamps
}

// entry returns what vouches for a new row. It is nil if a file is not as it was when the run began.
func (b *Batch) entry(in *Instance, out *run.Outcome, row []string) *entry {
	if out.Err != nil || fileio.IsStream(b.Results) {
		return nil
	}
	for _, w := range out.Weights {
		in.stamps[path.Join(path.Dir(filepath.ToSlash(in.models[w.Model].Path)), w.Name)] = w.Stamp
	}
	e := &entry{
		claim: claimOf(row), question: questionOf(&b.Job), finding: findingOf(out),
		Folder: b.folder, Files: map[string]string{},
	}
	if out.Counterexample != nil {
		e.Witness = witnessSum(filepath.Join(b.Counterexamples, in.witness))
	}
	for name, stamp := range in.stamps {
		sum, err := b.hasher.Sum(stamp)
		if err != nil {
			return nil
		}
		e.Files[name] = sum
	}
	return e
}

// compare holds e against the files in a folder. It returns the path of one that differs, if any, and
// otherwise whether all could be read.
func (e *entry) compare(folder string, h *fileio.Hasher) (changed string, complete bool) {
	complete = true
	for _, name := range slices.Sorted(maps.Keys(e.Files)) {
		file := locate(folder, name)
		if sum, err := h.Sum(fileio.StampOf(file)); err != nil {
			complete = false
		} else if sum != e.Files[name] {
			return file, false
		}
	}
	return "", complete
}
