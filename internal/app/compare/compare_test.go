package compare

import (
	"math"
	"os"
	"slices"
	"testing"
)

func TestInstancesMatchAcrossSpellingsAndRepeats(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"old.csv": "a,/x/a/onnx/m.onnx,/x/a/vnnlib/p.vnnlib,0,unsat,8\na,onnx/m.onnx,vnnlib/p.vnnlib,0,holds,2\na,onnx/m.onnx,vnnlib/q.vnnlib,0,violated,1\n" +
			"a,onnx/m.onnx,vnnlib/r.vnnlib,0,timeout,60\na,onnx/m.onnx,vnnlib/only.vnnlib,0,sat,1\n",
		"new.csv": "time;verdict;spec;onnx\n1;sat;vnnlib/r.vnnlib;onnx/m.onnx.gz\n0,5;unsat;vnnlib\\p.vnnlib;onnx\\m.onnx\n1;unsat;vnnlib/q.vnnlib;onnx/m.onnx\n" +
			"0,5;unsat;vnnlib/p.vnnlib;onnx/m.onnx\n9;unsat;vnnlib/p.vnnlib;onnx/m.onnx\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Files("old.csv", "new.csv")
	if err != nil {
		t.Fatal(err)
	}
	old, ours := c.Tools[0], c.Tools[1]
	if c.Instances != 4 || old.LeftOut != 1 || ours.LeftOut != 1 || old.Solved != 3 || ours.Alone != 1 || ours.Seconds != 3 {
		t.Errorf("%d instances, with %+v and %+v", c.Instances, old, ours)
	}
	if math.Abs(ours.Speedup-4) > 1e-9 { // the mean of 16, 4 and 1
		t.Errorf("the speed-up is %v, want 4", ours.Speedup)
	}
	if d := c.Disagreements; len(d) != 1 || d[0].Property != "vnnlib/q.vnnlib" || !slices.Equal(d[0].Words, []string{"sat", "unsat"}) {
		t.Errorf("the disagreements are %v", d)
	}
}

func TestToolsGetShortDistinctNames(t *testing.T) {
	for _, c := range [][2][]string{
		{{"x/a.csv.gz", "x/b.csv"}, {"a", "b"}},
		{{"a/r.csv", "b/r.csv"}, {"a", "b"}},
		{{"r.csv", "b/r.csv"}, {"r.csv", "b/r.csv"}},
	} {
		if got := names(c[0]); !slices.Equal(got, c[1]) {
			t.Errorf("%v are called %v, want %v", c[0], got, c[1])
		}
	}
}
