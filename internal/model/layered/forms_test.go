package layered

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
)

// deepNet returns a fresh region of a dense ReLU network with a skip connection, whose weights need no
// rounding to compile, on a box in which some inputs are pinned and most neurons stable.
func deepNet(seed, inputs int) *Region {
	s, b := sample.New(seed), network.NewBuilder(network.Float64)
	dense := func(from, to int, v network.Value) network.Value {
		return b.Add(network.Dense{Weight: fixture.Normal(s.Rand, network.Float64, 0.3, to, from), Bias: fixture.Normal(s.Rand, network.Float64, 1, to)}, v)
	}
	x := b.Input("x", network.Shape{1, inputs})
	hidden := b.Add(network.ReLU, dense(40, 8, b.Add(network.ReLU, dense(inputs, 40, x))))
	net := fixture.Must(b.Network(b.Add(network.Add, dense(8, 2, hidden), dense(inputs, 2, x))))
	lo, hi := make([]float64, inputs), make([]float64, inputs)
	for i := range lo {
		lo[i] = s.NormFloat64()
		hi[i] = lo[i] + float64(i%8)/float64(2*inputs)
	}
	return Compile(fixture.Must(graph.Lower(graph.Source{Network: net}))).Over(lo, hi)
}

func exactly(x float64) *big.Float { return big.NewFloat(x).SetPrec(1000) }

// sums returns each z of a layer with no rounding, given what the neurons before it pass on.
func sums(n *Net, l *Layer, passed []*big.Float) (z []*big.Float) {
	for _, bias := range n.Bias[l.Start:l.End()] {
		z = append(z, exactly(bias))
	}
	for row, e := range l.entries {
		z[row].Add(z[row], new(big.Float).Mul(exactly(e.weight), passed[e.neuron]))
	}
	return z
}

// passOn appends what a layer of ReLUs passes on.
func passOn(passed []*big.Float, l *Layer, z []*big.Float) []*big.Float {
	for i, v := range z {
		if i < l.Free && v.Sign() < 0 {
			v = exactly(0)
		}
		passed = append(passed, v)
	}
	return passed
}

// truth returns the exact z of every neuron of r at a corner of its box.
func truth(r *Region) map[graph.Neuron]*big.Float {
	values := map[graph.Neuron]*big.Float{}
	var passed []*big.Float
	for k := range r.Layers {
		l := &r.Layers[k]
		z := sums(r.Net, l, passed)
		for i := range z {
			if k == 0 {
				z[i] = exactly([]float64{r.Lo[i], r.Hi[i]}[i%2])
			}
			values[r.Origin[l.Start+i]] = z[i]
		}
		passed = passOn(passed, l, z)
	}
	return values
}

// checkSlack holds each neuron of r, computed from the true values of those before it, to its own true value.
func checkSlack(t *testing.T, r *Region, values map[graph.Neuron]*big.Float) {
	t.Helper()
	var passed []*big.Float
	for k := range r.Layers {
		l := &r.Layers[k]
		z := sums(r.Net, l, passed)
		for i := range z {
			j := l.Start + i
			miss, _ := new(big.Float).Sub(z[i], values[r.Origin[j]]).Float64()
			if z[i] = values[r.Origin[j]]; k > 0 && !(math.Abs(miss) <= r.Slack[j] && r.Slack[j] < 1e-8) {
				t.Fatalf("neuron %d of layer %d is off by %v, with a slack of %v", i, k, miss, r.Slack[j])
			}
		}
		passed = passOn(passed, l, z)
	}
}

func TestFoldingStaysWithinItsSlack(t *testing.T) {
	for seed := range 12 {
		r := deepNet(seed, []int{5, 2 * manyInputs}[seed%2])
		values := truth(r)
		var f Folder
		folded, _ := f.Fold(t.Context(), r)
		if sparse := len(f.forms.units) > 0; sparse != (seed%2 == 1) {
			t.Errorf("%d inputs: sparse is %v", r.Inputs(), sparse)
		}
		checkSlack(t, folded, values)
	}
}

func TestCondensingStaysWithinItsSlack(t *testing.T) {
	free := 0
	for seed := range 12 {
		r := deepNet(seed, 5+10*seed)
		values := truth(r)
		var e Encloser
		for k := 1; k < len(r.Layers); k++ {
			e.Enclose(r, k)
		}
		pruned := new(Restrictor).Prune(r)
		small := pruned.Condensed(t.Context())
		if free += small.Free(); small.Size() != pruned.Inputs()+pruned.Free()+2 || small.Size() >= pruned.Size() {
			t.Errorf("%d of %d neurons are left", small.Size(), pruned.Size())
		}
		checkSlack(t, small, values)
	}
	if free < 24 {
		t.Errorf("only %d neurons were free", free)
	}
}

func TestSparseInputsGiveTheSameForms(t *testing.T) {
	n := deepNet(1, manyInputs).Net
	var dense, sparse, copied Forms
	errs := make([]float64, n.Size())
	for _, f := range []*Forms{&dense, &sparse} {
		f.Reset(n, 1+manyInputs, f == &sparse)
		clear(f.Leak)
		for j := range n.Inputs() {
			f.Set(j, 1+j/2, float64(j)) // two inputs to a lane
		}
		f.Multiply(&n.Layers[1], 1+manyInputs, errs)
	}
	sparse.Widen(3*manyInputs, n.Layers[1].End())
	copied.CopyFrom(&sparse, n.Layers[1].End())
	for k := 2; k < len(n.Layers); k++ {
		dense.Multiply(&n.Layers[k], 1+manyInputs, errs)
		copied.Multiply(&n.Layers[k], 1+manyInputs, errs)
	}
	want := append(slices.Clone(dense.Row(n.Size()-1)), make([]float64, copied.Lanes()-dense.Lanes())...)
	if got := copied.Row(n.Size() - 1); want[1] == 0 || !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-10 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}
