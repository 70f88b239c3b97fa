package graph

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// normalisation spells one out, with the given ways to centre, to square and to divide by the root.
func normalisation(centre, square, divide func(b *network.Builder, x, y network.Value) network.Value) *network.Network {
	b := network.NewBuilder(network.Float32)
	mean := network.Reduce{Mean: true, KeepDims: true, Axes: []int{1}}
	epsilon := network.Constant{Value: network.NewTensor(network.Float32, network.Shape{}, []float64{1e-5})}
	x := b.Input("x", network.Shape{1, 4})
	x = centre(b, x, b.Add(mean, x))
	spread := b.Add(network.Add, b.Add(epsilon), b.Add(mean, square(b, x, x)))
	return fixture.Must(b.Network(divide(b, x, spread)))
}

func TestFloat32RefusesOnlyTheNormalisationsThatCentre(t *testing.T) {
	type step = func(b *network.Builder, x, y network.Value) network.Value
	binary := func(op network.Binary) step {
		return func(b *network.Builder, x, y network.Value) network.Value { return b.Add(op, x, y) }
	}
	through := func(op network.Binary, inner network.Op) step {
		return func(b *network.Builder, x, y network.Value) network.Value { return b.Add(op, x, b.Add(inner, y)) }
	}
	keep := func(_ *network.Builder, x, _ network.Value) network.Value { return x }
	power := func(b *network.Builder, x, _ network.Value) network.Value {
		return b.Add(network.Power{Exponent: 2}, x)
	}
	sub, byRoot := binary(network.Sub), through(network.Div, network.Sqrt)
	subCast := through(network.Sub, network.Cast{To: network.Float32})
	for name, c := range map[string]struct {
		net     *network.Network
		refused bool
	}{
		"as the readers write it": {normalisation(sub, power, byRoot), true},
		"with a product":          {normalisation(sub, binary(network.Mul), byRoot), true},
		"with an inverse root":    {normalisation(sub, power, through(network.Mul, network.Power{Exponent: -0.5})), true},
		"with a cast":             {normalisation(subCast, power, byRoot), true},
		"root mean square":        {normalisation(keep, power, byRoot), false},
		"a variance with no root": {normalisation(sub, power, binary(network.Mul)), false},
	} {
		_, err := LowerFloat32(Source{Network: c.net})
		if (err != nil) != c.refused || err != nil && !strings.Contains(err.Error(), "normalises by a variance") {
			t.Errorf("%s: got %v", name, err)
		}
		if _, err := Lower(Source{Network: c.net}); err != nil {
			t.Errorf("%s in real arithmetic: %v", name, err)
		}
	}
}

func TestACastToFloat16RoundsAndIsRefusedForFloat32(t *testing.T) {
	net := float32Chain(1, network.Cast{To: network.Float16}, network.Cast{To: network.Float32})
	if y := net.Eval([]float64{1000.15})[0]; y != 1000 {
		t.Errorf("it evaluates to %v, want 1000", y)
	}
	if _, err := LowerFloat32(Source{Network: net}); err == nil || !strings.Contains(err.Error(), "float16") {
		t.Errorf("got %v, want a refusal that names float16", err)
	}
}
