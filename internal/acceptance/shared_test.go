package acceptance

import (
	"bytes"
	"encoding/csv"
	"os"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// sharedPath returns the path of a file of a benchmark suite, or skips the test.
func sharedPath(tb testing.TB, suite, name string) string {
	return fixture.Shared(tb, "benchmarks", suite, name)
}

// sharedAnswers returns the model, the property and the right verdict of each instance of a suite.
func sharedAnswers(tb testing.TB, suite string) [][]string {
	data, err := os.ReadFile(sharedPath(tb, suite, "expected.csv"))
	if err != nil {
		tb.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		tb.Fatal(err)
	}
	return rows[1:]
}

// sharedInstance loads a model and a property of a suite.
func sharedInstance(tb testing.TB, suite, model, prop string) (*network.Network, *property.Query) {
	net, err := onnx.ReadFile(sharedPath(tb, suite, "onnx/"+model+".onnx.gz"))
	if err != nil {
		tb.Fatal(err)
	}
	q, err := vnnlib.ReadFile(sharedPath(tb, suite, "vnnlib/"+prop+".vnnlib.gz"))
	if err != nil {
		tb.Fatal(err)
	}
	return net, q
}
