package forward

import (
	"math"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
)

// skipNet returns a dense ReLU network with a skip connection from its inputs.
func skipNet(inputs int) *layered.Net {
	s, b := sample.New(1), network.NewBuilder(network.Float64)
	dense := func(from, to int, v network.Value) network.Value {
		return b.Add(network.Dense{Weight: fixture.Normal(s.Rand, network.Float64, 0.3, to, from)}, v)
	}
	x := b.Input("x", network.Shape{1, inputs})
	hidden := b.Add(network.ReLU, dense(40, 8, b.Add(network.ReLU, dense(inputs, 40, x))))
	net := fixture.Must(b.Network(b.Add(network.Add, dense(8, 2, hidden), dense(inputs, 2, x))))
	return layered.Compile(fixture.Must(graph.Lower(graph.Source{Network: net})))
}

func TestSparseInputsGiveTheSameForms(t *testing.T) {
	n := skipNet(manyLanes)
	var dense, sparse, copied Forms
	errs := make([]float64, n.Size())
	for _, f := range []*Forms{&dense, &sparse} {
		f.Reset(n, 1+manyLanes, f == &sparse)
		clear(f.leaks)
		for j := range n.Inputs() {
			f.Set(j, 1+j/2, float64(j)) // two inputs to a lane
		}
		f.Multiply(&n.Layers[1], 1+manyLanes, errs)
	}
	sparse.Widen(3*manyLanes, n.Layers[1].End())
	copied.CopyFrom(&sparse, n.Layers[1].End())
	for k := 2; k < len(n.Layers); k++ {
		dense.Multiply(&n.Layers[k], 1+manyLanes, errs)
		copied.Multiply(&n.Layers[k], 1+manyLanes, errs)
	}
	want := append(slices.Clone(dense.Row(n.Size()-1)), make([]float64, copied.Lanes()-dense.Lanes())...)
	if got := copied.Row(n.Size() - 1); want[1] == 0 || !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-10 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}
