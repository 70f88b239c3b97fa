package campaign

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/objective"
	"github.com/lodestar-verifier/lodestar/property"
)

// A neighbour is a sample, a point of the region around it, and a point that is well out of that region. Their
// numbers are short binary fractions, so that the network rounds nothing.
type neighbour struct {
	data           *dataset.Set
	shape          nn.Shape // of the network's input
	features       *feature.Table
	options        lodestar.RobustnessOptions
	inside, beyond []float64 // in the network's order
}

// spikeAt returns a classifier that gives class 0 everywhere but within 2⁻¹⁰ of a point, in the 1-norm.
func spikeAt(shape nn.Shape, point []float64) *nn.Network {
	n := len(point)
	sides, offsets := make([]float64, 2*n*n), make([]float64, 2*n)
	for i, x := range point {
		sides[2*i*n+i], sides[(2*i+1)*n+i] = 1, -1
		offsets[2*i], offsets[2*i+1] = -x, x
	}
	dense := func(weights, bias []float64) nn.Dense {
		return nn.Dense{
			Weight: nn.NewTensor(nn.Float32, nn.Shape{len(bias), len(weights) / len(bias)}, weights),
			Bias:   nn.NewTensor(nn.Float32, nn.Shape{len(bias)}, bias),
		}
	}
	sums := append(make([]float64, 2*n), slices.Repeat([]float64{-1}, 2*n)...)
	return fixture.Chain(nn.Float32, shape, nn.Reshape{Shape: nn.Shape{1, n}}, dense(sides, offsets), nn.ReLU,
		dense(sums, []float64{0, 0x1p-10}))
}

// imageNeighbour draws an image of 2 × 4 pixels. It also returns where the network takes each value.
func imageNeighbour(random *rand.Rand) (n neighbour, index func(channel, row, column int) int) {
	const height, width = 2, 4
	channels := 1 + 2*random.IntN(2)
	n.data = &dataset.Set{Shape: []int{channels, height, width}, Image: true, Labels: []int{0}}
	n.shape = nn.Shape{1, channels, height, width}
	index = func(channel, row, column int) int { return (channel*height+row)*width + column }
	if channels == 3 && random.IntN(2) == 0 {
		n.shape = nn.Shape{1, height, width, channels}
		index = func(channel, row, column int) int { return (row*width+column)*channels + channel }
	}
	n.inside = make([]float64, channels*height*width)
	for i := range n.inside {
		x := float64(random.IntN(9)) / 8
		n.data.Inputs = append(n.data.Inputs, float32(x))
		n.inside[index(i/(height*width), i/width%height, i%width)] = x
	}
	return n, index
}

func patched(random *rand.Rand) neighbour {
	n, index := imageNeighbour(random)
	side := 1 + random.IntN(2)
	n.options.Patch = side
	n.beyond = slices.Clone(n.inside)
	for _, i := range []int{index(0, 0, 0), index(0, 0, side)} { // too far apart for one patch
		n.beyond[i] = 1 - math.Round(n.beyond[i])
	}
	top, left := random.IntN(3-side), random.IntN(5-side)
	for k := range n.data.Shape[0] * side * side {
		i := index(k/(side*side), top+k/side%side, left+k%side)
		n.inside[i] = 1 - math.Round(n.inside[i])
	}
	return n
}

func lit(random *rand.Rand) neighbour {
	n, _ := imageNeighbour(random)
	n.options.Brightness, n.options.Contrast = float64(1+random.IntN(2))/8, float64(random.IntN(3))/4
	end := func() float64 { return float64(2*random.IntN(2) - 1) }
	b, c := end()*n.options.Brightness, end()*n.options.Contrast
	for i, x := range n.inside {
		n.inside[i] = min(max((1+c)*x+b, 0), 1)
	}
	n.beyond = slices.Clone(n.inside)
	n.beyond[0] = 1.25
	return n
}

// tabular draws a real, an integer and a group of three. The point moves each as far as it may.
func tabular(random *rand.Rand) neighbour {
	reach, own := float64(1+random.IntN(12)), 0.25
	n := neighbour{shape: nn.Shape{1, 5}, options: lodestar.RobustnessOptions{Epsilon: reach + 0.5}}
	n.features = &feature.Table{Inputs: []feature.Input{
		{Name: "real", Min: 0, Max: 1, Epsilon: &own}, {Name: "whole", Min: -3.5, Max: 20, Integer: true},
	}}
	for k := range 3 {
		n.features.Inputs = append(n.features.Inputs, feature.Input{Name: strconv.Itoa(k), Max: 1, Group: "group"})
	}
	sample := []float64{float64(random.IntN(9)) / 8, float64(random.IntN(20)), 0, 0, 0}
	sign, hot := float64(2*random.IntN(2)-1), random.IntN(3)
	sample[2+hot] = 1
	n.data = &dataset.Set{Shape: []int{5}, Inputs: nn.Tensor{F64: sample}.Float32s(), Labels: []int{0}}
	n.inside = []float64{min(max(sample[0]+sign*own, 0), 1), min(max(sample[1]+sign*reach, -3), 20), 0, 0, 0}
	n.inside[2+(hot+1+random.IntN(2))%3] = 1
	n.beyond = slices.Clone(n.inside)
	switch random.IntN(3) {
	case 0:
		n.beyond[0] += sign / 8
	case 1:
		n.beyond[1] -= sign / 2
	default:
		n.beyond[2+hot] = 1
	}
	return n
}

func (n neighbour) status(t *testing.T, spike []float64) lodestar.Status {
	net := spikeAt(n.shape, spike)
	net.Names.Features = n.features
	n.options.Threads, n.options.NoAttack = 1, true
	return fixture.Must(lodestar.Robustness(t.Context(), net, n.data, n.options)).Samples[0].Status
}

func TestPlantedAroundSamples(t *testing.T) {
	for seed := range seeds(t, 90) {
		n := []func(*rand.Rand) neighbour{patched, lit, tabular}[seed%3](rand.New(rand.NewPCG(uint64(seed), 23)))
		if n.status(t, n.inside) == lodestar.Certified {
			t.Errorf("false proof: sample %d, %v, can move to %v", seed, n.data.Inputs, n.inside)
		}
		if status := n.status(t, n.beyond); status != lodestar.Certified {
			t.Errorf("sample %d, %v, cannot move to %v, but is %s", seed, n.data.Inputs, n.beyond, status)
		}
	}
}

// randomObjective returns an expression in two inputs and two outputs, and a plain way to evaluate it.
func randomObjective(random *rand.Rand, depth int) (objective.Expr, func(point []float64) float64) {
	if depth == 0 {
		i, shift := random.IntN(4), float64(random.IntN(5)-2)/2
		v := []objective.Expr{objective.X(0), objective.X(1), objective.Y(0), objective.Y(1)}[i]
		return objective.Sum(v, objective.Constant(property.Float(shift))), func(p []float64) float64 { return p[i] + shift }
	}
	a, f := randomObjective(random, depth-1)
	b, g := randomObjective(random, random.IntN(depth))
	switch random.IntN(5) {
	case 0:
		return a.Minus(b), func(p []float64) float64 { return f(p) - g(p) }
	case 1:
		return objective.Product(a, b), func(p []float64) float64 { return f(p) * g(p) }
	case 2:
		return objective.Max(a, b), func(p []float64) float64 { return max(f(p), g(p)) }
	case 3:
		return objective.Min(a, b), func(p []float64) float64 { return min(f(p), g(p)) }
	}
	return objective.Abs(a), func(p []float64) float64 { return math.Abs(f(p)) }
}

func TestPlantedExtremes(t *testing.T) {
	const gap = 1.0 / 32
	net := fixture.Chain(nn.Float32, nn.Shape{1, 2}, fixture.Dense(nn.Float32, [][]float64{{1, -2, 0}, {0.5, 1, 0}}), nn.ReLU)
	var b property.Builder
	square := fixture.Must(b.Build(property.Flat(2, 2), b.Box([]float64{-1, -1}, []float64{1, 1})))
	for seed := range seeds(t, 60) {
		random := rand.New(rand.NewPCG(uint64(seed), 24))
		e, value := randomObjective(random, 1+random.IntN(2))
		find, sign := lodestar.Minimise, 1.0
		if random.IntN(2) == 0 {
			find, sign = lodestar.Maximise, -1
		}
		found := fixture.Must(find(t.Context(), net, square, e, lodestar.ExtremeOptions{Gap: gap, Threads: 1}))
		for k := range 17 * 17 {
			x := []float64{float64(k/17)/8 - 1, float64(k%17)/8 - 1}
			if v := value(append(x, net.Eval(x)...)); sign*v <= sign*found.Bound {
				t.Errorf("false proof: expression %d is %v at %v, past the bound %v", seed, v, x, found.Bound)
				break
			}
		}
		reached := value(slices.Concat(found.Inputs, net.Eval(found.Inputs)))
		if math.Abs(reached-found.Value) > 1e-9 || found.Gap() > gap {
			t.Errorf("expression %d: got %+v, but the value at that point is %v", seed, found, reached)
		}
	}
}

func init() {
	mutate("last place of a patch", TestPlantedAroundSamples, 0,
		replace("range p.Layout.Width - p.Side + 1", "range p.Layout.Width - p.Side"))
	mutate("channels of a patch", TestPlantedAroundSamples, 0,
		replace("return pixel*l.Channels + channel", "return channel*l.Height*l.Width + pixel"))
	mutate("clipping of lighting", TestPlantedAroundSamples, 7,
		replace("b.Add(network.Clip{Min: 0, Max: 1}, changed)", "b.Add(network.Clip{Min: 0, Max: 2}, changed)"))
	mutate("epsilon of a feature", TestPlantedAroundSamples, 2,
		replace("reach = *in.Epsilon * scale", "reach = *in.Epsilon * scale * 0.99"))
	mutate("pieces of a maximum", TestPlantedExtremes, 1,
		replace("for _, winner := range args {", "for _, winner := range args[1:] {"))
}
