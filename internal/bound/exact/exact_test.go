package exact

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// A layer is the rows of a dense layer, each its weights and then its bias, and what follows it.
type layer struct {
	rows [][]float64
	then network.Op
}

func build(elem network.Type, layers ...layer) *network.Network {
	var ops []network.Op
	for _, l := range layers {
		if ops = append(ops, fixture.Dense(elem, l.rows)); l.then != nil {
			ops = append(ops, l.then)
		}
	}
	return fixture.Chain(elem, network.Shape{len(layers[0].rows[0]) - 1}, ops...)
}

// pose returns the first problem of the given conditions.
func pose(t testing.TB, net *network.Network, conditions string) *problem.Problem {
	t.Helper()
	var text strings.Builder
	for i := range net.Inputs() {
		fmt.Fprintf(&text, "(declare-const X_%d Real)", i)
	}
	for i := range net.Outputs() {
		fmt.Fprintf(&text, "(declare-const Y_%d Real)", i)
	}
	q, err := vnnlib.Read(strings.NewReader(text.String() + "(assert (and " + conditions + "))"))
	if err != nil {
		t.Fatal(err)
	}
	set, err := problem.New(t.Context(), []*network.Network{net}, q)
	if err != nil {
		t.Fatal(err)
	}
	return set.At(0)
}

const square = "(<= -1 X_0 1) (<= -1 X_1 1) "

func hingeOfSum() *network.Network {
	return build(network.Float32, layer{[][]float64{{1, 1, 0}}, network.ReLU})
}

func randomLayer(rng *rand.Rand, inputs, outputs int, then network.Op) layer {
	l := layer{then: then}
	for range outputs {
		row := make([]float64, inputs+1)
		for i := range row {
			row[i] = rng.NormFloat64() / 4
		}
		l.rows = append(l.rows, row)
	}
	return l
}

func TestExactAtTheEdge(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	hinge := hingeOfSum()
	absolute := build(network.Float32, layer{[][]float64{{1, -1, 0}, {-1, 1, 0}}, network.ReLU}, layer{rows: [][]float64{{1, 1, 0}}})
	wide := func(last network.Op) *network.Network {
		return build(network.Float32, randomLayer(rng, 2, 300, network.ReLU), randomLayer(rng, 300, 300, network.ReLU), randomLayer(rng, 300, 1, last))
	}
	for _, c := range []struct {
		net        *network.Network
		conditions string
		want       Answer
	}{
		{hinge, square + "(< Y_0 0)", Empty},
		{hinge, square + "(<= Y_0 0)", Inhabited},
		{hinge, square + "(> Y_0 2)", Empty},
		{hinge, square + "(>= Y_0 2)", Inhabited},
		{hinge, square + "(> Y_0 1.999)", Inhabited},
		{hinge, square + "(< X_0 1) (>= Y_0 2)", Empty},
		{hinge, square + "(<= X_0 0.1) (<= X_1 0.2) (> Y_0 0.3)", Empty},
		{hinge, square + "(< (+ X_0 X_1) 0.5) (= Y_0 0.5)", Empty},
		{hinge, square + "(< Y_0 (+ X_0 X_1))", Empty},
		{absolute, square + "(< Y_0 (- X_0 X_1))", Empty},
		{absolute, square + "(> X_0 X_1) (> Y_0 (- X_0 X_1))", Empty},
		{absolute, square + "(> Y_0 (- X_0 X_1))", Inhabited},
		{wide(network.ReLU), square + "(< Y_0 0)", Empty},
		{wide(network.Clip{Min: -1, Max: 6}), square + "(> Y_0 6)", Empty},
		{wide(network.Sigmoid), square + "(>= Y_0 1)", Empty},
		{wide(network.Tanh), square + "(>= Y_0 0.5)", GaveUp},
		{wide(nil), square + "(>= Y_0 0.5)", GaveUp},
	} {
		p := pose(t, c.net, c.conditions)
		got, x, _ := Decide(t.Context(), p, 0, p.Lo, p.Hi, nil, nil)
		if got != c.want {
			t.Errorf("%s: answer %d, want %d", c.conditions, got, c.want)
		} else if got == Inhabited && witness.Replay(p, x).Status != witness.Holds {
			t.Errorf("%s: the point %v does not replay", c.conditions, x)
		}
	}
}

func TestExactWithinBoxAndPhases(t *testing.T) {
	p := pose(t, hingeOfSum(), square+"(> Y_0 0)")
	relu := graph.Neuron{Node: int32(horizons(p.Base)[0])}
	off, on := Splits{relu: {Lo: math.Inf(-1)}}, Splits{relu: {Hi: math.Inf(1)}}
	for _, c := range []struct {
		lo, hi []float64
		phases Splits
		want   Answer
	}{
		{p.Lo, []float64{0, 0}, nil, Empty},
		{p.Lo, []float64{0, 0x1p-1000}, nil, Inhabited},
		{p.Lo, p.Hi, off, Empty},
		{p.Lo, p.Hi, on, Inhabited},
		{[]float64{0.5, 0.5}, []float64{0.5, 0.5}, off, Empty},
	} {
		if got, _, _ := Decide(t.Context(), p, 0, c.lo, c.hi, c.phases, nil); got != c.want {
			t.Errorf("%v: answer %d", c, got)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, _, _ := Decide(ctx, p, 0, p.Lo, p.Hi, nil, nil); got != GaveUp {
		t.Errorf("answer %d after the context ended", got)
	}
}

// With weights of 0 and ±1 on two inputs and whole biases, the first layer's pieces have their corners
// at halves. The exact maximum is then that of a grid: it is reached, and never passed.
func TestExactFindsTheMaximumOfRandomNetworks(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	small := func(n int) float64 { return float64(rng.IntN(2*n+1) - n) }
	for range 200 {
		hidden, last := layer{then: network.ReLU}, layer{rows: [][]float64{{}}}
		for range 6 {
			hidden.rows, last.rows[0] = append(hidden.rows, []float64{small(1), small(1), small(1)}), append(last.rows[0], small(5))
		}
		last.rows[0] = append(last.rows[0], small(3))
		net := build(network.Float32, hidden, last)
		most := net.Eval([]float64{0, 0})[0]
		for i := range 25 {
			most = max(most, net.Eval([]float64{float64(i/5)/2 - 1, float64(i%5)/2 - 1})[0])
		}
		p := pose(t, net, fmt.Sprintf("%s (> Y_0 %v)", square, most))
		if got, _, _ := Decide(t.Context(), p, 0, p.Lo, p.Hi, nil, nil); got != Empty {
			t.Fatalf("%v %v: answer %d above the maximum", hidden.rows, last.rows, got)
		}
		p = pose(t, net, fmt.Sprintf("%s (>= Y_0 %v)", square, most))
		if got, x, _ := Decide(t.Context(), p, 0, p.Lo, p.Hi, nil, nil); got != Inhabited || net.Eval(x)[0] < most-1e-5 {
			t.Fatalf("%v %v: answer %d at the maximum, with the point %v", hidden.rows, last.rows, got, x)
		}
	}
}

// BenchmarkExact has a network of the size of ACAS Xu, over a tiny box and over one that is hopeless.
func BenchmarkExact(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	layers := []layer{randomLayer(rng, 2, 50, network.ReLU)}
	for range 5 {
		layers = append(layers, randomLayer(rng, 50, 50, network.ReLU))
	}
	p := pose(b, build(network.Float32, append(layers, randomLayer(rng, 50, 1, nil))...), square+"(>= Y_0 50)")
	for _, radius := range []float64{1e-6, 1e-2, 1} {
		b.Run(fmt.Sprint(radius), func(b *testing.B) {
			var answer Answer
			for b.Loop() {
				answer, _, _ = Decide(b.Context(), p, 0, []float64{-radius, -radius}, []float64{radius, radius}, nil, nil)
			}
			b.ReportMetric(float64(answer), "answer")
		})
	}
}
