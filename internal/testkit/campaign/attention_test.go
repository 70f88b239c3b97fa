package campaign

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// attention returns the weighted mean of four values. Its scores are products of affine maps, of which one entry or
// more is hidden in one of the ways that models have, and may be so high that it shows through a shallow mask.
func (m *maker) attention(x nn.Value) nn.Value {
	scores := m.Add(nn.Mul, m.dense(x, 4, 1), m.dense(x, 4, 1))
	lifted := m.Add(nn.Add, scores, m.Add(nn.Constant{Value: m.values(0, 0, 0, pick(m, 0.0, 0, 1000))}))
	second := pick(m, 0.0, 1)
	mask := m.Add(nn.Constant{Value: nn.NewTensor(m.typ, nn.Shape{1, 4}, []float64{0, second, 0, 1})})
	op := nn.MaskedSoftmax{Axis: 1, Depth: pick(m, 0, 1e9, math.Inf(1)), Safe: m.chance(2)}
	switch {
	case op.Depth == 0:
		scores = m.Add(nn.Add, lifted, m.Add(nn.Constant{Value: m.values(0, -1000*second, 0, -1000)}))
	case m.chance(2):
		limits := m.Add(nn.Constant{Value: m.values(pick(m, 100.0, 0), 0, 0, 0)})
		mask = m.Add(nn.Cast{To: m.typ}, m.Add(nn.Greater, m.dense(x, 4, 1), limits))
	}
	weights := m.Add(op, scores, mask)
	mean := m.Add(nn.Reduce{Axes: []int{1}}, m.Add(nn.Mul, weights, m.Add(nn.Atan, m.dense(x, 4, 1))))
	return m.Add(nn.Select{Shape: nn.Shape{5}, Index: []int32{0, 1, 2, 3, 4}}, weights, mean)
}

// Bounds on masked attention hold what the network computes, and fail if it is undefined at some point.
func TestPlantedAttention(t *testing.T) {
	const inputs, tolerance = 3, 1e-9
	outcomes := tally{}
	for seed := range seeds(t, 300) {
		m := &maker{Rand: rand.New(rand.NewPCG(uint64(seed), 22)), Builder: nn.NewBuilder(nn.Float64), typ: nn.Float64, unit: 1}
		net := fixture.Must(m.Network(m.attention(m.Input("x", nn.Shape{1, inputs}))))
		g := fixture.Must(graph.Lower(graph.Source{Network: net}))
		lo, hi := m.tensor(1, inputs).Float64s(), make([]float64, inputs)
		for i := range hi {
			hi[i] = lo[i] + pick(m, 0.01, 0.1, 0.5)
		}
		config := domain.Config{Kind: pick(m, domain.Zonotope, domain.DeepPoly), Threads: 1, Memory: 1 << 26}
		hull, err := config.Pass(t.Context(), g, layered.Compile(g), lo, hi)
		if err != nil {
			outcomes["undefined"]++
			continue
		}
		outcomes["bounded"]++
		for range 32 {
			x := make([]float64, inputs)
			for i := range x {
				x[i] = lo[i] + pick(m, 0, 1, m.Float64())*(hi[i]-lo[i])
			}
			for j, y := range net.Eval(x) {
				if !(hull.Lo[j]-tolerance <= y && y <= hull.Hi[j]+tolerance) {
					t.Errorf("false proof: instance %d has Y_%d = %v outside [%v, %v]", seed, j, y, hull.Lo[j], hull.Hi[j])
				}
			}
		}
	}
	if full(t) && (outcomes["undefined"] == 0 || outcomes["bounded"] < 4*outcomes["undefined"]) {
		t.Errorf("most instances should be bounded, and a few have every entry hidden:%v", outcomes)
	}
}

func init() {
	mutate("a line that is all hidden", TestPlantedAttention, 198, replace("filled(len(lines), -0.5)", "filled(len(lines), 0.5)"))
	mutate("terms behind a shallow mask", TestPlantedAttention, 10,
		replace("l.shares(z, z, lines, hidden, make([]float64, z.size))", "l.shares(z, z, lines, hidden, hidden)"))
	mutate("what cancels in a product", TestPlantedAttention, 0, replace("(apart - together)", "(apart - together/2)"))
	mutate("supports of forms", TestPlantedAttention, 0,
		replace("own.supports[row] |= reached", "own.supports[row] |= reached & 1"))
	mutate("lines round a square", TestPlantedAttention, 0,
		replace("-slope*slope/4 - room, -l*u + room", "-slope*slope/4 - room, -slope*slope/4 + room"))
}
