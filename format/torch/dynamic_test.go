package torch

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

func TestAProgramIsReadOnlyAtSizesThatItAllows(t *testing.T) {
	for _, c := range []struct {
		file    string
		shape   network.Shape
		refusal string
	}{
		{"any", nil, ""},
		{"large", nil, "must be at least 4; give a shape that it allows, such as [6,3]"},
		{"large", network.Shape{3, 3}, "must be at least 4"},
		{"large", network.Shape{4, 3}, ""},
		{"even", nil, `% 2) == 0" fails`},
		{"even", network.Shape{7, 3}, "fails"},
		{"even", network.Shape{8, 3}, ""},
		{"tall", network.Shape{9, 5}, "fails"},
		{"tall", network.Shape{9, 4}, ""},
		{"ranges", network.Shape{6, 3}, ""},
		{"ranges", network.Shape{18, 7}, ""},
		{"ranges", network.Shape{7, 3}, "must have the size"},
		{"ranges", network.Shape{20, 3}, "must be at most 9"},
		{"ranges", network.Shape{6, 2}, "must be at least 3"},
	} {
		_, err := Decode(readTestFile(t, "operators/dynamic/"+c.file+".pt2"), Options{InputShape: c.shape})
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s at %v: got %v, want %q", c.file, c.shape, err, c.refusal)
		}
	}
}

func TestExpressionsMeanWhatTheyDoInPython(t *testing.T) {
	for text, want := range map[string]int{
		"1 + 2*s // 4": 3, "(-7) // 2": -4, "(-7) % 3": 2, "max(1, s, 3) - min(s, 2)": 3,
		"s > 4 and s != 6": 1, "s == 1 or s <= 4": 0, "Add(Mul(Integer(2), s), Integer(-1))": 9,
	} {
		if got, ok := evaluate(text, map[string]int{"s": 5}); !ok || got != want {
			t.Errorf("%s: got %d, %v, want %d", text, got, ok, want)
		}
	}
	for _, text := range []string{
		"", "t", "1 / 2", "2**3", "1.5", "1 // 0", "3 > 2 > 1", "1 << 2", "abs(-1)", "math.floor(1)", "65536*65536*65536",
		"L['x'].stride()[0] == 1", strings.Repeat("(", maxExpression) + "1" + strings.Repeat(")", maxExpression),
	} {
		if got, ok := evaluate(text, nil); ok {
			t.Errorf("%.40s gives %d, but is not known", text, got)
		}
	}
}

func TestAnIntegerBeyondFloat64HasARadius(t *testing.T) {
	data := []byte{1, 0, 0, 0, 0, 0, 0x20, 0} // 2^53 + 1
	got, err := view{dtype: build.Int64, data: data}.read(newBudget(t.Context(), spareEntries))
	if err != nil || got.At(0) != 0x1p53 || len(got.Radius) != 1 || got.Radius[0] < 1 {
		t.Errorf("got %v, %v", got, err)
	}
}
