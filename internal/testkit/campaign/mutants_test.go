package campaign

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

var mutate = flag.Bool("mutants", false, "run the campaign on builds that each lack one error term")

// An edit replaces every match of a pattern in a file under internal.
type edit struct{ file, pattern, with string }

// mutants lists the components, each with the edits that set its error term to zero. For the dual and
// refinement, that is to believe a float32 bound; the parts that do not round get a plain fault.
func mutants() map[string][]edit {
	const rounding = `(r|f\.from|a\.r|x\.r)\.Rounding`
	return map[string][]edit{
		"intervals":         {{"model/layered/fresh.go", `n\.Rounding|l\.Radius`, "0"}},
		"passes":            {{"bound/crown/pass.go", rounding, "0"}, {"bound/crown/pass.go", `k\.Collect\(.*p\.Slacks.*`, "k.Collect(p.Rows(p.Values, l.Start, l.Size), p.Bounds, p.Biases[l.Start:], make([]T, l.Size), w)"}, {"bound/crown/neurons.go", ` - p\.Slacks\[j\]`, ""}},
		"folding":           {{"bound/reduce/fold.go", rounding, "0.0"}, {"bound/forward/forms.go", `n\.Rounding`, "0"}, {"bound/reduce/fold.go", `reader\.Radius`, "0*reader.Radius"}},
		"affine":            {{"bound/forward/zonotope.go", rounding, "0"}, {"bound/forward/substitute.go", rounding, "0"}, {"bound/forward/substitute.go", `r\.Slack\[j\]`, "0"}},
		"batches":           {{"bound/forward/boxes.go", `n\.Rounding ?\+ ?l\.Radius`, "0"}},
		"underflow":         {{"model/layered/fresh.go", `roundoff\.Underflow`, "0"}},
		"pruning":           {{"bound/reduce/prune.go", `out\.Slack\[at\] = .*`, "_ = rounding"}},
		"clipping":          {{"bab/inputsplit/clip.go", `reach := .*`, "reach := -b/math.Abs(w)*(1-1e-9) + 0*roundoff.Tiny"}}, // a pass's slack covers its own term
		"dual":              {{"bab/dual/dual.go", `!bound\.Proves\(proved\)`, "proved != proved"}},
		"refinement":        {{"bab/dual/refine.go", `min\(least\[c\.index\], proved\)`, "min(least[c.index], c.bound)"}},
		"nogoods":           {{"compute/lp/loss.go", `\(1 \+ roundoff\.Ops4\)`, "(0 * roundoff.Ops4)"}},
		"cuts":              {{"model/layered/cut.go", `r\.Rounding|r\.Underflow|r\.Slack\[j\]`, "0"}},
		"triangles":         {{"bab/lpsplit/program.go", `side \+ sign\*\(`, "side + 0*("}},
		"simplex":           {{"compute/lp/check.go", `bound := sum - `, "bound := sum - 0*"}},
		"stars":             {{"bound/stars/box.go", `return q\.err \+ b\.rounding.*`, "return 0"}},
		"smooth":            {{"model/relax/curve.go", `pad = 0x1p-46`, "pad = 0"}},
		"box":               {{"model/problem/arithmetic.go", `lo, end := b\.Value\.Enclose\(\)`, "end, _ := b.Value.Rat().Float64(); lo := end"}},
		"float32":           {{"model/graph/float32.go", `math\.Expm1\(`, "0 * math.Expm1("}},
		"float32 box":       {{"model/problem/arithmetic.go", `return max\(end, .*`, "return end"}},
		"library":           {{"model/graph/float32.go", `library = 0x1p-20`, "library = 0"}},
		"flushing":          {{"model/graph/float32.go", `flush = 0x1p-126`, "flush = 0"}},
		"saved trees":       {{"bab/splits/edit.go", ` && !f\.Reopen`, ""}},
		"dealing":           {{"bab/splits/edit.go", `seen%count`, "seen%(count+1)"}},
		"slices":            {{"solve/slice.go", `doubt = ErrUndecided`, "doubt = nil"}},
		"polynomials":       {{"model/problem/polynomial.go", `append\(right, products\[i\]\.Right\)`, "append(right, products[i].Left)"}},
		"rounded sums":      {{"model/problem/operations.go", `graph\.Float32Error\(roundings\)`, "0*float64(roundings)"}},
		"rounded constants": {{"model/problem/model.go", `q = q\.InFloat32\(\)`, ""}},
		"implied rows":      {{"model/problem/implied.go", `-err \* `, "0 * err * "}},
		"overflow":          {{"model/graph/overflow.go", `!\(s\.sums <= ceiling\)`, "false"}},
	}
}

// overlay writes the edited files, and returns the path of the list that go's -overlay flag takes.
func overlay(t *testing.T, edits []edit) string {
	dir, replace := t.TempDir(), map[string]string{}
	write := func(name string, data []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	for i, e := range edits {
		path, _ := filepath.Abs(filepath.Join("../..", e.file))
		if replace[path] == "" {
			replace[path] = path
		}
		source, err := os.ReadFile(replace[path])
		pattern := regexp.MustCompile(e.pattern)
		if err != nil || !pattern.Match(source) {
			t.Fatalf("%s has no match for %s: %v", e.file, e.pattern, err)
		}
		replace[path] = write(fmt.Sprint(i, ".go"), pattern.ReplaceAllLiteral(source, []byte(e.with)))
	}
	list, _ := json.Marshal(map[string]any{"Replace": replace})
	return write("overlay.json", list)
}

func TestMutants(t *testing.T) {
	if !*mutate {
		t.Skip("it builds the solver many times over; ask for it with -mutants")
	}
	for name, edits := range mutants() {
		t.Run(name, func(t *testing.T) {
			out, _ := exec.Command("go", "test", "-vet=off", "-failfast", "-overlay", overlay(t, edits), "-instances", fmt.Sprint(*instances)).CombinedOutput()
			if caught := regexp.MustCompile(`false (proof|bound): .*`).Find(out); caught != nil {
				t.Logf("%s", caught)
			} else {
				t.Errorf("it was not caught:\n%s", out)
			}
		})
	}
}
