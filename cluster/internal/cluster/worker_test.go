package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
)

func TestOnlyHashedFilesAreRead(t *testing.T) {
	folder := t.TempDir() // is both the store and the model's own folder
	if err := os.CopyFS(folder, os.DirFS("../../../testdata/cases/external_data")); err != nil {
		t.Fatal(err)
	}
	s := Submitter{Cluster: Cluster{Store: Store(folder)}}
	model, errModel := s.upload(t.Context(), filepath.Join(folder, "model.onnx"))
	prop, errProp := s.upload(t.Context(), filepath.Join(folder, "sat.vnnlib"))
	if err := errors.Join(errModel, errProp); err != nil {
		t.Fatal(err)
	}
	q := query{Property: string(prop), Models: []run.Model{{Path: string(model)}}}
	if _, err := s.Store.load(t.Context(), q, lodestar.Options{}); err == nil || !strings.Contains(err.Error(), "external data") {
		t.Errorf("weights that have no hash give %v", err)
	}
}

func TestASliceProvesTheModelAsItRunsByDefault(t *testing.T) {
	s := Submitter{Cluster: Cluster{Store: Store(t.TempDir())}}
	model, errModel := s.upload(t.Context(), "../../../examples/braking/model.onnx")
	prop, errProp := s.upload(t.Context(), "../../../examples/braking/safe.vnnlib")
	if err := errors.Join(errModel, errProp); err != nil {
		t.Fatal(err)
	}
	for asked, want := range map[lodestar.Arithmetic]lodestar.Arithmetic{"": "float32", "real": "real"} {
		q := query{Property: string(prop), Models: []run.Model{{Path: string(model)}}, Arithmetic: asked}
		worker := searcher{store: s.Store}
		a, err := worker.slice(t.Context(), task{Query: q, Slice: time.Hour, Deal: 1})
		if err != nil || a.Verdict != lodestar.Unsat || a.Arithmetic != want {
			t.Errorf("asked for %q: %v in %q (%v)", asked, a.Verdict, a.Arithmetic, err)
		}
	}
}

func TestOnlyACleanCommitNamesARelease(t *testing.T) {
	for modified, want := range map[string]string{"false": "abc", "true": ""} {
		if got := cleanCommit([]debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: modified}}); got != want {
			t.Errorf("modified is %s, and the commit %q", modified, got)
		}
	}
	program, err := os.ReadFile(os.Args[0]) // a test has no commit
	if queue, _ := QueueFor("q"); err != nil || queue != "q-"+string(hashOf(program)[:16]) {
		t.Errorf("the queue is %q (%v)", queue, err)
	}
}
