package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/job"
)

func TestOnlyHashedFilesAreRead(t *testing.T) {
	folder := t.TempDir() // is both the store and the model's own folder
	if err := os.CopyFS(folder, os.DirFS("../../../testdata/cases/external_data")); err != nil {
		t.Fatal(err)
	}
	s := Submitter{Cluster: Cluster{Store: Store(folder)}}
	model, errModel := s.upload(filepath.Join(folder, "model.onnx"))
	prop, errProp := s.upload(filepath.Join(folder, "sat.vnnlib"))
	if err := errors.Join(errModel, errProp); err != nil {
		t.Fatal(err)
	}
	q := query{Property: string(prop), Models: []job.Model{{Path: string(model)}}}
	if _, err := s.Store.load(t.Context(), q, lodestar.Options{}); err == nil || !strings.Contains(err.Error(), "external data") {
		t.Errorf("weights that have no hash give %v", err)
	}
}

func TestWorkerRefusesAnotherRelease(t *testing.T) {
	s := searcher{store: Store(t.TempDir())}
	_, err := s.slice(t.Context(), task{Query: query{Release: release() + "+1"}})
	if err == nil || !strings.Contains(err.Error(), "the same build") {
		t.Errorf("another release gives %v", err)
	}
}
