package run

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAModelIsReadAgainOnlyIfItsFilesChange(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("../../../testdata/cases/external_data")); err != nil {
		t.Fatal(err)
	}
	j := Job{
		Property: filepath.Join(folder, "unsat.vnnlib"),
		Models:   []Model{{Path: filepath.Join(folder, "model.onnx")}},
		Recent:   new(Recent),
	}
	first := j.Run(t.Context())
	compiled := j.Recent.model
	second := j.Run(t.Context())
	if first.Word() != "unsat" || second.Word() != "unsat" || len(second.Weights) != 1 {
		t.Fatalf("%s, and then %s with the weights %v", first.Word(), second.Word(), second.Weights)
	}
	if second.Networks[0] != first.Networks[0] || j.Recent.model != compiled {
		t.Error("the same files were read or compiled again")
	}
	if err := os.WriteFile(filepath.Join(folder, "weights.bin"), []byte("cut"), 0o666); err != nil {
		t.Fatal(err)
	}
	if out := j.Run(t.Context()); out.Err == nil {
		t.Errorf("with damaged weights the verdict is %s", out.Word())
	}
}
