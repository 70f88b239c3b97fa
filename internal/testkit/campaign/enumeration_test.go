package campaign

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// lossy returns a builder of a net on whole inputs, in which float64 loses many digits of a sum, or all of them, just
// before a function or a maximum. With a Floor first, the net is the same on those inputs, but is enumerated before
// any neuron is bounded.
func (g *grid) lossy() func(floor bool) *nn.Network {
	const width, offset = 20, 1 << 30
	n, kind := len(g.point), g.IntN(5)
	first, clean, last := g.dense(width, n), g.dense(width, n), g.dense(2, width)
	first.Weight = fixture.Normal(g.Rand, nn.Float64, [...]float64{1, 1e-9}[g.IntN(2)], width, n)
	first.Bias = nn.NewTensor(nn.Float64, nn.Shape{width}, slices.Repeat([]float64{offset}, width))
	return func(floor bool) *nn.Network {
		b := nn.NewBuilder(nn.Float64)
		x := b.Input("x", nn.Shape{1, n})
		if floor {
			x = b.Add(nn.Floor, x)
		}
		y := b.Add(nn.Sub, b.Add(nn.ReLU, b.Add(first, x)), b.Add(nn.Constant{Value: first.Bias}))
		switch kind {
		case 0:
			y = b.Add(nn.Tanh, y)
		case 1:
			y = b.Add(nn.Tanh, b.Add(nn.Max, b.Add(nn.Tanh, b.Add(clean, x)), b.Add(nn.Tanh, y)))
		case 2: // the difference of the maximum is itself a minimum
			y = b.Add(nn.Tanh, y)
			excess := b.Add(nn.ReLU, b.Add(nn.Sub, y, b.Add(nn.Tanh, b.Add(clean, x))))
			y = b.Add(nn.Tanh, b.Add(nn.Max, y, excess))
		default:
			y = b.Add(nn.ReLU, y)
		}
		return fixture.Must(b.Network(b.Add(last, y)))
	}
}

func TestPlantedInEnumerations(t *testing.T) {
	all, proofs := latticeMethods(), 0
	for seed := range seeds(t, 60) {
		g := grid{Rand: rand.New(rand.NewPCG(uint64(seed), 23))}
		for range 1 + g.IntN(2) {
			g.integer()
		}
		build := g.lossy()
		if g.try(t, all[seed%len(all)], build(true), g.outputs(build(false))) {
			proofs++
		}
	}
	if proofs < *instances/500 && full(t) {
		t.Errorf("only %d regions were proved with the point out of reach", proofs)
	}
}

func init() {
	family := TestPlantedInEnumerations
	mutate("measured rounding", family, 0, replace("float64(nonzero+spare)*roundoff.Unit", "float64(nonzero)*0x1p-100"))
	mutate("measured ReLU", family, 5, replace("top < -b.errs[j] &&", "top <= 0 &&"))
	mutate("enumerated function", family, 0, replace("b.pass(j, max(err, leastError),", "b.pass(j, min(err, leastError),"))
	mutate("enumerated maximum", family, 3, replace("max(errA, errB) + own", "min(errA, errB) + own"))
	mutate("enumerated maximum of a minimum", family, 35, replace("pairs[row] = pair{}", "_ = row"))
	mutate("folded plateaus", family, 4, replace("f.bias[lane] += coefficient * centre", "_ = centre"))
	mutate("traced sums", family, 15, replace("b.charge(n, t.own[n])", "b.charge(n, 0)"))
	mutate("traced kinks", family, 5, replace("math.Abs(gradients[lane]) * kink", "0"))
	mutate("traced functions", family, 0, replace("b.charge(j, b.passed[j].Err)", "b.charge(j, 0)"))
}
