package campaign

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A final softmax keeps the order of its logits only in real arithmetic. Close logits tie as it runs, and so do
// distant ones far below the top. The network has one input, and adds it to fixed logits.
func TestPlantedSoftmaxTies(t *testing.T) {
	all, outcomes := []method{searching(brancher{name: "default"})[0], passing("deeppoly", nil)}, tally{}
	for seed := range seeds(t, 200) {
		m := &maker{Rand: rand.New(rand.NewPCG(uint64(seed), 5)), typ: nn.Float32}
		spread := pick(m, 0x1p-30, 0x1p-24, 1, 400)
		rows := make([][]float64, 2+m.IntN(3))
		for i := range rows {
			rows[i] = []float64{1, m.number(spread)}
		}
		net := fixture.Chain(m.typ, nn.Shape{1, 1}, fixture.Dense(m.typ, rows), nn.Softmax{Axis: 1, Log: m.chance(4)})
		y := net.Eval([]float64{0})

		var b property.Builder
		var reached []property.Formula
		label, best, everyRival := m.IntN(len(y)), math.Inf(-1), m.chance(2)
		for rival := range y {
			if rival != label && (everyRival || len(reached) == 0) {
				reached = append(reached,
					b.Compare(property.Y(label).Expr(), property.AtMost, property.Y(rival).Expr()))
				best = max(best, y[rival])
			}
		}
		q := fixture.Must(b.Build(property.Flat(1, len(y)), b.Or(reached...),
			b.Bound(property.X(0), property.AtLeast, property.Int(0)),
			b.Bound(property.X(0), property.AtMost, property.Float(spread/1024))))
		set := fixture.Must(problem.NewIn(t.Context(), []*nn.Network{net}, q, problem.Strongest, 1))
		outcome, claimed := attemptIn(pick(m, all...), set, turn{Rand: m.Rand}, false)
		if outcome == proved && claimed != problem.Real && y[label] <= best {
			t.Errorf("false proof: instance %d, whose class %d is reached in %v", seed, label, y)
		}
		if y[label] == best {
			outcomes["tied"]++
		}
		outcomes[outcome+" in "+string(claimed)]++
	}
	if full(t) && (outcomes["tied"] == 0 || outcomes["proved in float32"] == 0) {
		t.Errorf("the family needs both ties and proofs, and has:%v", outcomes)
	}
}

func init() {
	mutate("top of a softmax", TestPlantedSoftmaxTies, 7, replace("allowance{absolute: 2 * share}", "allowance{}"))
	mutate("tail of a softmax", TestPlantedSoftmaxTies, 100, replace("top.asked(m.Query.Root())", "top.q != nil"))
}
