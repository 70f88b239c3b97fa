package linear

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/network"
)

// wideConv returns a convolution over a batch of two images.
func wideConv(t *testing.T, rng *rand.Rand, op network.Conv, side int, weight ...int) *Conv {
	op.Weight = network.Tensor{Shape: weight, F64: integers(rng, network.Shape(weight).Size())}
	channels := weight[1] * max(op.Groups, 1)
	if op.Transposed {
		channels = weight[0]
	}
	b, in := network.NewBuilder(network.Float64), network.Shape{2, channels, side, side}
	net, err := b.Network(b.Add(op, b.Input("x", in)))
	if err != nil {
		t.Fatal(err)
	}
	layer := &net.Layers[net.Out[0]]
	return NewConv(layer.Op.(network.Conv), in, layer.Shape)
}

// entriesOf writes a convolution out by its rows, which do not go through gangs.
func entriesOf(c *Conv) table {
	entries := tableOf(c.out.Size(), c.in.Size(), func(int, int) float64 { return 0 })
	for r := range Rows(c) {
		for i, col := range r.Cols {
			entries[r.Index][col] = r.Weights[i]
		}
	}
	return entries
}

func TestGangs(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, c := range []*Conv{
		wideConv(t, rng, network.Conv{Window: network.Window{Pads: []int{1, 1, 1, 1}}}, 8, 5, 2, 3, 3),
		wideConv(t, rng, network.Conv{Groups: 2}, 6, 8, 1, 2, 2),
		wideConv(t, rng, network.Conv{Transposed: true, Window: network.Window{Strides: []int{2, 2}}}, 3, 2, 4, 2, 2),
	} {
		if ganged(c) == nil {
			t.Fatalf("a convolution to %v has no gangs", c.out)
		}
		want := entriesOf(c)
		check(t, rng, c, want)

		const offset = 1 << 20
		src := Twofold{integers(rng, c.in.Size()), integers(rng, c.in.Size())}
		dst := Twofold{slices.Repeat([]float64{offset}, len(want)), make([]float64, len(want))}
		new(Multiplier).AddTwofold(dst, c, src)
		highs, lows := want.times(src.High, 1), want.times(src.Low, 1)
		for i := range want {
			if sum, _ := kernel.EndTwofold(dst.High[i], dst.Low[i], offset); sum != highs[i]+lows[i] {
				t.Fatalf("twofold row %d of a convolution to %v is %v, not %v", i, c.out, sum, highs[i]+lows[i])
			}
		}
	}
}

func TestCompose(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	inner, outer := wideConv(t, rng, network.Conv{}, 3, 2, 5, 1, 1), wideConv(t, rng, network.Conv{}, 3, 4, 2, 1, 1)
	x := integers(rng, inner.in.Size())
	got := entriesOf(Compose(outer, inner).(*Conv)).times(x, 1)
	if !slices.Equal(got, entriesOf(outer).times(entriesOf(inner).times(x, 1), 1)) {
		t.Error("the product of two pointwise convolutions is wrong")
	}
	if Compose(wideConv(t, rng, network.Conv{}, 3, 4, 2, 2, 2), inner) != nil || Compose(inner, outer) != nil {
		t.Error("convolutions that are not pointwise, or do not meet, were composed")
	}
}
