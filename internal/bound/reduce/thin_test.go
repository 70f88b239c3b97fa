package reduce

import (
	"math/big"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
)

// lattice returns a fresh region of alternate minima and maxima over 2^levels affine functions of three inputs,
// some of them equal. Each takes four ReLUs: max(a, b) = (relu(a+b) − relu(−a−b) + relu(a−b) + relu(b−a)) / 2.
func lattice(seed, levels int, scale float64) *layered.Fresh {
	s, b := sample.New(seed), network.NewBuilder(network.Float64)
	dense := func(from, to int, v network.Value, fill func(w []float64, row int)) network.Value {
		w := network.Tensor{Shape: network.Shape{to, from}, F64: make([]float64, to*from)}
		for row := range to {
			fill(w.F64[row*from:], row)
		}
		return b.Add(network.Dense{Weight: w}, v)
	}
	const distinct = 7
	v := b.Add(network.Dense{Weight: fixture.Normal(s.Rand, network.Float64, 1, distinct, 3), Bias: fixture.Normal(s.Rand, network.Float64, 0.3, distinct)}, b.Input("x", network.Shape{1, 3}))
	v = dense(distinct, 1<<levels, v, func(w []float64, _ int) { w[s.IntN(distinct)] = 1 })
	for n, sign := 1<<levels, 0.5; n > 1; n, sign = n/2, -sign {
		v = b.Add(network.ReLU, dense(n, 2*n, v, func(w []float64, row int) {
			copy(w[row/4*2:], [][]float64{{scale, scale}, {-scale, -scale}, {scale, -scale}, {-scale, scale}}[row%4])
		}))
		v = dense(2*n, n/2, v, func(w []float64, row int) { copy(w[4*row:], []float64{0.5, -0.5, sign, sign}) })
	}
	lo, hi := make([]float64, 3), make([]float64, 3)
	for i := range lo {
		lo[i] = s.NormFloat64()
		hi[i] = lo[i] + float64((i+seed)%4)
	}
	return layered.Compile(fixture.Must(graph.Lower(graph.Source{Network: fixture.Must(b.Network(v))}))).Over(lo, hi)
}

// perturbed adds some slack to every ReLU of r, and returns a region of one of the nets that this allows.
func perturbed(r *layered.Region, seed int, slack float64) *layered.Region {
	s, net := sample.New(seed), *r.Net
	net.Bias = slices.Clone(r.Bias)
	for _, j := range r.Slots {
		r.Slack[j] += slack
		net.Bias[j] += slack * float64(s.IntN(3)-1)
	}
	return &layered.Region{Net: &net, Lo: r.Lo, Hi: r.Hi}
}

func TestThinningStaysWithinItsSlack(t *testing.T) {
	const levels = 7
	free := 0
	for seed := range 24 {
		r := lattice(seed, levels, []float64{1, 0.7}[seed%2])
		values := truth(perturbed(r.Region, seed, float64(seed%3/2)*1e-13))
		thin := Thin(t.Context(), r, 1e-6)
		if thin == nil || thin.Free() >= 1<<levels || thin.Inputs() != r.Inputs() {
			t.Fatalf("seed %d: expected under one ReLU for each function, and got %+v", seed, thin)
		}
		free += thin.Free()
		checkSlack(t, thin.Region, values)
		for j := thin.Inputs(); j < thin.Size(); j++ {
			if z := values[thin.Origin[j]]; z.Cmp(big.NewFloat(thin.Lo[j])) < 0 || z.Cmp(big.NewFloat(thin.Hi[j])) > 0 {
				t.Fatalf("seed %d: neuron %d is %v, outside [%v, %v]", seed, j, z, thin.Lo[j], thin.Hi[j])
			}
		}
	}
	if free < 500 {
		t.Errorf("only %d neurons were free", free)
	}
}

func TestEqualReLUsKeepTheirOwnErrors(t *testing.T) {
	const copies, slack = 8, 1e-9
	n := &layered.Net{Bias: make([]float64, copies+2), Slack: make([]float64, copies+2), Origin: make([]graph.Neuron, copies+2), Rounding: 1e-14}
	column, difference := new(linear.Sparse), new(linear.Sparse)
	column.AddBlock([]int32{0, 1, 2, 3, 4, 5, 6, 7}, []int32{0}, slices.Repeat([]float64{1}, copies))
	difference.AddBlock([]int32{0}, []int32{0, 1}, []float64{1, -1})
	n.Push(layered.Layer{Size: 1})
	n.Push(layered.Layer{Size: copies, Free: copies, Func: relax.ReLU{}, Terms: []layered.Term{{Matrix: column}}})
	n.Push(layered.Layer{Size: 1, Terms: []layered.Term{{From: 1, Matrix: difference}}})
	n.Slack[1], n.Slack[2] = slack, slack
	// The output is the difference of two ReLUs that may err in opposite directions.
	if thin := Thin(t.Context(), n.Over([]float64{-1}, []float64{1}), 1e-6); thin.Free() != 0 || thin.Slack[1] < 2*slack {
		t.Errorf("%d ReLUs are left, and the slack is %v", thin.Free(), thin.Slack[1])
	}
}

func TestThinningDeclines(t *testing.T) {
	for name, r := range map[string]*layered.Fresh{"dense weights": deepNet(1, 40), "large errors": lattice(1, 7, 100)} {
		if Thin(t.Context(), r, 1e-6) != nil {
			t.Errorf("a net with %s was thinned", name)
		}
	}
}
