package proof_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/proof"
)

const testdata = "../testdata"

// A failure here means that a reader or the lowering has changed the numbers of a model's neurons, or that the
// checker proves less than it did. See testdata/release/README.md.
func TestCertificatesOfTheReleaseStillCheck(t *testing.T) {
	release := os.DirFS(filepath.Join(testdata, "release"))
	checked := 0
	for _, pattern := range []string{"cases/*.cert", "pytorch/*.cert", "pytorch/operators/*.cert"} {
		for _, name := range fixture.Must(fs.Glob(release, pattern)) {
			stem := strings.TrimSuffix(name, ".cert")
			model, property := stem, "release/"+stem+".vnnlib"
			if strings.HasPrefix(name, "cases/") {
				model, property = stem+"/model.onnx", stem+"/unsat.vnnlib"
			}
			t.Run(stem, func(t *testing.T) { checkStored(t, model, property, fixture.Must(fs.ReadFile(release, name))) })
			checked++
		}
	}
	if checked < 70 {
		t.Errorf("only %d certificates were found", checked)
	}
}

func checkStored(t *testing.T, model, property string, file []byte) {
	net, err := format.ReadModel(filepath.Join(testdata, model), format.ModelOptions{})
	if err != nil {
		t.Fatal(err)
	}
	query := fixture.Must(vnnlib.ReadFile(filepath.Join(testdata, property)))
	made := fixture.Must(certificate.NewReader(bytes.NewReader(file)))
	want := proof.Header{Sources: proof.Sources{Models: made.Models, Property: made.Property}}
	if _, err := proof.Check(t.Context(), []*network.Network{net}, query, want, bytes.NewReader(file)); err != nil {
		t.Error(err)
	}
}

func TestOtherVersionsAreRefused(t *testing.T) {
	for _, version := range []string{"1", "99"} {
		var file bytes.Buffer
		z := gzip.NewWriter(&file)
		z.Write([]byte(`{"format":"lodestar-certificate","version":` + version + "}\n"))
		z.Close()
		if _, err := certificate.NewReader(&file); err == nil || !strings.Contains(err.Error(), "version "+version) {
			t.Errorf("version %s gives %v", version, err)
		}
	}
}
