package replay

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

func TestFewSamplesAreExactAndManyAreClose(t *testing.T) {
	net, path := fixture.Fresh("40,relu,40,tanh,3,softmax", 2), filepath.Join(t.TempDir(), "inputs.csv")
	input := func(i int) []float64 { return []float64{float64(i) / 8, 1.5 - float64(i%7)} }
	for samples, tolerance := range map[int]float64{fewSamples: 0, 300: 1e-5} {
		var table strings.Builder
		for i := range samples {
			fmt.Fprintln(&table, Values(input(i)))
		}
		if err := os.WriteFile(path, []byte(table.String()), 0o666); err != nil {
			t.Fatal(err)
		}
		out, err := Run(t.Context(), net, path, dataset.Options{})
		if err != nil || len(out.Rows) != samples {
			t.Fatalf("%d rows for %d samples, and %v", len(out.Rows), samples, err)
		}
		for i, got := range out.Rows {
			if want := net.Eval(input(i)); !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
				t.Fatalf("sample %d of %d gives %v, want %v", i, samples, got, want)
			}
		}
	}
}

func TestValuesReadBack(t *testing.T) {
	single := Values{float64(float32(0.1)), math.NaN()}
	if text, _ := json.Marshal(single); single.String() != "0.1,NaN" || string(text) != "[0.10000000149011612,null]" {
		t.Errorf("got %v and %s", single, text)
	}
	if mixed := (Values{single[0], 0.1}); mixed.String() != "0.10000000149011612,0.1" {
		t.Errorf("got %v", mixed)
	}
}
