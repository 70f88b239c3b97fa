package build

import (
	"math"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func TestValuesOnAGridAreNotRoundedAgain(t *testing.T) {
	type numbers struct{ scale, zero float64 }
	grid := func(g numbers) Grid { return Grid{Scalar(Float32, g.scale), Scalar(Int8, g.zero)} }
	own := numbers{0.3, -7}
	pick := func(index ...int32) network.Op {
		return network.Select{Kind: "Gather", Shape: network.Shape{1, 1, len(index)}, Index: index}
	}
	for name, c := range map[string]struct {
		op     network.Op
		next   numbers
		to     Type
		rounds int
	}{
		"reshape":       {network.Reshape{Shape: network.Shape{4}}, own, Int8, 1},
		"gather":        {pick(3, 0, 0), own, Int8, 1},
		"pool":          {network.MaxPool{Window: network.Window{Kernel: []int{2}}}, own, Int8, 1},
		"padding":       {pick(3, -1), own, Int8, 2},
		"arithmetic":    {network.Neg, own, Int8, 2},
		"another scale": {pick(1, 2), numbers{0.4, -7}, Int8, 2},
		"another zero":  {pick(1, 2), numbers{0.3, 5}, Int8, 2},
		"another type":  {pick(1, 2), own, Uint8, 2},
	} {
		// read returns the network, with or without the knowledge of the grid.
		read := func(knows bool) *network.Network {
			n, x := testNode(t.Context())
			x = n.Dequantize(n.Quantize(n.Reshape(x, network.Shape{1, 1, 4}), grid(own), Int8), grid(own))
			if !knows {
				x.levels = nil
			}
			y := n.Quantize(n.Apply(c.op, x), grid(c.next), c.to)
			if n.Failed() {
				t.Fatalf("%s: %v", name, n.Err)
			}
			return fixture.Must(n.Layers.Network(y.Layer))
		}
		short, plain := read(true), read(false)
		rounds := 0
		for i, needed := range short.Needed(short.Out...) {
			if _, ok := short.Layers[i].Op.(network.Quantize); ok && needed {
				rounds++
			}
		}
		if rounds != c.rounds {
			t.Errorf("%s: the network rounds %d times, not %d", name, rounds, c.rounds)
		}
		for v := -50.0; v < 50; v += 0.15 {
			x := []float64{v, -v, v / 3, math.Sin(v)}
			if got, want := short.Eval(x), plain.Eval(x); !slices.Equal(got, want) {
				t.Fatalf("%s at %v: %v, not %v", name, x, got, want)
			}
		}
	}
}
