package graph

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

func random(rng *rand.Rand, shape ...int) network.Tensor {
	return fixture.Normal(rng, network.Float64, 1, shape...)
}

// single returns a float64 network of one operator, whose further arguments are constant.
func single(t *testing.T, in network.Shape, op network.Op, constants ...network.Tensor) *network.Network {
	t.Helper()
	b := network.NewBuilder(network.Float64)
	args := []network.Value{b.Input("x", in)}
	for _, c := range constants {
		args = append(args, b.Add(network.Constant{Value: c}))
	}
	net, err := b.Network(b.Add(op, args...))
	if err != nil {
		t.Fatal(err)
	}
	return net
}

// lower also checks the contracts of [Graph] and [linear.Map].
func lower(t *testing.T, sources ...Source) *Graph {
	t.Helper()
	g, err := Lower(sources...)
	if err != nil {
		t.Fatal(err)
	}
	for i, n := range g.Nodes[1:] {
		if slices.Max(n.Reads()) > i || n.Bias != nil && len(n.Bias) != n.Size {
			t.Fatalf("node %d is malformed", i+1)
		}
		for _, term := range n.Terms {
			if term.Matrix != nil {
				checkBlocks(t, term.Matrix)
			} else if g.Nodes[term.From].Size != n.Size {
				t.Fatalf("a diagonal term of node %d changes the size", i+1)
			}
		}
	}
	return g
}

func checkBlocks(t *testing.T, m linear.Map) {
	t.Helper()
	repeats := func(s []int32) bool { return len(slices.Compact(slices.Sorted(slices.Values(s)))) < len(s) }
	var all []int32
	for b := range linear.Blocks(m) {
		all = append(all, b.Rows...)
		if repeats(b.Cols) || len(b.Weights) == 0 {
			t.Fatalf("a block has the columns %v", b.Cols)
		}
	}
	if repeats(all) {
		t.Fatal("a row lies in two blocks")
	}
}

func TestLoweringKeepsTheFunction(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	in, window := network.Shape{2, 4, 5, 6}, network.Window{Kernel: []int{3, 2}, Strides: []int{2, 1}, Pads: []int{1, 0, 2, 1}}
	sparse := network.Tensor{Shape: network.Shape{6, 6}, F64: make([]float64, 36)}
	sparse.F64[3], sparse.F64[4], sparse.F64[33] = 1, -2, 3
	var nets []*network.Network
	for _, op := range []network.Op{
		network.Dense{Weight: random(rng, 6, 11), Bias: random(rng, 11), InputMajor: true},
		network.Dense{Weight: sparse}, network.Dense{Weight: sparse, InputMajor: true},
		network.Conv{Weight: random(rng, 6, 2, 3, 2), Bias: random(rng, 6), Window: window, Groups: 2},
		network.Conv{Weight: random(rng, 4, 3, 3, 2), Window: window, Groups: 2, Transposed: true},
		network.MaxPool{Window: window}, network.AveragePool{Window: window},
		network.Reduce{With: network.Min, Axes: []int{2}}, network.Reduce{With: network.Mul, Axes: []int{2}},
		network.Abs, network.LeakyReLU{Alpha: 0.1}, network.Clip{Min: -0.5, Max: 0.25}, network.Clip{Min: 1, Max: -1},
		network.Clip{Min: -math.MaxFloat32, Max: math.MaxFloat32},
		network.Softmax{Axis: 0}, network.Softmax{Axis: 2}, network.Softmax{Log: true}, network.Softmax{Axis: 2, Log: true},
		network.Dropout{},
	} {
		nets = append(nets, single(t, in, op))
	}
	for op := network.Add; op <= network.PReLU; op++ {
		nets = append(nets, single(t, in, op, random(rng, 5, 1)))
	}
	for _, log := range []bool{false, true} {
		nets = append(nets, single(t, network.Shape{maxPairwiseClasses + 1, 2}, network.Softmax{Log: log}))
	}
	for _, net := range nets {
		x := random(rng, net.Inputs()).F64
		got, want := lower(t, Source{Network: net}).Eval(x), net.Eval(x)
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
			t.Errorf("%v: got %v, want %v", net.Layers[net.Out[0]].Op, got, want)
		}
	}
}

func TestSoftmaxIgnoresACommonOffset(t *testing.T) {
	for _, classes := range []int{2, 4, 256} {
		g := lower(t, Source{Network: single(t, network.Shape{classes}, network.Softmax{})})
		if y := g.Eval(filled(classes, 1e6)); !slices.Equal(y, filled(classes, 1/float64(classes))) {
			t.Errorf("%d classes: got %v", classes, y[0])
		}
	}
}

func TestSeveralNetworksAndHiddenValues(t *testing.T) {
	a, b := single(t, network.Shape{2}, network.ReLU), single(t, network.Shape{1}, network.Neg)
	g := lower(t, Source{Network: a, Values: []network.Value{a.In[0], a.Out[0]}}, Source{Network: b}, Source{Network: a})
	if got, want := g.Eval([]float64{-1, 2, 3, 4, -5}), []float64{-1, 2, 0, 2, -3, 4, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestConvolutionsAreNotWrittenOut(t *testing.T) {
	op := network.Conv{Weight: random(rand.New(rand.NewPCG(3, 4)), 8, 4, 3, 3), Window: network.Window{Pads: []int{1, 1, 1, 1}}}
	m := lower(t, Source{Network: single(t, network.Shape{1, 4, 16, 16}, op)}).Output().Terms[0].Matrix
	if _, native := m.(*linear.Conv); !native || m.Len() != 16*16 {
		t.Errorf("got a %T of %d blocks", m, m.Len())
	}
}

func TestDivisionByZeroIsRefused(t *testing.T) {
	net := single(t, network.Shape{2}, network.Div, network.Tensor{Shape: network.Shape{2}, F64: []float64{1, 0}})
	if _, err := Lower(Source{Network: net}); err == nil || !strings.Contains(err.Error(), "divides by 0") {
		t.Errorf("got %v", err)
	}
}

func precise(x float64) *big.Float { return new(big.Float).SetPrec(2000).SetFloat64(x) }

func checkWithin(t *testing.T, what string, stored, radius float64, truth *big.Float) {
	t.Helper()
	if gap := precise(0).Sub(truth, precise(stored)); gap.Abs(gap).Cmp(precise(radius)) > 0 {
		t.Fatalf("%s: %v ± %v does not hold %.30g", what, stored, radius, truth)
	}
}

func TestRadiiHoldTheTrueConstants(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	scalar := func(x float64) network.Tensor { return network.Tensor{Shape: network.Shape{1}, F64: []float64{x}} }
	draw := func() float64 { // often so short that the arithmetic is exact
		return math.Ldexp([]float64{1, 1, 3, 1 + rng.Float64()}[rng.IntN(4)], rng.IntN(3)*(rng.IntN(60)-30))
	}
	node := func(op network.Op, size int, constants ...network.Tensor) *Node {
		return lower(t, Source{Network: single(t, network.Shape{1, 1, size}, op, constants...)}).Output()
	}
	checkWeight := func(what string, n *Node, w float64, truth *big.Float) {
		checkWithin(t, what, w, n.Radius*math.Abs(w), truth)
	}
	for i := range 2000 {
		c, size := draw(), i%50+1
		n := node(network.Div, 1, scalar(c))
		checkWeight("Div", n, n.Terms[0].Scale[0], precise(0).Quo(precise(1), precise(c)))
		n = node(network.LeakyReLU{Alpha: c}, 1)
		checkWeight("LeakyReLU", n, n.Terms[1].Scale[0], precise(0).Sub(precise(1), precise(c)))
		n = node(network.Reduce{Mean: true, Axes: []int{2}}, size)
		checkWeight("ReduceMean", n, linear.WriteOut(n.Terms[0].Matrix).At(0).Weights[0], precise(0).Quo(precise(1), precise(float64(size))))
		if powerOfTwo := size&(size-1) == 0; (n.Radius == 0) != powerOfTwo {
			t.Fatalf("a mean of %d has radius %v", size, n.Radius)
		}

		gamma, beta, mean, variance, epsilon := draw(), draw(), draw(), draw(), draw()
		n = node(network.BatchNorm{Scale: scalar(gamma), Bias: scalar(beta), Mean: scalar(mean), Variance: scalar(variance), Epsilon: epsilon}, 1)
		scale := precise(0).Quo(precise(gamma), precise(0).Sqrt(precise(0).Add(precise(variance), precise(epsilon))))
		checkWeight("BatchNorm's scale", n, n.Terms[0].Scale[0], scale)
		checkWithin(t, "BatchNorm's bias", n.Bias[0], append(n.BiasRadius, 0)[0], precise(0).Sub(precise(beta), precise(0).Mul(precise(mean), scale)))
	}
	n := node(network.BatchNorm{Scale: scalar(3), Bias: scalar(1), Mean: scalar(5), Variance: scalar(3), Epsilon: 1}, 1)
	if n.Radius != 0 || n.BiasRadius != nil {
		t.Errorf("exact constants have the radii %v and %v", n.Radius, n.BiasRadius)
	}
}
