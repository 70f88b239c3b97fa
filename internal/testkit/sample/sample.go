// Package sample draws small networks, boxes and points for the solver's tests.
package sample

import (
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Source draws from one seed.
type Source struct{ *rand.Rand }

// New returns the source of a seed.
func New(seed int) Source { return Source{rand.New(rand.NewPCG(uint64(seed), 0))} }

// Tensor returns normal entries, a tenth of them zero.
func (s Source) Tensor(scale float64, shape ...int) network.Tensor {
	data := make([]float64, network.Shape(shape).Size())
	for i := range data {
		if s.IntN(10) > 0 {
			data[i] = scale * s.NormFloat64()
		}
	}
	return network.Tensor{Shape: shape, F64: data}
}

// Graph returns a network with three outputs, of convolutions or dense layers, with residual sums,
// scalings and, unless it is to be piecewise linear, smooth functions and products.
func (s Source) Graph(piecewiseLinear bool) *graph.Graph {
	b := network.NewBuilder(network.Float64)
	width := 2 + s.IntN(7)
	shape := network.Shape{1, width}
	layer := func() network.Op {
		return network.Dense{Weight: s.Tensor(0.7, width, width), Bias: s.Tensor(0.3, width)}
	}
	if s.IntN(2) == 0 {
		shape = network.Shape{1, 2, width, width}
		layer = func() network.Op {
			return network.Conv{Weight: s.Tensor(0.4, 2, 2, 2, 2), Bias: s.Tensor(0.3, 2),
				Window: network.Window{Pads: []int{1, 0, 0, 1}}}
		}
	}
	x := b.Input("x", shape)
	for range 1 + s.IntN(4) {
		z := b.Add(layer(), x)
		switch s.IntN(6) {
		case 0:
			z = b.Add(network.Add, z, x)
		case 1:
			z = b.Add(network.Div, z,
				b.Add(network.Constant{Value: network.Tensor{Shape: network.Shape{1}, F64: []float64{-3}}}))
		case 2:
			if !piecewiseLinear {
				z = b.Add(network.Mul, z, x)
			}
		}
		x = b.Add(network.ReLU, z)
		if !piecewiseLinear && s.IntN(2) == 0 {
			smooth := []network.Op{network.Tanh, network.Sin, network.Cos, network.Erf, network.Gelu,
				network.Softplus, network.HardSwish, network.Elu{Alpha: 2}}
			x = b.Add(smooth[s.IntN(len(smooth))], z)
		}
	}
	x = b.Add(network.Reshape{Shape: network.Shape{1, shape.Size()}}, x)
	net, err := b.Network(b.Add(network.Dense{Weight: s.Tensor(0.5, 3, shape.Size()), Bias: s.Tensor(1, 3)}, x))
	if err != nil {
		panic(err)
	}
	g, err := graph.Lower(graph.Source{Network: net})
	if err != nil {
		panic(err)
	}
	return g
}

// Box returns a box of a random size, with some inputs pinned.
func (s Source) Box(n int) (lo, hi []float64) {
	radius := []float64{0.01, 0.2, 0.5, 1}[s.IntN(4)]
	for range n {
		c, r := s.NormFloat64()/2, radius*float64(min(s.IntN(6), 1))
		lo, hi = append(lo, c-r), append(hi, c+r)
	}
	return lo, hi
}

// Point returns a point of a box: half of the time a corner.
func (s Source) Point(lo, hi []float64) []float64 {
	x, corner := slices.Clone(lo), s.IntN(2) == 0
	for i := range x {
		if !corner {
			x[i] = min(lo[i]+s.Float64()*(hi[i]-lo[i]), hi[i])
		} else if s.IntN(2) == 0 {
			x[i] = hi[i]
		}
	}
	return x
}
