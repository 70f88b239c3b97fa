package nnet

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// small is 3·relu(x₀ - x₁ + 0.5) - relu(2·x₁) + 1 on its bare weights.
const small = `// a comment
2,2,1,2,
2,2,1,
0,
-10,0,
10,4,
2,0,100,
4,2,10,
1,-1,
0,2e0,
0.5,
0,
3,-1,
1,
`

func TestBareAndPhysical(t *testing.T) {
	for name, text := range map[string]string{
		"clean":           small,
		"Windows":         "\ufeff" + strings.ReplaceAll(small, "\n", "\r\n"),
		"no final commas": strings.ReplaceAll(small[13:], ",\n", "\n"),
		"no final break":  strings.TrimSpace(small),
		"free text":       strings.Replace(small, "\n0,\n", "\nThis line is not used\n", 1),
		"short header":    strings.Replace(small[13:], "2,2,1,2,", "2", 1),
		"padded":          strings.ReplaceAll(strings.ReplaceAll(small, ",", " ,\t"), "\n", ",,\r\r"),
	} {
		if !Recognize([]byte(text)) {
			t.Errorf("%s is not recognised", name)
		}
		// The physical input (6, 9) is clamped to (6, 4) and normalised to (1, 2).
		for opts, want := range map[Options]float64{{}: -17, {Physical: true}: 70} {
			net, err := Decode([]byte(text), opts)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if got := net.Eval([]float64{6, 9})[0]; got != want {
				t.Errorf("%s, %+v: got %v, want %v", name, opts, got, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"2,2,1,2,", "2,2", "line 2: it should give"},
		{"2,2,1,\n", "2,2,3,\n", "line 3: it should list 3 sizes"},
		{"2,2,1,\n", "2,0,1,\n", "line 3: 0 among the sizes"},
		{"2,2,1,\n", "2,100000000,1,\n", "line 11: it has 1 numbers"},
		{"1,-1,", "1;-1", `line 9: "1;-1" among the weights of layer 1`},
		{"0.5,", "nan,", "line 11: the biases of layer 1 must be finite"},
		{"3,-1,\n1,\n", "3,-1,\n", "ends before the biases of layer 2"},
		{"3,-1,\n1,\n", "3,-1,\n1,\n7\n", "line 15: it follows the last layer"},
		{"3,-1,\n1,\n", "3,-1,\n1.2", "line 14: the file ends in a number"},
		{"2,2,1,2,\n2,2,1,", "2\n2,2", "line 3: it should list 3 sizes"},
		{"4,2,10,", "4,0,10,", "entry 2 of the header"},
		{"10,4,", "10,4,5,", "the header needs 2 minima"},
	} {
		_, err := Decode([]byte(strings.Replace(small, c.old, c.new, 1)), Options{Physical: true})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.new, err, c.want)
		}
	}
	if _, err := Decode([]byte(strings.Replace(small, "10,4,", "10,4,5,", 1)), Options{}); err != nil {
		t.Errorf("the bare weights need no sound header, but got %v", err)
	}
}

func TestLimitsAreThoseOfTheBareWeights(t *testing.T) {
	const header = "-10,0,\n10,4,\n2,0,100,\n4,2,10,\n"
	first, second := network.Limit{Input: 0, Lower: -3, Upper: 2}, network.Limit{Input: 1, Lower: 0, Upper: 2}
	for text, want := range map[string]network.Limits{
		header:                                   {first, second},
		"-10,0,1\n10,4,2\n2,0,0,100\n4,2,1,10\n": {first, second},
		"-10,0\n10,4\n2,0,100\n4,0,10\n":         {first},
		"-inf,0\n10,4\n2,0,100\n4,2,10\n":        {second},
		"0,0\n0,0\n0,0,0\n1,1,1\n":               nil,
		"0\n0\n0\n0\n":                           nil,
	} {
		net, err := Decode([]byte(strings.Replace(small, header, text, 1)), Options{})
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if !slices.Equal(net.Limits, want) {
			t.Errorf("%q: got %v, want %v", text, net.Limits, want)
		}
	}
}

func TestACASXuMatchesItsONNX(t *testing.T) {
	data, err := fileio.ReadFile(fixture.Shared(t, "nnet/ACASXU_experimental_v2a_1_1.nnet"))
	if err != nil {
		t.Fatal(err)
	}
	net, err := Decode(data, Options{})
	if err != nil {
		t.Fatal(err)
	}
	twin, err := onnx.ReadFile(fixture.Shared(t, "benchmarks/acasxu/onnx/ACASXU_run2a_1_1_batch_2000.onnx.gz"))
	if err != nil {
		t.Fatal(err)
	}
	x := []float64{0.1, -0.3, 0.25, 0.45, -0.45}
	for i, want := range twin.Eval(x) {
		if got := net.Eval(x)[i]; math.Abs(got-want) > 1e-5 {
			t.Errorf("output %d is %v, want %v", i, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(small), true)
	f.Fuzz(func(t *testing.T, data []byte, physical bool) {
		Recognize(data)
		if net, err := Decode(data, Options{Physical: physical}); err == nil {
			net.Eval(make([]float64, net.Inputs()))
		}
	})
}
