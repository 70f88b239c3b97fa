package dossier

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
)

// The model is relu(X_0 + X_1), which intervals show to be far below 5. That method refuses to write a certificate.
func TestAnUnsatThatNoCertificateCoversKeepsItsVerdictAndFailsTheFolder(t *testing.T) {
	const tooHigh = `(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)
		(assert (<= -1 X_0 1)) (assert (<= -1 X_1 1)) (assert (>= Y_0 5))`
	j := &run.Job{
		Property: filepath.Join(t.TempDir(), "high.vnnlib"),
		Models:   []run.Model{{Path: "../../../testdata/cases/strict_inequalities/model.onnx"}},
	}
	j.Options.Method = lodestar.MethodInterval
	if err := os.WriteFile(j.Property, []byte(tooHigh), 0o666); err != nil {
		t.Fatal(err)
	}
	f := ForWriting(t.TempDir())
	out := f.Prove(t.Context(), "high", "", j)
	if out.Word() != "unsat" || !errors.Is(out.Unsaved, lodestar.ErrNoCertificate) {
		t.Fatalf("the outcome is %s, with the errors %v and %v", out.Word(), out.Err, out.Unsaved)
	}
	if _, err := os.Stat(f.certificatePath("high")); err == nil || f.Intact("high") {
		t.Error("the folder has a certificate")
	}
	findings, err := f.Check(t.Context(), "", func(Finding) {})
	if err != nil || len(findings) != 1 || findings[0].Valid ||
		!strings.Contains(findings[0].Reason, "only branch and bound writes certificates") {
		t.Errorf("the check finds %v, with the error %v", findings, err)
	}
}
