package acceptance

import (
	"fmt"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/star"
)

// pyNeVerTable is Table 1 of Guidotti, Pulina and Tacchella (2021).
var pyNeVerTable = []struct {
	property        int
	network         string
	mixed, complete int64   // the stars that pyNeVer counts; 0 where it did not finish
	wide            [2]bool // whether overapprox and mixed prove the property on VNN-COMP's box
}{
	{3, "1_1", 64, 0, [2]bool{}}, {3, "1_3", 63, 4121, [2]bool{}}, {3, "2_3", 48, 2128, [2]bool{}},
	{3, "4_3", 64, 0, [2]bool{false, true}}, {3, "5_1", 57, 1948, [2]bool{}},
	{4, "1_1", 64, 14066, [2]bool{false, true}}, {4, "1_3", 32, 4456, [2]bool{}},
	{4, "3_2", 42, 2323, [2]bool{true, true}}, {4, "4_2", 63, 6459, [2]bool{true, true}},
}

// acasByStars loads an ACAS Xu instance, and returns a function that verifies it with star sets.
func acasByStars(tb testing.TB, network, property string) func(*star.Refinement) lodestar.Result {
	net, err := onnx.ReadFile(fixture.Shared(tb, "benchmarks/pynever_table1/onnx/ACASXU_run2a_"+network+"_batch_2000.onnx.gz"))
	if err != nil {
		tb.Fatal(err)
	}
	q, err := vnnlib.ReadFile(fixture.Shared(tb, "benchmarks", property+".vnnlib.gz"))
	if err != nil {
		tb.Fatal(err)
	}
	return func(r *star.Refinement) lodestar.Result {
		result, err := lodestar.Verify(tb.Context(), net, q, lodestar.Options{Search: lodestar.Search{Method: lodestar.MethodStar, Refinement: r}})
		if err != nil {
			tb.Fatal(err)
		}
		return result
	}
}

func TestPyNeVerTable(t *testing.T) {
	for _, row := range pyNeVerTable {
		expect := func(what string, got lodestar.Result, proved bool, stars int64) {
			if want := map[bool]lodestar.Verdict{true: lodestar.Unsat}[proved]; got.Verdict != want || stars != 0 && got.Stars != stars {
				t.Errorf("property %d on %s, %s: %v with %d stars, want %v with %d", row.property, row.network, what, got.Verdict, got.Stars, want, stars)
			}
		}
		verify := acasByStars(t, row.network, fmt.Sprint("pynever_table1/vnnlib/paper_", row.property))
		complete, adaptive := verify(new(star.Complete())), verify(nil)
		expect("overapprox", verify(new(star.Overapprox())), false, 1)
		expect("mixed", verify(new(star.Mixed(1))), true, row.mixed)
		expect("complete", complete, true, row.complete)
		if expect("adaptive", adaptive, true, 0); adaptive.Stars >= complete.Stars {
			t.Errorf("adaptive takes %d stars, and complete %d", adaptive.Stars, complete.Stars)
		}
		verify = acasByStars(t, row.network, fmt.Sprint("acasxu/vnnlib/prop_", row.property))
		expect("overapprox on the wide box", verify(new(star.Overapprox())), row.wide[0], 1)
		expect("mixed on the wide box", verify(new(star.Mixed(1))), row.wide[1], 0)
	}
}

func BenchmarkPyNeVerTable(b *testing.B) {
	var instances []func(*star.Refinement) lodestar.Result
	for _, row := range pyNeVerTable {
		instances = append(instances, acasByStars(b, row.network, fmt.Sprint("pynever_table1/vnnlib/paper_", row.property)))
	}
	for i, r := range []*star.Refinement{new(star.Overapprox()), new(star.Mixed(1)), new(star.Complete()), nil} {
		b.Run([]string{"overapprox", "mixed", "complete", "adaptive"}[i], func(b *testing.B) {
			for b.Loop() {
				for _, verify := range instances {
					verify(r)
				}
			}
		})
	}
}
