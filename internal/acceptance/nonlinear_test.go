package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/torch"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// built returns the network that body makes of a vector of inputs.
func built(t *testing.T, inputs int, body func(b *network.Builder, x network.Value) network.Value) *network.Network {
	b := network.NewBuilder(network.Float64)
	net, err := b.Network(body(b, b.Input("x", network.Shape{inputs})))
	if err != nil {
		t.Fatal(err)
	}
	return net
}

// verifyWithin has a limit that only a fault reaches.
func verifyWithin(t *testing.T, net *network.Network, q *property.Query, o lodestar.Options) lodestar.Result {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	o.Threads = 1
	result, err := lodestar.Verify(ctx, net, q, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// atMost asks whether the first output can be at most a limit on a box.
func atMost(t *testing.T, net *network.Network, lo, hi []float64, limit float64) *property.Query {
	var b property.Builder
	q, err := b.Build(property.Flat(net.Inputs(), net.Outputs()), b.Box(lo, hi), b.Bound(property.Y(0), property.AtMost, property.Float(limit)))
	if err != nil {
		t.Fatal(err)
	}
	return q
}

type layerFunc func(b *network.Builder, x network.Value) network.Value

// nonlinearLayers returns every smooth operator, as a map of 4 entries that is defined everywhere.
func nonlinearLayers() (layers []layerFunc) {
	apply := func(ops ...network.Op) {
		layers = append(layers, func(b *network.Builder, x network.Value) network.Value {
			for _, op := range ops {
				x = b.Add(op, x)
			}
			return x
		})
	}
	for _, op := range []network.Op{
		network.Sigmoid, network.Tanh, network.Sin, network.Cos, network.Erf, network.Gelu, network.GeluTanh, network.Softplus,
		network.HardSwish, network.Elu{Alpha: 1.7}, network.HardSigmoid{Alpha: 0.4, Beta: 0.5}, network.Power{Exponent: 3}, network.Softmax{},
	} {
		apply(op)
	}
	for _, op := range []network.Op{network.Log, network.Sqrt, network.Reciprocal, network.Power{Exponent: -1.5}} {
		apply(network.Softplus, op)
	}
	reshape := func(b *network.Builder, x network.Value, shape ...int) network.Value {
		return b.Add(network.Reshape{Shape: shape}, x)
	}
	return append(layers,
		func(b *network.Builder, x network.Value) network.Value {
			return b.Add(network.Mul, x, b.Add(network.Sigmoid, x))
		},
		func(b *network.Builder, x network.Value) network.Value {
			return b.Add(network.Div, b.Add(network.ReLU, x), b.Add(network.Exp, x))
		},
		func(b *network.Builder, x network.Value) network.Value { // a matrix times itself
			products := b.Add(network.Mul, reshape(b, x, 2, 2, 1), reshape(b, x, 1, 2, 2))
			return reshape(b, b.Add(network.Reduce{Axes: []int{1}}, products), 4)
		})
}

// TestNonlinearVerdictsBracketTheMinimum asks for just more and just less than the least output on a
// fine grid. With the attack off, a bound that is unsound gives a false proof of the first.
func TestNonlinearVerdictsBracketTheMinimum(t *testing.T) {
	layers := nonlinearLayers()
	for seed := range 2 * len(layers) {
		s := sample.New(seed)
		dense := func(b *network.Builder, x network.Value, outputs int) network.Value {
			return b.Add(network.Dense{Weight: s.Tensor(0.7, outputs, b.Shape(x).Size()), Bias: s.Tensor(0.5, outputs)}, x)
		}
		net := built(t, 2, func(b *network.Builder, x network.Value) network.Value {
			x = layers[seed%len(layers)](b, dense(b, x, 4))
			return dense(b, layers[(7*seed/2+3)%len(layers)](b, dense(b, x, 4)), 1)
		})
		least, most := math.Inf(1), math.Inf(-1)
		for i := range 41 * 41 {
			y := net.Eval([]float64{float64(i/41)/40 - 0.5, float64(i%41)/40 - 0.5})[0]
			least, most = min(least, y), max(most, y)
		}
		lo, hi, span := []float64{-0.5, -0.5}, []float64{0.5, 0.5}, most-least+1e-3
		for _, o := range []lodestar.Options{{Search: lodestar.Search{NoAttack: true}}, {Search: lodestar.Search{NoAttack: true, Method: lodestar.MethodBaB}}} {
			ctx, cancel := context.WithCancel(t.Context())
			if o.Method != "" { // splitting neurons alone need not end
				ctx, cancel = context.WithTimeout(ctx, 30*time.Millisecond)
			}
			o.Threads = 1
			got, err := lodestar.Verify(ctx, net, atMost(t, net, lo, hi, least+1e-4*span), o)
			if cancel(); err != nil || got.Verdict == lodestar.Unsat || o.Method == "" && got.Verdict != lodestar.Sat {
				t.Errorf("seed %d, method %q: %v above the minimum, with error %v", seed, o.Method, got.Verdict, err)
			}
		}
		if got := verifyWithin(t, net, atMost(t, net, lo, hi, least-0.02*span), lodestar.Options{}); got.Verdict != lodestar.Unsat {
			t.Errorf("seed %d: %v below the minimum: %s", seed, got.Verdict, got.Reason)
		}
	}
}

// TestSmoothNeuronsAreSplit proves that Σ x_i·sin(3·x_i) over 24 inputs, which is at least 0, is above
// a limit that the root's bound misses by far. Only a few of the inputs move much.
func TestSmoothNeuronsAreSplit(t *testing.T) {
	net := built(t, 24, func(b *network.Builder, x network.Value) network.Value {
		wave := b.Add(network.Sin, b.Add(network.Add, x, b.Add(network.Add, x, x)))
		return b.Add(network.Reduce{Axes: []int{0}, KeepDims: true}, b.Add(network.Mul, x, wave))
	})
	lo, hi := slices.Repeat([]float64{-0.01}, 24), slices.Repeat([]float64{0.01}, 24)
	lo[0], hi[0], lo[1], hi[1] = -1, 1, -0.9, 1
	if got := verifyWithin(t, net, atMost(t, net, lo, hi, -0.1), lodestar.Options{Search: lodestar.Search{Method: lodestar.MethodBaB}}); got.Verdict != lodestar.Unsat || got.Nodes < 3 {
		t.Errorf("%v after %d nodes", got.Verdict, got.Nodes)
	}
}

func TestUndefinedRegionsAreNeverProved(t *testing.T) {
	for _, c := range []struct {
		op     network.Op
		lo, hi float64
		proved bool
	}{
		{network.Reciprocal, -1, 1, false}, {network.Reciprocal, 0, 1, false}, {network.Reciprocal, 1e-3, 1, true},
		{network.Log, -1, 1, false}, {network.Log, 0, 1, false}, {network.Log, 1e-3, 1, true},
		{network.Sqrt, -1e-9, 1, false}, {network.Sqrt, 0, 1, true},
		{network.Power{Exponent: -2}, -1, 2, false}, {network.Power{Exponent: 1.5}, -2, -1, false},
	} {
		// What follows the operator is bounded, and then a dead ReLU hides it.
		net := built(t, 1, func(b *network.Builder, x network.Value) network.Value {
			y := b.Add(c.op, x)
			b.Name(y, "culprit", "culprit")
			shift := b.Add(network.Constant{Value: network.NewTensor(network.Float64, network.Shape{1}, []float64{2})})
			return b.Add(network.ReLU, b.Add(network.Sub, b.Add(network.Sigmoid, y), shift))
		})
		got := verifyWithin(t, net, atMost(t, net, []float64{c.lo}, []float64{c.hi}, -1), lodestar.Options{})
		if c.proved && got.Verdict != lodestar.Unsat || !c.proved && (got.Verdict != lodestar.Unknown || !strings.Contains(got.Reason, `node "culprit" may be undefined`)) {
			t.Errorf("%v on [%v, %v]: %v: %s", c.op, c.lo, c.hi, got.Verdict, got.Reason)
		}
	}
}

// TestLooseBoundsAreNotUndefined divides by x² − x·tanh(x) + 1/20, which the root's bounds let reach zero.
func TestLooseBoundsAreNotUndefined(t *testing.T) {
	net := built(t, 1, func(b *network.Builder, x network.Value) network.Value {
		gap := b.Add(network.Sub, b.Add(network.Mul, x, x), b.Add(network.Mul, x, b.Add(network.Tanh, x)))
		return b.Add(network.Reciprocal, b.Add(network.Add, gap, b.Add(network.Constant{Value: network.NewTensor(network.Float64, network.Shape{1}, []float64{0.05})})))
	})
	if got := verifyWithin(t, net, atMost(t, net, []float64{-2}, []float64{2}, 0), lodestar.Options{}); got.Verdict != lodestar.Unsat {
		t.Errorf("%v: %s", got.Verdict, got.Reason)
	}
}

func TestPolynomialProperties(t *testing.T) {
	net := built(t, 2, func(b *network.Builder, x network.Value) network.Value { return b.Add(network.ReLU, x) })
	for condition, want := range map[string]lodestar.Verdict{
		"(>= (* X[0] Y[1]) 3.9)":                                              lodestar.Sat,
		"(>= (* X[0] Y[1]) 4.01)":                                             lodestar.Unsat,
		"(<= (* (- X[0] Y[1]) (- X[0] Y[1])) -0.001)":                         lodestar.Unsat,
		"(<= (* X[0] X[0] Y[1] 0.1) -0.001)":                                  lodestar.Unsat,
		"(<= (* (+ X[0] 1) (- X[0] 1) (+ X[1] 3)) -4.9)":                      lodestar.Sat,
		"(and (<= (+ (* X[0] X[0]) (* X[1] X[1])) 1) (> (+ Y[0] Y[1]) 1.4))":  lodestar.Sat,
		"(and (<= (+ (* X[0] X[0]) (* X[1] X[1])) 1) (> (+ Y[0] Y[1]) 1.42))": lodestar.Unsat,
		"(and (== X[0] X[1]) (< (* (+ X[0] X[1]) Y[0]) -0.01))":               lodestar.Unsat,
	} {
		q, err := vnnlib.Read(strings.NewReader(`(vnnlib-version <2.0>) (declare-network f (declare-input X real [2]) (declare-output Y real [2]))
			(assert (and (<= -2 X[0] 2) (<= -2 X[1] 2))) (assert ` + condition + ")"))
		if err != nil {
			t.Fatal(err)
		}
		got := verifyWithin(t, net, q, lodestar.Options{})
		if got.Verdict != want || want == lodestar.Sat && !q.Holds(q.Root(), got.Counterexample.Values) {
			t.Errorf("%s: %v, want %v. %s", condition, got.Verdict, want, got.Reason)
		}
	}
}

// TestManyBoxes hides one box that is just unsafe among many that are just safe.
func TestManyBoxes(t *testing.T) {
	const boxes, width = 600, 1e-4
	for seed, layer := range nonlinearLayers() {
		s := sample.New(seed)
		net := built(t, 2, func(b *network.Builder, x network.Value) network.Value {
			x = b.Add(network.ReLU, layer(b, b.Add(network.Dense{Weight: s.Tensor(1, 4, 2)}, x)))
			return b.Add(network.Dense{Weight: s.Tensor(1, 1, 4)}, x)
		})
		var b property.Builder
		var cases []property.Formula
		for i := range boxes + 1 {
			lo := s.Point([]float64{-1, -1}, []float64{1, 1})
			hi := []float64{lo[0] + width, lo[1] + float64(i%2)*width}
			limit := min(net.Eval(lo)[0], net.Eval(hi)[0]) + 1e-9
			if i < boxes {
				limit -= 0.05 * (1 + math.Abs(limit))
			}
			cases = append(cases, b.And(b.Box(lo, hi), b.Bound(property.Y(0), property.AtMost, property.Float(limit))))
		}
		for count, want := range map[int]lodestar.Verdict{boxes: lodestar.Unsat, boxes + 1: lodestar.Sat} {
			q, err := b.Build(property.Flat(2, 1), b.Or(cases[:count]...))
			if err != nil {
				t.Fatal(err)
			}
			if got := verifyWithin(t, net, q, lodestar.Options{}); got.Verdict != want {
				t.Errorf("layer %d, %d boxes: %v. %s", seed, count, got.Verdict, got.Reason)
			}
		}
	}
}

// TestTransformerEncoderLayer reads one block as PyTorch exports it, and asks whether the largest
// output stays ahead of the least by half of its lead.
func TestTransformerEncoderLayer(t *testing.T) {
	const stem = "../../testdata/transformer/encoder"
	var recorded struct{ Input, Output []float64 }
	data, err := os.ReadFile(stem + ".json")
	if err != nil || json.Unmarshal(data, &recorded) != nil {
		t.Fatal("cannot read the recording:", err)
	}
	fromONNX, err := onnx.ReadFile(stem + ".onnx")
	if err != nil {
		t.Fatal(err)
	}
	if data, err = os.ReadFile(stem + ".pt2"); err != nil {
		t.Fatal(err)
	}
	fromTorch, err := torch.Decode(data, torch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	x, y := recorded.Input, recorded.Output
	top, bottom := slices.Index(y, slices.Max(y)), slices.Index(y, slices.Min(y))
	for name, net := range map[string]*network.Network{"onnx": fromONNX, "pt2": fromTorch} {
		if got := net.Eval(x); !slices.EqualFunc(got, y, func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }) {
			t.Errorf("%s gives %v, want %v", name, got, y)
		}
		for epsilon, want := range map[float64]lodestar.Verdict{0.02: lodestar.Unsat, 1: lodestar.Sat} {
			t.Run(fmt.Sprint(name, "/", epsilon), func(t *testing.T) {
				lo, hi := slices.Clone(x), slices.Clone(x)
				for i := range x {
					lo[i], hi[i] = x[i]-epsilon, x[i]+epsilon
				}
				var b property.Builder
				lead := property.Y(top).Expr().Minus(property.Y(bottom).Expr())
				q, err := b.Build(property.Flat(len(x), len(y)), b.Box(lo, hi), b.Compare(lead, property.AtMost, property.Float((y[top]-y[bottom])/2).Expr()))
				if err != nil {
					t.Fatal(err)
				}
				if got := verifyWithin(t, net, q, lodestar.Options{}); got.Verdict != want {
					t.Errorf("%v, want %v. %s", got.Verdict, want, got.Reason)
				}
			})
		}
	}
}
