package onnx

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// A sketch is a model under test, with an input x and an output y.
type sketch struct{ writer }

// newSketch declares the input. A dimension of 0 is dynamic.
func newSketch(shape ...int) *sketch {
	s := &sketch{writer{opset: 17, taken: map[string]bool{}, net: &network.Network{Layers: []network.Layer{{Shape: shape}}}}}
	s.layer = &s.net.Layers[0]
	s.declare(graphInput, "x", 0)
	s.declare(graphOutput, "y", 0)
	return s
}

func (s *sketch) add(op, output string, attributes message, inputs ...string) *sketch {
	s.node(op, output, attributes, inputs)
	return s
}

func (s *sketch) encode() []byte {
	return message{}.bytes(modelGraph, s.graph).bytes(modelOpset, message{}.int(opsetVersion, s.opset))
}

func (s *sketch) err() error {
	_, err := Decode(s.encode())
	return err
}

func TestOperatorsAreSorted(t *testing.T) {
	if !slices.IsSortedFunc(operators[:], func(a, b operator) int { return strings.Compare(a.name, b.name) }) {
		t.Error("the table is out of order")
	}
}

func TestAllUnsupportedIsReportedAtOnce(t *testing.T) {
	s := newSketch(2, 2)
	s.add("Det", "a", nil, "x").add("Relu", "b", message{}.withInt("wobble", 1), "a").add("MatMul", "c", nil, "b", "b")
	s.add("Det", "d", nil, "c").add("Tile", "e", nil, "d", "d").add("Relu", "f", message{}.string(nodeDomain, "acme"), "e")
	s.add("Cast", "g", message{}.withInt("to", int(build.BFloat16)), "x").add("Add", "y", nil, "f", "g")
	want := []Feature{
		{"the operator Det", []string{"a", "d"}},
		{"the attribute wobble of Relu", []string{"b"}},
		{"Tile whose input 2 depends on the model's input", []string{"e"}},
		{"the operator Relu of domain acme", []string{"f"}},
		{"Cast to bfloat16", []string{"g"}},
	}
	if got, ok := errors.AsType[*UnsupportedError](s.err()); !ok || !reflect.DeepEqual(got.Features, want) {
		t.Errorf("got %v, want %v", s.err(), want)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	window := message{}.withInts("kernel_shape", []int{1})
	for want, build := range map[string]func(s *sketch){
		"opset 6":                        func(s *sketch) { s.add("Relu", "y", nil, "x").opset = 6 },
		"opset 99":                       func(s *sketch) { s.add("Relu", "y", nil, "x").opset = 99 },
		`nothing computes output "y"`:    func(s *sketch) { s.add("Relu", "z", nil, "x") },
		`"y" is defined twice`:           func(s *sketch) { s.add("Relu", "y", nil, "x").add("Abs", "y", nil, "x") },
		"part of a cycle":                func(s *sketch) { s.add("Relu", "y", nil, "z").add("Relu", "z", nil, "y") },
		"input 2 is missing":             func(s *sketch) { s.add("Add", "y", nil, "x") },
		"takes at most 1":                func(s *sketch) { s.add("Relu", "y", nil, "x", "x") },
		"alpha is repeated or has the":   func(s *sketch) { s.add("LeakyRelu", "y", message{}.withInt("alpha", 1), "x") },
		"mix float32 and int64":          func(s *sketch) { s.add("Add", "y", nil, "x", s.list("k", 1)) },
		`".k" holds +Inf`:                func(s *sketch) { s.add("Add", "y", nil, "x", s.scalar("k", math.Inf(1))) },
		"index 5 is outside":             func(s *sketch) { s.add("Gather", "y", nil, "x", s.list("k", 5)) },
		"cannot take the shape [3]":      func(s *sketch) { s.add("Reshape", "y", nil, "x", s.list("k", 3)) },
		"exceeds the limit":              func(s *sketch) { s.add("Tile", "y", nil, "x", s.list("k", 1<<20, 1<<20, 1<<20)) },
		"divides by zero":                func(s *sketch) { s.add("Div", "y", nil, s.list("a", 1), s.list("b", 0)) },
		"exceeds 2^53":                   func(s *sketch) { s.add("Sub", "y", nil, s.list("a", 1<<60+1), s.list("b", 1<<60)) },
		"wrong amount of data":           func(s *sketch) { s.add("Add", "y", nil, "x", s.initializer("k", build.Float32, []int{2}, nil)) },
		"element type bfloat16":          func(s *sketch) { s.add("Add", "y", nil, "x", s.initializer("k", 16, nil, []byte{0, 0})) },
		"output 2 of MaxPool":            func(s *sketch) { s.add("MaxPool", "z", window.string(nodeOutput, "y"), "x") },
		"nothing but padding":            func(s *sketch) { s.add("MaxPool", "y", window.withInts("pads", []int{1, 0}), "x") },
		"alpha that is not positive":     func(s *sketch) { s.add("Celu", "y", message{}.withFloat("alpha", -1), "x") },
		"Dropout in training mode":       func(s *sketch) { s.add("Dropout", "y", nil, "x", "", s.initializer("k", build.Bool, nil, []byte{1})) },
		"both as an attribute and as an": func(s *sketch) { s.add("Clip", "y", message{}.withFloat("min", 0), "x", s.scalar("k", 1)) },
	} {
		s := newSketch(1, 2, 4)
		build(s)
		wantError(t, s.err(), want)
	}
}

func TestLogSumExpIgnoresAMaskedEntry(t *testing.T) {
	net, err := Decode(newSketch(2).add("ReduceLogSumExp", "y", nil, "x").encode())
	must(t, err)
	if got := net.Eval([]float64{-1e9, 1}); got[0] != 1 {
		t.Errorf("got %v, want 1", got[0])
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	s := newSketch(1, 2)
	data := s.add("Add", "y", nil, "x", s.scalar("k", 1)).encode()
	for n := range data {
		if _, err := Decode(data[:n]); !errors.Is(err, errMalformed) {
			t.Errorf("the first %d bytes give %v", n, err)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	s := newSketch(1)
	inner := message{}.bytes(graphOutput, message{}.string(infoName, "x"))
	for range maxNesting + 1 {
		branch := message{}.attribute("then_branch", kindGraph, message{}.bytes(attrGraph, inner))
		w := newSketch(1)
		w.graph = message{}.bytes(graphOutput, message{}.string(infoName, "y"))
		inner = w.add("If", "y", branch, "yes").graph
	}
	s.initializer("yes", build.Bool, nil, []byte{1})
	s.graph = append(s.graph, inner...)
	wantError(t, s.err(), "within more than 32")
}

func TestDynamicDimensions(t *testing.T) {
	data := newSketch(0, 3).add("Relu", "y", nil, "x").encode()
	for _, c := range []struct{ given, want network.Shape }{
		{nil, network.Shape{1, 3}}, {network.Shape{4, 3}, network.Shape{4, 3}}, {network.Shape{4, 2}, network.Shape{1, 3}},
	} {
		net, err := Decode(data, c.given)
		must(t, err)
		if got := net.Layers[net.In[0]].Shape; !slices.Equal(got, c.want) {
			t.Errorf("given %v, the input has shape %v, want %v", c.given, got, c.want)
		}
	}
}

func TestHiddenTensorsKeepTheirNames(t *testing.T) {
	net, err := Decode(newSketch(2).add("Neg", "h", nil, "x").add("Identity", "same", nil, "h").add("Relu", "y", nil, "same").encode())
	must(t, err)
	for _, net := range []*network.Network{net, roundTrip(t, net)} {
		for _, name := range []string{"h", "same"} {
			if v, ok := net.Find(name); !ok || !slices.Equal(net.EvalValues([]float64{1, -2}, v), []float64{-1, 2}) {
				t.Errorf("tensor %s is lost", name)
			}
		}
	}
}

func TestExternalDataStaysInsideTheFolder(t *testing.T) {
	outer := t.TempDir()
	folder, one := filepath.Join(outer, "model"), []byte{9, 9, 0, 0, 0x80, 0x3f}
	must(t, os.MkdirAll(filepath.Join(folder, "sub"), 0o777))
	must(t, os.WriteFile(filepath.Join(outer, "outside"), one, 0o666))
	must(t, os.WriteFile(filepath.Join(folder, "sub", "inside"), one, 0o666))
	must(t, os.WriteFile(filepath.Join(folder, "short"), one[:5], 0o666))
	must(t, os.Symlink("../outside", filepath.Join(folder, "link")))
	read := func(location string) (*network.Network, error) {
		s := newSketch(1).add("Add", "y", nil, "x", "k")
		k := message{}.string(tensorName, "k").int(tensorType, int(build.Float32)).int(tensorLocation, 1)
		for key, value := range map[string]string{"location": location, "offset": "2"} {
			k = k.bytes(tensorExternal, message{}.string(entryKey, key).string(entryValue, value))
		}
		s.graph = s.graph.bytes(graphInitializer, k)
		must(t, os.WriteFile(filepath.Join(folder, "m.onnx"), s.encode(), 0o666))
		return ReadFile(filepath.Join(folder, "m.onnx"))
	}
	net, err := read("sub/inside")
	must(t, err)
	if y := net.Eval([]float64{2}); y[0] != 3 {
		t.Errorf("got %v, want 3", y)
	}
	for _, location := range []string{"../outside", filepath.Join(outer, "outside"), "link", "short", "sub"} {
		_, err := read(location)
		wantError(t, err, location, "inside the model's folder")
	}
}

// TestBuiltNetworksAreWritten covers what the reader never makes.
func TestBuiltNetworksAreWritten(t *testing.T) {
	for _, typ := range []network.Type{network.Float16, network.Float32, network.Float64} {
		b := network.NewBuilder(typ)
		tensor := func(data []float64, shape ...int) network.Tensor { return network.NewTensor(typ, shape, data) }
		x := b.Input("", network.Shape{1, 1, 2})
		spread := b.Add(network.Conv{Weight: tensor([]float64{1, -2}, 1, 1, 2), Transposed: true, OutputPadding: []int{1}}, x)
		dense := b.Add(network.Dense{Weight: tensor([]float64{1, 2, 3, 4}, 1, 4), Bias: tensor([]float64{0.5}, 1)}, spread)
		leaky := b.Add(network.LeakyReLU{Alpha: typ.Round(0.1)}, dense)
		k := b.Add(network.Constant{Value: tensor([]float64{7}, 1)})
		net, err := b.Network(leaky, x, leaky, k)
		must(t, err)
		written, input := roundTrip(t, net), []float64{0.25, 1}
		if got, want := written.Eval(input), net.Eval(input); !slices.Equal(got, want) || written.Type != typ {
			t.Errorf("%v: the written model gives %v, want %v", typ, got, want)
		}
	}
}
