package train

import (
	"math"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func TestPredictAgreesWithTheReference(t *testing.T) {
	b := network.NewBuilder(network.Float32)
	clipped := fixture.Must(b.Network(b.Add(network.Clip{Min: 0.25, Max: 6}, b.Input("x", network.Shape{1, 2, 6, 6}))))
	data := noise(300, 2, 6, 6)
	data.Inputs[0] = 1e9
	for _, net := range []*network.Network{residual(), clipped, fixture.Fresh("conv:4:3,bn,relu,maxpool:2,dropout,9,tanh,4,softmax", 2, 6, 6)} {
		for i, got := range fixture.Must(Predict(t.Context(), net, data, Options{})) {
			want := net.Eval(network.Tensor{F32: data.Input(i)}.Float64s())
			if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-4*(1+math.Abs(b)) }) {
				t.Fatalf("sample %d gives %v, want %v", i, got, want)
			}
		}
	}
}
