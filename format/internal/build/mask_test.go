package build

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func TestAFilledEntryThatASumLiftsIsNotTakenForHidden(t *testing.T) {
	for _, lift := range []float64{1, 1000} {
		n, x := testNode(t.Context())
		bias := ConstantOf(Float32, network.Shape{2}, 0, lift)
		shown := n.Compare(network.Greater, x, Scalar(Float32, 0))
		filled := n.Where(shown, n.Apply(network.Sub, x, bias), Scalar(Float32, -1000))
		y := n.Apply(network.Softmax{Axis: 1}, n.Apply(network.Add, filled, bias))
		if n.Failed() {
			t.Fatal(n.Err)
		}
		got := fixture.Must(n.Layers.Network(y.Layer)).Eval([]float64{1, -1, 1, 1})[1]
		want := 1 / (1 + math.Exp(1001-lift))
		declined := lift == 1000 && math.IsNaN(got)
		if !declined && !(math.Abs(got-want) < 1e-6) {
			t.Errorf("lifted by %v, the entry has the weight %v, not %v", lift, got, want)
		}
	}
}
