package onnx

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

var (
	modelSeed  = flag.String("seed", "1", "seed of the random models that are compared with onnxruntime")
	modelCount = flag.Int("models", 1500, "number of those models")
	modelDir   = flag.String("keep", "", "folder in which to keep them")
)

// ambiguous lists the refusals of valid models on which onnxruntime and the specification disagree.
var ambiguous = []string{
	"auto_pad", "keeps the shape", "towards the largest integer", "a stride or more", "antialias and a roi",
	"a partial window", "a fractional length", "rounding decides", "of one query",
}

func runPython(t *testing.T, args ...string) {
	t.Helper()
	python := fixture.Python(t)
	if out, err := exec.Command(python, append([]string{"-B", "testdata/runtime.py"}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func tolerance(net *network.Network) float64 {
	if net.Type == network.Float16 {
		return 2e-2
	}
	return 5e-5
}

// TestAgainstOnnxruntime reads random models, and has onnxruntime run what the writer makes of them.
func TestAgainstOnnxruntime(t *testing.T) {
	dir := *modelDir
	if dir == "" {
		dir = t.TempDir()
	}
	runPython(t, "make", dir, *modelSeed, strconv.Itoa(*modelCount))
	stem := func(i int) string { return filepath.Join(dir, strconv.Itoa(i)) }
	nets, recordings := make([]*network.Network, *modelCount), make([]recording, *modelCount)
	uses, refused := map[string]int{}, 0
	for i := range nets {
		t.Run(fmt.Sprint("read/", i), func(t *testing.T) {
			net, err := ReadFile(stem(i) + ".onnx")
			if isAmbiguous(err) {
				refused++
				return
			} else if err != nil {
				t.Fatal(err)
			}
			// Only now: for some of the refused models onnxruntime returns stray memory, which may not be finite.
			readJSON(t, stem(i)+".json", &recordings[i])
			recordings[i].check(t, net, tolerance(net))
			if err := WriteFile(stem(i)+".copy.onnx", net); err != nil {
				t.Fatal(err)
			}
			for _, op := range recordings[i].Operators {
				uses[op]++
			}
			nets[i] = net
		})
	}
	for _, op := range &operators {
		if uses[op.name] == 0 {
			t.Errorf("no model uses %s", op.name)
		}
	}
	if t.Logf("%d of %d models were refused as ambiguous", refused, len(nets)); refused > len(nets)/10 {
		t.Error("that is too many")
	}
	runPython(t, "run", dir)
	for i, net := range nets {
		if net != nil {
			t.Run(fmt.Sprint("write/", i), func(t *testing.T) { checkCopy(t, stem(i)+".copy", recordings[i], tolerance(net)) })
		}
	}
}

func isAmbiguous(err error) bool {
	refusal, ok := errors.AsType[*UnsupportedError](err)
	return ok && !slices.ContainsFunc(refusal.Features, func(f Feature) bool {
		return !slices.ContainsFunc(ambiguous, func(s string) bool { return strings.Contains(f.What, s) })
	})
}

func checkCopy(t *testing.T, stem string, want recording, tolerance float64) {
	net, err := ReadFile(stem + ".onnx")
	if err != nil {
		t.Fatal(err)
	}
	want.check(t, net, tolerance)
	var got recording
	if readJSON(t, stem+".json", &got); net.Type == network.Float64 && strings.Contains(got.Error, "NOT_IMPLEMENTED") {
		t.Skip("onnxruntime lacks a float64 kernel:", got.Error)
	} else if got.Error != "" {
		t.Fatal(got.Error)
	}
	for i := range want.Outputs {
		agree(t, "onnxruntime", got.Outputs[i], want.Outputs[i], tolerance)
	}
}
