package onnx

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/network"
)

// recordedModels calls visit with each of the random models that `testdata/runtime.py pack` stored.
func recordedModels(tb testing.TB, visit func(name string, model []byte, r recording)) {
	archive, err := zip.OpenReader("testdata/recorded.zip")
	must(tb, err)
	defer archive.Close()
	names, _ := fs.Glob(archive, "*.onnx")
	if len(names) == 0 {
		tb.Fatal("the archive holds no models")
	}
	for _, name := range names {
		model, err := fs.ReadFile(archive, name)
		must(tb, err)
		text, err := fs.ReadFile(archive, strings.TrimSuffix(name, "onnx")+"json")
		must(tb, err)
		var r recording
		must(tb, json.Unmarshal(text, &r))
		visit(name, model, r)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func roundTrip(tb testing.TB, net *network.Network) *network.Network {
	tb.Helper()
	data, err := Encode(net)
	must(tb, err)
	net, err = Decode(data)
	must(tb, err)
	return net
}

func TestRecordedModelsReadAndWrite(t *testing.T) {
	total, refused := 0, 0
	recordedModels(t, func(name string, model []byte, r recording) {
		total++
		net, err := Decode(model)
		if isAmbiguous(err) {
			refused++
			return
		}
		t.Run(name, func(t *testing.T) {
			must(t, err)
			r.check(t, net, tolerance(net))
			r.check(t, roundTrip(t, net), tolerance(net))
		})
	})
	if refused > total/10 {
		t.Errorf("%d of %d models were refused", refused, total)
	}
}

const cases = "../../testdata/cases"

func TestCases(t *testing.T) {
	faults := map[string][]string{
		"truncated_model":       {"truncated or not valid ONNX"},
		"nan_weight":            {`tensor "c2" holds NaN`},
		"unknown_operator":      {"operator Wobble", `node "act1"`},
		"external_data_missing": {`"weights.bin" is missing`},
	}
	paths, _ := filepath.Glob(cases + "/*/model.onnx")
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			net, err := ReadFile(path)
			if words, faulty := faults[name]; faulty {
				delete(faults, name)
				wantError(t, err, append(words, path)...)
				return
			}
			must(t, err)
			x := make([]float64, net.Inputs())
			for i := range x {
				x[i] = float64(i%7+1) / 8
			}
			if got, want := roundTrip(t, net).Eval(x), net.Eval(x); !slices.Equal(got, want) {
				t.Errorf("the written model gives %v, want %v", got, want)
			}
			if !strings.HasPrefix(name, "cancelling_weights") { // there float32 is far off by design
				recording{Inputs: [][]float64{x}, Outputs: [][]float64{net.Eval(x)}}.check(t, net, 1e-5)
			}
		})
	}
	if len(faults) > 0 {
		t.Errorf("cases are missing: %v", faults)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, w := range words {
		if err == nil || !strings.Contains(err.Error(), w) {
			t.Errorf("got the error %v, want one with %q", err, w)
		}
	}
}

func TestPyTorchExports(t *testing.T) {
	paths, _ := filepath.Glob("../../testdata/pytorch/*.onnx")
	if len(paths) == 0 {
		t.Fatal("the exports are missing")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			net, err := ReadFile(path)
			must(t, err)
			model, _, _ := strings.Cut(filepath.Base(path), ".")
			var r recording
			readJSON(t, filepath.Join(filepath.Dir(path), model+".io.json"), &r)
			r.check(t, net, 1e-5)
		})
	}
}
