package torch

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
)

const testdata = "../../testdata/pytorch"

func readTestFile(tb testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join(testdata, name))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// modelFiles lists every file that PyTorch wrote, relative to testdata.
func modelFiles(tb testing.TB) (names []string) {
	for _, pattern := range []string{"*.pt*", "*.safetensors", "operators/*.pt*"} {
		paths, _ := filepath.Glob(filepath.Join(testdata, pattern))
		if len(paths) == 0 {
			tb.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			name, _ := filepath.Rel(testdata, path)
			names = append(names, filepath.ToSlash(name))
		}
	}
	return names
}

func layers(text string) *arch.Architecture {
	a, _ := arch.Parse(text)
	return a
}

func architectureOf(model string) *arch.Architecture {
	return layers(map[string]string{
		"mlp":   "12,bn:1e-3,relu,dropout:0.25,8,relu,3,sigmoid",
		"cnn":   "conv:4:3:1:1,bn,relu,maxpool:2,conv:3:3x2:2x1:1x0:nobias,relu,4",
		"views": "5,relu,5,relu,5,relu,2",
	}[model])
}

type recording struct {
	Shape           network.Shape `json:"input_shape"`
	Inputs, Outputs [][]float64
}

func (r recording) check(t *testing.T, net *network.Network) {
	t.Helper()
	tolerance := 2e-6
	if net.Type == network.Float64 {
		tolerance = 1e-14
	}
	for i, x := range r.Inputs {
		if net.Inputs() != len(x) || net.Outputs() != len(r.Outputs[i]) {
			t.Fatalf("the network has %d inputs and %d outputs", net.Inputs(), net.Outputs())
		}
		for j, y := range net.Eval(x) {
			if want := r.Outputs[i][j]; !(math.Abs(y-want) <= tolerance*(1+math.Abs(want))) {
				t.Fatalf("output %d is %v, want %v", j, y, want)
			}
		}
	}
}

// TestEveryFile also passes each network through ONNX, as convert does.
func TestEveryFile(t *testing.T) {
	for _, name := range modelFiles(t) {
		model, kind, _ := strings.Cut(name, ".")
		if strings.Contains(name, "refuse_") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			var want recording
			if err := json.Unmarshal(readTestFile(t, model+".io.json"), &want); err != nil {
				t.Fatal(err)
			}
			data, opts := readTestFile(t, name), Options{}
			if !Recognize(data) {
				t.Error("it is not recognised")
			}
			if !strings.HasSuffix(kind, "pt2") {
				opts.InputShape = want.Shape
			}
			net, err := Decode(data, opts)
			weightsOnly := strings.Contains(kind, "state") || strings.Contains(kind, "ckpt") || kind == "safetensors"
			if weightsOnly || name == "residual.full.pt" {
				if err == nil || !strings.Contains(err.Error(), exportAdvice) {
					t.Fatalf("got %v, want the advice to export", err)
				}
				if opts.Layers = architectureOf(model); opts.Layers == nil {
					return
				}
				net, err = Decode(data, opts)
			}
			if err != nil {
				t.Fatal(err)
			}
			want.check(t, net)
			if data, err = onnx.Encode(net); err == nil {
				net, err = onnx.Decode(data)
			}
			if err != nil {
				t.Fatal(err)
			}
			want.check(t, net)
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		file string
		opts Options
		want string
	}{
		{"operators/refuse_operators.pt2", Options{}, `aten.rrelu.default (at "rrelu")`},
		{"operators/refuse_operators.pt", Options{}, `nn.Softshrink (at "1"); nn.RReLU (at "2")`},
		{"operators/refuse_view.pt2", Options{}, "changed in place through a view"},
		{"operators/refuse_training.pt2", Options{}, "model.eval()"},
		{"operators/refuse_cast.pt2", Options{}, "another element type"},
		{"operators/refuse_floor.pt2", Options{}, "only by a power of two"},
		{"operators/refuse_indices.pt2", Options{}, "indices"},
		{"operators/refuse_hook.pt", Options{}, exportAdvice},
		{"operators/refuse_script.pt", Options{}, exportAdvice},
		{"operators/refuse_tensor.pt", Options{}, "neither a model nor a state dict"},
		{"operators/refuse_two.pt", Options{Layers: layers("2")}, `"model", "ema"; choose one`},
		{"operators/refuse_untracked.pt2", Options{}, "set running_mean and running_var to None"},
		{"operators/refuse_unbatched.pt", Options{}, "may take no batch"},
		{"operators/refuse_unbatched.pt", Options{InputShape: network.Shape{3}}, "may take no batch"},
		{"operators/rows.pt", Options{}, "the option InputShape"},
		{"residual.full.pt", Options{Layers: layers("8,relu,8,relu,8,relu,2")}, "forward method"},
		{"cnn.full.pt", Options{}, "the option InputShape"},
		{"cnn.state.pt", Options{Layers: architectureOf("cnn")}, "the option InputShape"},
		{"cnn.full.pt", Options{InputShape: network.Shape{1, 2, 8, 12}}, `module "7" (Linear), whose input has shape [1,30]`},
		{"cnn.pt2", Options{InputShape: network.Shape{1, 2, 8, 12}}, "exported for inputs of shape [1,2,8,10]"},
		{"mlp.full.pt", Options{Layers: layers("3")}, "leave out the option Layers"},
		{"mlp.safetensors", Options{}, "0 [12,6], 1 (batch norm) [12], 4 [8,12], 6 [3,8]"},
		{"mlp.state.pt", Options{Layers: layers("12,relu,8,relu,3")}, "no place for these parameters: 1 (batch norm)"},
	} {
		if _, err := Decode(readTestFile(t, c.file), c.opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.file, err, c.want)
		}
	}
}

func TestShapesAndKeys(t *testing.T) {
	for _, c := range []struct {
		file            string
		opts            Options
		inputs, outputs int
	}{
		{"mlp.full.pt", Options{}, 6, 3},
		{"mlp.safetensors", Options{Layers: architectureOf("mlp")}, 6, 3},
		{"cnn.full.pt", Options{InputShape: network.Shape{2, 8, 10}}, 160, 4},
		{"operators/block.dynamic.pt2", Options{InputShape: network.Shape{5, 2, 4, 4}}, 160, 15},
		{"operators/refuse_two.pt", Options{Layers: layers("2"), CheckpointKey: "ema"}, 3, 2},
	} {
		if net, err := Decode(readTestFile(t, c.file), c.opts); err != nil || net.Inputs() != c.inputs || net.Outputs() != c.outputs {
			t.Errorf("%s: got %v, %v", c.file, net, err)
		}
	}
}

func TestDamageIsNoticed(t *testing.T) {
	opts := Options{Layers: architectureOf("mlp")}
	for _, name := range []string{"mlp.state.pt", "mlp.legacy_state.pt", "mlp.safetensors"} {
		data := readTestFile(t, name)
		for size := 0; size < len(data); size += 7 {
			if _, err := Decode(data[:size], opts); err == nil {
				t.Fatalf("the first %d bytes of %s load", size, name)
			}
		}
	}
	data := readTestFile(t, "mlp.state.pt")
	a, _ := openArchive(data, newBudget(t.Context(), spareEntries))
	weights, _ := a.read("data/0")
	weights[0]++
	if _, err := Decode(data, opts); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("a changed weight gives %v", err)
	}
}

func TestViewsStayInBounds(t *testing.T) {
	data := make([]byte, 16)
	for want, v := range map[string]view{
		"shape [5] reaches":   {build.Float32, data, 0, network.Shape{5}, nil},
		"shape [1] reaches":   {build.Float32, data, 4, network.Shape{1}, nil},
		"shape [2] reaches":   {build.Float32, data, 1, network.Shape{2}, []int{-1}},
		"shape [3,3] reaches": {build.Float32, data, 0, network.Shape{3, 3}, []int{math.MaxInt, 1}},
		"unfold beyond":       {build.Float32, data, 0, network.Shape{1 << 14, 1 << 14}, []int{0, 0}},
		"must be finite":      {build.Float16, []byte{0, 0x7c}, 0, nil, nil},
	} {
		if _, err := v.read(newBudget(t.Context(), spareEntries)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
