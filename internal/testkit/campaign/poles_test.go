package campaign

import (
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/question/runs"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A network equals itself only where it is defined. Its pole is on one of a few points, or between two.
func TestPlantedPolesInEqualRuns(t *testing.T) {
	for seed := range seeds(t, 12) {
		pole, between := float64(seed*37%300), seed%2 == 1
		if between {
			pole += 0.5
		}
		shift := fixture.Dense(nn.Float64, [][]float64{{1, -pole}})
		net := fixture.Chain(nn.Float64, nn.Shape{1, 1}, nn.Floor, shift, nn.Reciprocal)
		var b property.Builder
		region := fixture.Must(b.Build(property.Flat(1, 1), b.Box([]float64{0}, []float64{300})))
		two := fixture.Must(runs.New(net, net, region))
		set := fixture.Must(problem.NewIn(t.Context(), two.Networks[:], fixture.Must(two.Apart(nil, 0)), problem.Real, 1))
		config := solve.Defaults()
		config.Threads, config.Budget.Nodes = 1, 30
		verdict, _ := solve.All(t.Context(), set, config).Verdict(t.Context())
		if verdict == solve.Unsat && !between {
			t.Errorf("false proof: instance %d divides by zero at %v", seed, pole)
		} else if verdict != solve.Unsat && between && full(t) {
			t.Errorf("instance %d is defined at every point, but is not proved", seed)
		}
	}
}

func init() {
	mutate("poles of equal runs", TestPlantedPolesInEqualRuns, 0,
		replace("return e.Defined(ctx, first, end)", "return true"))
}
