package onnx

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/network"
)

var mutantCount = flag.Int("mutants", 20000, "number of mutated models to read")

// smallBudget keeps each valid model quick.
const smallBudget = 1 << 17

// exercise evaluates, lowers and writes a network that the reader accepted.
func exercise(t *testing.T, net *network.Network) {
	x := slices.Repeat([]float64{0.5}, net.Inputs())
	if y := net.Eval(x); len(y) != net.Outputs() {
		t.Fatalf("the network gives %d outputs, not %d", len(y), net.Outputs())
	}
	if g, err := graph.Lower(graph.Source{Network: net}); err == nil && len(g.Eval(x)) != net.Outputs() {
		t.Fatalf("the graph gives %d outputs, not %d", g.Output().Size, net.Outputs())
	}
	_, err := Encode(net)
	must(t, err)
}

func FuzzRead(f *testing.F) {
	recordedModels(f, func(_ string, model []byte, _ recording) { f.Add(model) })
	paths, _ := filepath.Glob(cases + "/*/model.onnx")
	for _, path := range paths {
		if model, err := os.ReadFile(path); err == nil && len(model) < 2000 {
			f.Add(model)
		}
	}
	f.Fuzz(func(t *testing.T, model []byte) {
		if net, err := newReader(t.Context(), smallBudget, Options{}).read(model); err == nil {
			exercise(t, net)
		}
	})
}

// TestMutantsDoNotPanic changes operators, wiring and shapes, which changes of bytes rarely manage.
func TestMutantsDoNotPanic(t *testing.T) {
	var models [][]byte
	recordedModels(t, func(_ string, model []byte, _ recording) { models = append(models, model) })
	rng, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range *mutantCount {
		r := newReader(t.Context(), smallBudget, Options{})
		g, opset := r.decoder.model(pickOne(rng, models))
		for range 1 + rng.IntN(4) {
			mutate(rng, &g)
		}
		if net, err := r.translate(g, opset); err == nil {
			exercise(t, net)
			accepted++
		}
	}
	if accepted < *mutantCount/20 {
		t.Errorf("only %d mutants were valid", accepted)
	}
}

func pickOne[T any](rng *rand.Rand, list []T) T { return list[rng.IntN(len(list))] }

func mutate(rng *rand.Rand, g *graphProto) {
	number := func() int64 {
		return pickOne(rng, []int64{0, 0, 1, 1, 2, 3, 5, -1, -2, -7, 100, 1 << 20, 1 << 40, -1 << 63})
	}
	change := func(list []int64) []int64 {
		if len(list) == 0 || rng.IntN(5) == 0 {
			return append(list, number())
		}
		list[rng.IntN(len(list))] = number()
		return list[rng.IntN(5)/4:]
	}
	n := &g.nodes[rng.IntN(len(g.nodes))]
	switch rng.IntN(6) {
	case 0:
		n.op, n.attributes = pickOne(rng, operators[:]).name, n.attributes[:rng.IntN(len(n.attributes)+1)]
	case 1:
		names := slices.Concat(pickOne(rng, g.nodes).inputs, []string{"", g.inputs[0].name})
		at := rng.IntN(len(n.inputs) + 1)
		n.inputs = slices.Replace(n.inputs, at, min(at+1, len(n.inputs)), pickOne(rng, names))
	case 2:
		g.inputs[0].dims = change(g.inputs[0].dims)
	case 3:
		for i := range n.attributes {
			if a := &n.attributes[i]; a.kind == kindInt && rng.IntN(2) == 0 {
				a.ints[0] = number()
			} else if a.kind == kindInts && rng.IntN(2) == 0 {
				a.ints = change(a.ints)
			}
		}
	default: // an input becomes a small new constant
		k := &tensorProto{name: n.label() + "'", typ: pickOne(rng, []build.Type{build.Int64, build.Int64, build.Float32, build.Bool})}
		for range rng.IntN(4) {
			k.dims = append(k.dims, int64(rng.IntN(4)))
		}
		for range network.Shape(ints(k.dims)).Size() {
			if k.typ == build.Float32 {
				k.raw = append(k.raw, message{}.float(1, float32(number())/2)[1:]...)
			} else {
				k.ints = append(k.ints, number())
			}
		}
		if len(n.inputs) > 0 {
			n.inputs[rng.IntN(len(n.inputs))], g.initializers = k.name, append(g.initializers, k)
		}
	}
}
