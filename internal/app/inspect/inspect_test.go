package inspect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

// A wrong meaning would tell users that something else was proved.
func TestMeaningNeedsEveryOutputOnOneSide(t *testing.T) {
	const declarations = "(declare-const X_0 Real) (declare-const Y_0 Real) (declare-const Y_1 Real) (declare-const Y_2 Real) (assert (<= 0 X_0 1))"
	path := filepath.Join(t.TempDir(), "p.vnnlib")
	for unwanted, want := range map[string]string{
		"(or (>= Y_1 Y_0) (>= Y_2 Y_0))":       "Y_0 is always the largest output",
		"(or (<= Y_0 Y_1) (<= Y_2 Y_1))":       "Y_1 is always the smallest output",
		"(and (<= Y_1 Y_0) (<= Y_2 Y_0))":      "Y_0 is never the largest output",
		"(and (<= Y_2 Y_0) (<= Y_2 Y_1))":      "Y_2 is never the smallest output",
		"(>= Y_1 Y_0)":                         "",
		"(or (>= Y_1 Y_0) (<= Y_0 Y_1))":       "",
		"(or (>= Y_1 Y_0) (<= Y_2 Y_0))":       "",
		"(or (>= Y_1 Y_0) (> Y_2 Y_0))":        "",
		"(or (>= Y_1 Y_0) (>= Y_2 (+ Y_0 1)))": "",
	} {
		if err := os.WriteFile(path, []byte(declarations+"(assert "+unwanted+")"), 0o666); err != nil {
			t.Fatal(err)
		}
		if got := Describe("", fixture.Must(vnnlib.ReadFile(path))).Meaning; got != want {
			t.Errorf("%s means %q, want %q", unwanted, got, want)
		}
	}
}

func TestSummaryCountsAndKeepsNamesOnTheirLines(t *testing.T) {
	net := fixture.Fresh("100,relu,3", 20)
	net.Layers[1].Name = "two\nlines"
	text := Summarize("m", net).String()
	if !strings.HasPrefix(text, "m: float32, 20 inputs, 3 outputs, 2,403 parameters, 100 activations\n") || !strings.Contains(text, `"two\nlines"`) {
		t.Errorf("the summary is\n%s", text)
	}
}
