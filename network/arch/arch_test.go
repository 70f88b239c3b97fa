package arch_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
)

func build(text string, input network.Shape, source arch.Source) (*network.Network, error) {
	a, err := arch.Parse(text)
	if err != nil {
		return nil, err
	}
	return a.Build(input, source)
}

func TestShapes(t *testing.T) {
	image := network.Shape{1, 2, 8, 10}
	for text, want := range map[string]string{
		"256,relu,256,relu,10":                  "Reshape[1,160] Dense[1,256] ReLU[1,256] Dense[1,256] ReLU[1,256] Dense[1,10]",
		" Conv:4:3 , BN, tanh,maxpool:2":        "Conv[1,4,6,8] BatchNorm[1,4,6,8] Tanh[1,4,6,8] MaxPool[1,4,3,4]",
		"conv:3:3x2:2x1:1x0:nobias,dropout:0.1": "Conv[1,3,4,9] Dropout[1,3,4,9]",
		"conv:4:4:pad=same:groups=2,globalpool": "Conv[1,4,8,10] AveragePool[1,4,1,1]",
		"conv:1:3:dilation=2,avgpool:4:ceil":    "Conv[1,1,4,6] AveragePool[1,1,1,2]",
		"flatten,sigmoid,leakyrelu,softmax":     "Reshape[1,160] Sigmoid[1,160] LeakyReLU[1,160] Softmax[1,160]",
	} {
		net, err := build(text, image, arch.Fresh(1))
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		var got []string
		for _, l := range net.Layers[1:] {
			got = append(got, l.Op.String()+l.Shape.String())
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":               "unknown layer",
		"8,gelu":         `layer 2 ("gelu")`,
		"0":              "whole number from 1",
		"conv:4":         "kernel is missing",
		"conv:4:3:pod=1": `"pod=1" is not among its arguments`,
		"relu:1":         "takes no argument",
		"dropout:1":      "below 1",
		"8,conv:4:3":     "needs channels and positions",
		"conv:4:9":       "larger than the padded input",
		"conv:4:1x2x3":   "gives 3 sizes",
		"500000000":      "exceeds the limit",
	} {
		if _, err := build(text, network.Shape{1, 2, 8, 10}, arch.Fresh(1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestFreshIsSeededAndScaled(t *testing.T) {
	fresh := func(seed uint64) *network.Network {
		net, err := build("50", network.Shape{1, 100}, arch.Fresh(seed))
		if err != nil {
			t.Fatal(err)
		}
		return net
	}
	if !reflect.DeepEqual(fresh(1), fresh(1)) || reflect.DeepEqual(fresh(1), fresh(2)) {
		t.Error("the seed does not decide the weights")
	}
	w := fresh(1).Layers[1].Op.(network.Dense).Weight.F32
	if low, high := slices.Min(w), slices.Max(w); low < -0.1 || low > -0.099 || high > 0.1 || high < 0.099 {
		t.Errorf("weights span [%v, %v], want ±0.1", low, high)
	}
}

func TestStored(t *testing.T) {
	// Each module is x ↦ 2x + its position, so the order shows in the output.
	state := func(ordered bool, names ...string) arch.Source {
		s := arch.State{Ordered: ordered}
		for i, name := range names {
			s.Parameters = append(s.Parameters,
				arch.Parameter{Name: name + ".weight", Value: network.Tensor{Shape: network.Shape{1, 1}, F32: []float32{2}}},
				arch.Parameter{Name: name + ".bias", Value: network.Tensor{Shape: network.Shape{1}, F32: []float32{float32(i)}}})
		}
		return arch.Stored(s)
	}
	for _, c := range []struct {
		text   string
		source arch.Source
		want   float64
		err    string
	}{
		{"1,1", state(true, "out", "in"), 1, ""},
		{"1,1", state(false, "net.10", "net.2"), 2, ""},
		{"1@in,1", state(false, "out", "in"), 2, ""},
		{"1@b,1@a,1@b", state(true, "a", "b"), 5, ""},
		{"1,1", state(false, "out", "in"), 0, "keeps no order"},
		{"1", state(true, "a", "b"), 0, "no place for these parameters: b [1,1]"},
		{"1,3", state(true, "a", "b"), 0, "shape [3,1], but the file has these left: b [1,1]"},
		{"1:nobias", state(true, "a"), 0, `also has the tensor "bias"`},
	} {
		net, err := build(c.text, network.Shape{1, 1}, c.source)
		if (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: got error %v, want %q", c.text, err, c.err)
		} else if err == nil && net.Eval([]float64{0})[0] != c.want {
			t.Errorf("%s: got %v, want %v", c.text, net.Eval([]float64{0}), c.want)
		}
	}
}
