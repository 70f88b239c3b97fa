package attack_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// Each pair of neurons is round(z) + round(0.3 − z), which has no gradient. It is 0 for most z, and 1 for the rest.
// The output is at most zero only where all pairs are 1, which one point in 15,000 is.
func TestAnnealingTurnsEveryRoundingOneWay(t *testing.T) {
	const inputs, pairs = 32, 8
	random := rand.New(rand.NewPCG(1, 2))
	var rows [][]float64
	for range pairs {
		up, down := make([]float64, inputs+1), make([]float64, inputs+1)
		for i := range inputs {
			up[i] = random.NormFloat64() / 4
			down[i] = -up[i]
		}
		down[inputs] = 0.3
		rows = append(rows, up, down)
	}
	count := [][]float64{append(slices.Repeat([]float64{-1}, 2*pairs), pairs)}
	net := fixture.Chain(network.Float32, network.Shape{1, inputs},
		fixture.Dense(network.Float32, rows), network.Quantize{Min: -128, Max: 127}, fixture.Dense(network.Float32, count))
	lo, hi := slices.Repeat([]float64{-1}, inputs), slices.Repeat([]float64{1}, inputs)
	r := layered.Compile(fixture.Must(graph.Lower(graph.Source{Network: net}))).Over(lo, hi)

	var offered []attack.Point
	offer := func(p attack.Point) { offered = append(offered, p) }
	best := attack.New(1, 1).Anneal(t.Context(), r.Region, [][]int{{0}}, attack.Point{X: make([]float64, inputs)}, 64, offer)
	if best.Margin != 0 || len(offered) != 1 || net.Eval(offered[0].X)[0] != 0 {
		t.Errorf("the best margin is %v, and these points were offered: %v", best.Margin, offered)
	}
	if slices.Min(best.X) < -1 || slices.Max(best.X) > 1 {
		t.Errorf("%v is outside the box", best.X)
	}
}
