package campaign

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// halves returns a tensor of small multiples of a half.
func (s *stepper) halves(shape ...int) nn.Tensor {
	values := make([]float64, nn.Shape(shape).Size())
	for i := range values {
		values[i] = s.whole(2) / 2
	}
	return nn.NewTensor(nn.Float32, shape, values)
}

// plantDecisions draws a convolutional network that counts a few decisions, and a box. The argument of the first
// decision is greatest, among the corners, at the stepper's point. There it is only just enough.
func plantDecisions(seed int) (s *stepper, net *nn.Network, lo, hi []float64) {
	const inputs, channels, side, reach = 2, 3, 8, 0.25
	s = &stepper{Rand: rand.New(rand.NewPCG(uint64(seed), 23)), Builder: nn.NewBuilder(nn.Float32)}
	for range inputs {
		x := s.whole(4) / 2
		lo, hi = append(lo, x-reach), append(hi, x+reach)
	}
	x := s.Input("x", nn.Shape{1, inputs})
	x = s.Add(nn.Dense{Weight: s.halves(channels*side*side, inputs), Bias: s.halves(channels * side * side)}, x)
	x = s.Add(nn.Reshape{Shape: nn.Shape{1, channels, side, side}}, x)
	for _, outputs := range []int{channels, channels, 1} {
		window := nn.Window{Kernel: []int{2, 2}, Pads: []int{1, 1, 0, 0}}
		if outputs == 1 {
			window = nn.Window{Kernel: []int{side / 2, side}, Strides: []int{side / 2, side}}
		}
		weights := s.halves(outputs, channels, window.Kernel[0], window.Kernel[1])
		x = s.Add(nn.Conv{Weight: weights, Bias: s.halves(outputs), Window: window}, s.Add(nn.ReLU, x))
	}
	x = s.Add(nn.Reshape{Shape: nn.Shape{1, 2}}, x)

	arguments, top := fixture.Must(s.Network(x)), []float64{math.Inf(-1)}
	for _, corner := range [][]float64{lo, hi, {lo[0], hi[1]}, {hi[0], lo[1]}} {
		if z := arguments.Eval(corner); z[0] > top[0] {
			s.point, top = corner, z
		}
	}
	thresholds := []float64{top[0] - float64(s.IntN(2))/256, top[1] + s.whole(2)}
	limits := s.Add(nn.Constant{Value: nn.NewTensor(nn.Float32, nn.Shape{2}, thresholds)})
	x = s.Add(nn.Sign, s.Add(nn.Sub, x, limits))
	x = s.Add(fixture.Dense(nn.Float32, [][]float64{{4, 1, 0}}), x)
	return s, fixture.Must(s.Network(x)), lo, hi
}

// The default search seeks the sides of the few jumps of a large net by trees of their own.
func TestPlantedInFewJumps(t *testing.T) {
	search, proofs := swept(option.MethodBaB), 0
	for seed := range seeds(t, 8) {
		s, net, lo, hi := plantDecisions(seed)
		arithmetic := []problem.Arithmetic{problem.Real, problem.Float32}[s.IntN(2)]
		proves := func(least []float64) bool {
			set := reaching(t, net, arithmetic, lo, hi, least, []float64{math.Inf(1)})
			return attempt(search, set, turn{Rand: s.Rand}, false) == proved
		}
		if proves(net.Eval(s.point)) {
			t.Errorf("false proof: instance %d in %s", seed, arithmetic)
		}
		if proofs == 0 && proves([]float64{5.5}) {
			proofs++
		}
	}
	if full(t) && proofs == 0 {
		t.Error("nothing was proved with the point out of reach")
	}
}

func init() {
	const bounds = "lo, hi := sides[at].least, -sides[len(groups[i])+at].least"
	mutate("sides of jumps", TestPlantedInFewJumps, 4, replace(bounds, bounds+"; if jumps { hi -= 0x1p-6 }"))
}
