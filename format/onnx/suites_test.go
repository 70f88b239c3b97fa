package onnx

import (
	"encoding/json"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func suites(tb testing.TB) string {
	return fixture.Shared(tb, "benchmarks")
}

// A recording holds onnxruntime's outputs on some inputs.
type recording struct {
	Inputs, Outputs [][]float64
	Operators       []string // that the model uses
	Error           string   // why onnxruntime rejected it
}

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	data, err := fileio.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// check compares both the network and its lowering with the recording. The tolerance is relative to
// the largest output.
func (r recording) check(t *testing.T, net *network.Network, tolerance float64) {
	t.Helper()
	g, err := graph.Lower(graph.Source{Network: net})
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Inputs) == 0 {
		t.Fatal("the recording is empty")
	}
	for i, x := range r.Inputs {
		agree(t, "network", net.Eval(x), r.Outputs[i], tolerance)
		agree(t, "graph", g.Eval(x), r.Outputs[i], tolerance)
	}
}

func agree(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d outputs, want %d", what, len(got), len(want))
	}
	scale := 1.0
	for _, v := range want {
		scale = max(scale, math.Abs(v))
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tolerance*scale) {
			t.Fatalf("%s: output %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

func TestSuitesGiveRecordedOutputs(t *testing.T) {
	root := suites(t)
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if stem, ok := strings.CutSuffix(name, ".io.json.gz"); ok {
			t.Run(stem, func(t *testing.T) {
				net, err := ReadFile(filepath.Join(root, stem+".onnx.gz"))
				if err != nil {
					t.Fatal(err)
				}
				var r recording
				readJSON(t, filepath.Join(root, name), &r)
				r.check(t, net, 2e-5)
			})
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// BenchmarkLoad times the stages of loading real models: a tiny one, a dense one of 2 MB, two
// convolutional ones, and a sparse one of 268 MB.
func BenchmarkLoad(b *testing.B) {
	for _, model := range []struct{ name, pattern string }{
		{"acasxu", "acasxu/onnx/*_1_1_*"}, {"mnistfc", "mnistfc/onnx/*256x6*"}, {"oval21", "oval21/onnx/*wide*"},
		{"cgan", "cgan/onnx/*32_nCh_1*"}, {"tll", "tllverifybench/onnx/*=64_*"},
	} {
		paths, _ := filepath.Glob(filepath.Join(suites(b), model.pattern+".onnx.gz"))
		if len(paths) == 0 {
			b.Fatalf("no model matches %s", model.pattern)
		}
		var data []byte
		var net *network.Network
		for _, stage := range []struct {
			name string
			run  func() error
		}{
			{"gunzip", func() (err error) { data, err = fileio.ReadFile(paths[0]); return }},
			{"decode", func() (err error) { net, err = Decode(data); return }},
			{"lower", func() error { _, err := graph.Lower(graph.Source{Network: net}); return err }},
			{"eval", func() error { net.Eval(slices.Repeat([]float64{0.5}, net.Inputs())); return nil }},
		} {
			if err := stage.run(); err != nil {
				b.Fatal(err)
			}
			b.Run(model.name+"/"+stage.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					stage.run()
				}
			})
		}
	}
}
