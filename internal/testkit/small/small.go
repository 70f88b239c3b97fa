// Package small draws the problems that a user tries first: 2 to 50 inputs and up to 64 neurons, with one output
// to keep below a threshold. Its tests are the benchmark of the default method on them.
package small

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// The limits of a problem. Each comparison of a max-pool counts as a neuron.
const (
	leastInputs, mostInputs   = 2, 50
	leastNeurons, mostNeurons = 4, 64
	mostLayers                = 4
)

// A Problem is a float32 network with one output, and a box.
type Problem struct {
	Family string
	Net    *network.Network
	Lo, Hi []float64
}

var families = []struct {
	name string
	draw func(*drawing) network.Value
}{
	{"dense", (*drawing).dense}, {"sparse", (*drawing).sparse}, {"conv", (*drawing).conv},
	{"pooled", (*drawing).pooled}, {"smooth", (*drawing).smooth}, {"well", (*drawing).well}, {"twins", (*drawing).twins},
}

// Draw returns problem i of a seed. The families take turns.
func Draw(seed uint64, i int) Problem {
	family := families[i%len(families)]
	d := &drawing{Rand: rand.New(rand.NewPCG(seed, uint64(i))), Builder: network.NewBuilder(network.Float32), density: 1}
	d.radius = math.Ldexp(1, -d.IntN(3))
	net := fixture.Must(d.Network(family.draw(d)))
	return Problem{
		Family: family.name, Net: net,
		Lo: slices.Repeat([]float64{-d.radius}, net.Inputs()), Hi: slices.Repeat([]float64{d.radius}, net.Inputs()),
	}
}

// Reaches returns the query whether the output can reach a threshold.
func (p Problem) Reaches(threshold float64) *property.Query {
	var b property.Builder
	reached := b.Bound(property.Y(0), property.AtLeast, property.Float(threshold))
	return fixture.Must(b.Build(property.Flat(len(p.Lo), 1), b.Box(p.Lo, p.Hi), reached))
}

// A drawing is a network in the making. Its weights are uniform within 1/√inputs, as PyTorch starts them.
type drawing struct {
	*rand.Rand
	*network.Builder
	radius  float64 // of the box
	density float64 // the share of the weights that are not zero
}

func (d *drawing) between(least, most int) int { return least + d.IntN(most-least+1) }

// vector adds the input, with a size that is uniform in its logarithm.
func (d *drawing) vector() network.Value {
	size := leastInputs * math.Pow(mostInputs/leastInputs, d.Float64())
	return d.Input("x", network.Shape{1, int(math.Round(size))})
}

func (d *drawing) weights(fanIn int, shape ...int) network.Tensor {
	data := make([]float64, network.Shape(shape).Size())
	for i := range data {
		if d.Float64() < d.density {
			data[i] = (2*d.Float64() - 1) / math.Sqrt(d.density*float64(fanIn))
		}
	}
	return network.NewTensor(network.Float32, shape, data)
}

// stack draws the dense layers of a network with up to so many neurons and one output.
func (d *drawing) stack(inputs, neurons int) (layers []network.Dense) {
	depth := d.between(1, min(mostLayers, neurons/2))
	for _, width := range append(slices.Repeat([]int{neurons / depth}, depth), 1) {
		layers = append(layers, network.Dense{Weight: d.weights(inputs, width, inputs), Bias: d.weights(inputs, width)})
		inputs = width
	}
	return layers
}

// apply adds layers, with f between them.
func (d *drawing) apply(layers []network.Dense, f network.Activation, x network.Value) network.Value {
	for _, layer := range layers[:len(layers)-1] {
		x = d.Add(f, d.Add(layer, x))
	}
	return d.Add(layers[len(layers)-1], x)
}

func (d *drawing) perceptron(f network.Activation, x network.Value, most int) network.Value {
	return d.apply(d.stack(d.Shape(x).Size(), d.between(leastNeurons, most)), f, x)
}

func (d *drawing) dense() network.Value { return d.perceptron(network.ReLU, d.vector(), mostNeurons) }

func (d *drawing) sparse() network.Value {
	d.density = 0.3
	return d.dense()
}

func (d *drawing) smooth() network.Value {
	functions := []network.Activation{network.Sigmoid, network.Tanh, network.Softplus, network.Gelu}
	return d.perceptron(functions[d.IntN(len(functions))], d.vector(), mostNeurons)
}

// image adds a square input, and a convolution with ReLUs that yields squares of the given side.
func (d *drawing) image(side, channels int) network.Value {
	kernel := d.between(2, 3)
	x := d.Input("x", network.Shape{1, 1, side + kernel - 1, side + kernel - 1})
	area := kernel * kernel
	conv := network.Conv{Weight: d.weights(area, channels, 1, kernel, kernel), Bias: d.weights(area, channels)}
	return d.Add(network.ReLU, d.Add(conv, x))
}

// head flattens x, and ends with a dense network of at most so many neurons, or none.
func (d *drawing) head(x network.Value, most int) network.Value {
	size := d.Shape(x).Size()
	x = d.Add(network.Reshape{Shape: network.Shape{1, size}}, x)
	if most < leastNeurons || d.IntN(3) == 0 {
		return d.Add(network.Dense{Weight: d.weights(size, 1, size), Bias: d.weights(size, 1)}, x)
	}
	return d.perceptron(network.ReLU, x, most)
}

func (d *drawing) conv() network.Value {
	side := d.between(2, 5)
	x := d.image(side, d.between(1, min(4, mostNeurons/(side*side))))
	return d.head(x, mostNeurons-d.Shape(x).Size())
}

func (d *drawing) pooled() network.Value {
	side := 2 * d.between(1, 2)
	x := d.image(side, d.between(1, 8/side))
	neurons := d.Shape(x).Size()
	window := network.Window{Kernel: []int{2, 2}, Strides: []int{2, 2}}
	if d.IntN(4) == 0 {
		return d.head(d.Add(network.AveragePool{Window: window}, x), mostNeurons-neurons)
	}
	return d.head(d.Add(network.MaxPool{Window: window}, x), mostNeurons-neurons-neurons*3/4)
}

// well adds to a dense network a spike in a few of its inputs, which is a well in the margin. It is between a tenth
// and a thousandth of the box wide, and no gradient outside leads to it.
func (d *drawing) well() network.Value {
	const mostSides = 4
	x := d.vector()
	inputs := d.Shape(x).Size()
	sides := d.between(1, min(mostSides, inputs))
	width := d.radius * math.Pow(10, -1-2*d.Float64())
	var offsets [][]float64
	for _, i := range d.Perm(inputs)[:sides] {
		row := make([]float64, inputs+1)
		row[i], row[inputs] = 1, 0.9*d.radius*(2*d.Float64()-1)
		offsets = append(offsets, row)
	}
	distances := d.Add(network.Abs, d.Add(fixture.Dense(network.Float32, offsets), x))
	height := fixture.Dense(network.Float32, [][]float64{append(slices.Repeat([]float64{-1 / width}, sides), 1)})
	spike := d.Add(network.ReLU, d.Add(height, distances))
	return d.Add(network.Add, spike, d.perceptron(network.ReLU, x, mostNeurons-mostSides-1))
}

// twins takes a network from its own copy, and adds a smaller one.
func (d *drawing) twins() network.Value {
	const mostCopied = 24
	x := d.vector()
	copied := d.stack(d.Shape(x).Size(), d.between(leastNeurons, mostCopied))
	nothing := d.Add(network.Sub, d.apply(copied, network.ReLU, x), d.apply(copied, network.ReLU, x))
	return d.Add(network.Add, nothing, d.perceptron(network.ReLU, x, mostNeurons-2*mostCopied))
}
