package reduce

import (
	"context"
	"math"
	"math/big"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
)

// deepNet returns a fresh region of a dense ReLU network with a skip connection, whose weights need no
// rounding to compile, on a box in which some inputs are pinned and most neurons stable.
func deepNet(seed, inputs int) *layered.Fresh {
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
	return layered.Compile(fixture.Must(graph.Lower(graph.Source{Network: net}))).Over(lo, hi)
}

func exactly(x float64) *big.Float { return big.NewFloat(x).SetPrec(1000) }

// sums returns each z of a layer with no rounding, given what the neurons before it pass on.
func sums(n *layered.Net, l *layered.Layer, passed []*big.Float) (z []*big.Float) {
	for _, bias := range n.Bias[l.Start:l.End()] {
		z = append(z, exactly(bias))
	}
	for row, e := range l.Weights {
		z[row].Add(z[row], new(big.Float).Mul(exactly(e.Value), passed[e.Neuron]))
	}
	return z
}

// passOn appends what a layer of ReLUs passes on.
func passOn(passed []*big.Float, l *layered.Layer, z []*big.Float) []*big.Float {
	for i, v := range z {
		if i < l.Free && v.Sign() < 0 {
			v = exactly(0)
		}
		passed = append(passed, v)
	}
	return passed
}

// truth returns the exact z of every neuron of r at a corner of its box.
func truth(r *layered.Region) map[graph.Neuron]*big.Float {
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
func checkSlack(t *testing.T, r *layered.Region, values map[graph.Neuron]*big.Float) {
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

func TestFoldingForwardStaysWithinItsSlack(t *testing.T) {
	for seed := range 12 {
		r := deepNet(seed, []int{5, 128}[seed%2])
		values := truth(r.Region)
		var f Folder
		folded, _ := f.FoldFresh(t.Context(), r)
		checkSlack(t, folded.Region, values)
	}
}

func TestFoldingBackwardStaysWithinItsSlack(t *testing.T) {
	free := 0
	for seed := range 12 {
		r := deepNet(seed, 5+10*seed)
		values := truth(r.Region)
		new(forward.Intervals).EncloseAll(t.Context(), r.Region)
		pruned := new(Pruner).Prune(r.Region)
		small := new(Folder).Fold(t.Context(), pruned.Region)
		if free += small.Free(); small.Size() != pruned.Inputs()+pruned.Free()+2 || small.Size() >= pruned.Size() {
			t.Errorf("%d of %d neurons are left", small.Size(), pruned.Size())
		}
		checkSlack(t, small.Region, values)
	}
	if free < 24 {
		t.Errorf("only %d neurons were free", free)
	}
}

func TestAStoppedFoldProvesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if folded, outcome := new(Folder).FoldFresh(ctx, deepNet(1, 5)); folded != nil || outcome != layered.Stopped {
		t.Errorf("got %v with the outcome %v", folded, outcome)
	}
}

func TestAnUnsealedRegionIsNotPruned(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a region whose slack is not complete was pruned")
		}
	}()
	new(Pruner).Prune(deepNet(1, 5).Region)
}
