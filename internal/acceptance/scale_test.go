package acceptance

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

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
