package onnx

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/network"
)

func (s *sketch) number(name string, x float64) *sketch {
	s.graph = s.graph.bytes(graphInitializer, EncodeTensor(name, network.Float32, network.NewTensor(network.Float32, nil, []float64{x})))
	return s
}

func TestOnlyPyTorchsSoftplusPassesForIt(t *testing.T) {
	sketchOf := func(limit, divisor float64, compared, chosen string) *sketch {
		s := newSketch(2).number("limit", limit).number("two", 2).number("divisor", divisor)
		s.add("Mul", "z", nil, "x", "two").add("Softplus", "s", nil, "z").add("Div", "d", nil, "s", "divisor")
		return s.add("Greater", "far", nil, compared, "limit").add("Where", "y", nil, "far", chosen, "d")
	}
	net, err := Decode(sketchOf(20, 2, "z", "x").encode())
	must(t, err)
	factor := net.Layers[net.Layers[net.Out[0]].Args[1]].Tensors()[0]
	if gap := math.Log1p(math.Exp(-20)) / 20; factor.At(0) != 1 || factor.Radius[0] < gap || factor.Radius[0] > 2*gap {
		t.Errorf("the factor %+v does not just cover a relative jump of %v", factor, gap)
	}
	for _, s := range []*sketch{sketchOf(5, 2, "z", "x"), sketchOf(20, 3, "z", "x"), sketchOf(20, 2, "x", "x"), sketchOf(20, 2, "z", "z")} {
		net, err := Decode(s.encode())
		must(t, err)
		if op := net.Layers[net.Out[0]].Op; op != (network.Where{}) {
			t.Errorf("a choice that is no softplus is read as %v", op)
		}
	}
}

func TestAMaskIsNotTakenForDivergedTraining(t *testing.T) {
	wantError(t, newSketch(2).number("mask", math.Inf(-1)).add("Add", "y", nil, "x", "mask").err(), "not supported", "attention mask")
}
