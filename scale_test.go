package lodestar_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A family is safe queries that grow in one way.
type family struct {
	name  string
	sizes []int
	build func(n int) (*network.Network, *property.Query)
}

// perceptron returns a random ReLU network with layers of the given widths.
func perceptron(widths ...int) *network.Network {
	rng := rand.New(rand.NewPCG(1, 2))
	var ops []network.Op
	for k, width := range widths[1:] {
		weight := fixture.Normal(rng, network.Float32, math.Sqrt(2/float64(widths[k])), width, widths[k])
		ops = append(ops, network.Dense{Weight: weight, Bias: fixture.Normal(rng, network.Float32, 0.1, width)}, network.ReLU)
	}
	return fixture.Chain(network.Float32, network.Shape{1, widths[0]}, ops[:len(ops)-1]...)
}

// strays asks whether, within some boxes of a radius, the outputs can move by a distance along one of some
// random directions. Each case is the conjunction of two such moves.
func strays(net *network.Network, boxes, cases int, radius, distance float64) (*network.Network, *property.Query) {
	var b property.Builder
	rng, inputs := rand.New(rand.NewPCG(3, 4)), net.Layers[0].Shape.Size()
	var alternatives []property.Formula
	var y []float64
	for range boxes {
		x, lo, hi := make([]float64, inputs), make([]float64, inputs), make([]float64, inputs)
		for i := range x {
			x[i] = rng.Float64()
			lo[i], hi[i] = x[i]-radius, x[i]+radius
		}
		y = net.Eval(x)
		move := func() property.Formula {
			i, j, w := rng.IntN(len(y)), rng.IntN(len(y)), rng.Float64()
			sum := property.Y(i).Expr().Plus(property.Y(j).Expr().Times(property.Float(w)))
			return b.Compare(sum, property.AtLeast, property.Float(y[i]+w*y[j]+distance*(1+w)).Expr())
		}
		var moves []property.Formula
		for range cases {
			moves = append(moves, b.And(move(), move()))
		}
		alternatives = append(alternatives, b.And(b.Box(lo, hi), b.Or(moves...)))
	}
	return net, fixture.Must(b.Build(property.Flat(inputs, len(y)), b.Or(alternatives...)))
}

func families() []family {
	type query = *property.Query
	return []family{
		{"cases, 5 inputs", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(5, 50, 50, 10), 1, n, 0.2, 0.8) }},
		{"cases, 100 inputs", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(100, 100, 100, 10), 1, n, 0.02, 0.45) }},
		{"cases, small net", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(40, 16, 16, 10), 1, n, 0.1, 1.1) }},
		{"boxes, 5 inputs", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(5, 50, 50, 10), n, 2, 0.02, 0.2) }},
		{"boxes, 100 inputs", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(100, 100, 100, 10), n, 2, 0.005, 0.3) }},
		{"width", []int{100, 300, 1000}, func(n int) (*network.Network, query) { return strays(perceptron(100, n, n, n, 10), 1, 10, 0.002, 0.3) }},
		{"depth", []int{20, 200, 2000}, func(n int) (*network.Network, query) {
			return strays(perceptron(slices.Concat([]int{8}, slices.Repeat([]int{16}, n), []int{3})...), 1, 2, 1e-4, 1)
		}},
	}
}

// BenchmarkScale times the library's entry points, on one thread, as a query grows.
func BenchmarkScale(b *testing.B) {
	for _, f := range families() {
		for _, n := range f.sizes {
			b.Run(fmt.Sprint(f.name, "/", n), func(b *testing.B) { benchmarkQuery(b, f, n) })
		}
	}
}

func benchmarkQuery(b *testing.B, f family, n int) {
	net, q := f.build(n)
	verify := func(b *testing.B, o lodestar.Options) {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		o.Threads = 1
		result, err := lodestar.Verify(ctx, net, q, o)
		if b.ReportMetric(float64(result.Nodes), "nodes"); result.Verdict != lodestar.Unsat || err != nil {
			b.Fatal(result.Verdict, result.Nodes, result.Reason, err)
		}
	}
	for _, arithmetic := range []lodestar.Arithmetic{lodestar.ArithmeticReal, lodestar.ArithmeticFloat32} {
		b.Run(string(arithmetic), func(b *testing.B) {
			if arithmetic == lodestar.ArithmeticFloat32 && len(net.Layers) > 100 {
				b.Skip("intervals cannot rule out overflow at this depth")
			}
			for b.Loop() {
				verify(b, lodestar.Options{Arithmetic: arithmetic})
			}
		})
	}
	b.Run("Check", func(b *testing.B) {
		var certificate bytes.Buffer
		verify(b, lodestar.Options{Proof: &certificate})
		for b.Loop() {
			fixture.Must(lodestar.Check(b.Context(), net, q, bytes.NewReader(certificate.Bytes()), lodestar.Options{}))
		}
	})
}

func TestOneCaseAmongManyIsNotLost(t *testing.T) {
	const cases = 400 // which are searched in groups
	net, lo, hi := perceptron(2, 8, 1), []float64{0, 0}, []float64{1, 1}
	for _, reachable := range []int{-1, 0, 99, 100, cases - 1} {
		var b property.Builder
		var levels []property.Formula
		for i := range cases {
			level := float64(100 + i)
			if i == reachable {
				level = net.Eval(lo)[0]
			}
			levels = append(levels, b.Bound(property.Y(0), property.AtLeast, property.Float(level-0.01)))
		}
		q := fixture.Must(b.Build(property.Flat(2, 1), b.Box(lo, hi), b.Or(levels...)))
		var certificate bytes.Buffer
		want := map[bool]lodestar.Verdict{true: lodestar.Unsat, false: lodestar.Sat}[reachable < 0]
		mustVerify(t, net, q, lodestar.Options{Proof: &certificate}, want)
		if _, err := lodestar.Check(t.Context(), net, q, &certificate, lodestar.Options{}); (err == nil) != (want == lodestar.Unsat) {
			t.Errorf("with case %d reachable, the check gives %v", reachable, err)
		}
	}
}
