package torch

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// An intGrid has the arguments of quantize_per_tensor.
type intGrid struct {
	scale                 float64
	zero, least, greatest int
	typ                   build.Type
}

// call applies an operator of quantized_decomposed, and converts its result as a program does.
func (on intGrid) call(t *testing.T, g *graph, name string, x *tensor, result build.Type) *tensor {
	c := g.newCall(name, name, map[string]any{
		"self": x, "scale": on.scale, "zero_point": on.zero, "quant_min": on.least, "quant_max": on.greatest,
	})
	quantizationNamed(name)(c)
	y := c.Cast(c.results[0].(*tensor), result)
	if c.Failed() {
		t.Fatal(c.Err)
	}
	return y
}

// level is what PyTorch makes of x.
func (on intGrid) level(x float32) float64 {
	level := math.RoundToEven(float64(x*float32(1/on.scale))) + float64(on.zero)
	return min(max(level, float64(on.least)), float64(on.greatest))
}

func TestValuesOnAGridAreRoundedAgainOnlyIfThatCanChangeThem(t *testing.T) {
	first := intGrid{0.3, -7, -128, 127, build.Int8}
	for name, c := range map[string]struct {
		second intGrid
		rounds int
	}{
		"the same grid":  {first, 1},
		"a wider type":   {intGrid{0.3, -7, -32768, 32767, build.Int16}, 1},
		"a higher floor": {intGrid{0.3, -7, -127, 127, build.Int8}, 2},
		"a lower top":    {intGrid{0.3, -7, -128, 63, build.Int8}, 2},
		"no sign":        {intGrid{0.3, -7, 0, 255, build.Uint8}, 2},
		"another scale":  {intGrid{0.4, -7, -128, 127, build.Int8}, 2},
		"another zero":   {intGrid{0.3, 5, -128, 127, build.Int8}, 2},
	} {
		g := newGraph(build.Float32, newBudget(t.Context(), 1<<16))
		y := fixture.Must(g.Input("x", g.Type, network.Shape{1, 1}))
		y = first.call(t, g, "quantize_per_tensor", y, first.typ)
		y = first.call(t, g, "dequantize_per_tensor", y, g.Type)
		y = g.Node("view", "view").Reshape(y, network.Shape{1})
		y = c.second.call(t, g, "quantize_per_tensor", y, c.second.typ)
		net := fixture.Must(g.network([]*tensor{y}, []string{"y"}))

		rounds := 0
		for i, needed := range net.Needed(net.Out...) {
			if _, ok := net.Layers[i].Op.(network.Quantize); ok && needed {
				rounds++
			}
		}
		if rounds != c.rounds {
			t.Errorf("%s: the network rounds %d times, not %d", name, rounds, c.rounds)
		}
		for x := float32(-50); x < 50; x += 0.15 {
			between := float32(first.level(x)-float64(first.zero)) * float32(first.scale)
			if got, want := net.Eval([]float64{float64(x)})[0], c.second.level(between); got != want {
				t.Fatalf("%s at %v: %v, not %v", name, x, got, want)
			}
		}
	}
}
