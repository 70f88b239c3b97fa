package acceptance

import (
	"bytes"
	"context"
	"math"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/internal/testkit/small"
	"github.com/lodestar-verifier/lodestar/network"
)

// onCube returns the problem of a float32 network with one output on a cube.
func onCube(inputs int, lo, hi float64, body func(b *network.Builder, x network.Value) network.Value) small.Problem {
	b := network.NewBuilder(network.Float32)
	y := body(b, b.Input("x", network.Shape{1, inputs}))
	first := network.Select{Kind: "Gather", Shape: network.Shape{1, 1}, Index: []int32{0}}
	return small.Problem{
		Net: fixture.Must(b.Network(b.Add(first, y))),
		Lo:  slices.Repeat([]float64{lo}, inputs), Hi: slices.Repeat([]float64{hi}, inputs),
	}
}

func scalar(b *network.Builder, value float64) network.Value {
	return b.Add(network.Constant{Value: network.NewTensor(network.Float32, nil, []float64{value})})
}

func logOnePlusExp(b *network.Builder, x network.Value) network.Value {
	return b.Add(network.Log, b.Add(network.Add, b.Add(network.Exp, x), scalar(b, 1)))
}

func TestCheapFactsServeEveryMethod(t *testing.T) {
	lessItsCopy := func(f network.Activation) func(*network.Builder, network.Value) network.Value {
		return func(b *network.Builder, x network.Value) network.Value {
			layers := fixture.Fresh("12,relu,12,relu,1", 8).Layers
			run := func() network.Value {
				y := x
				for _, layer := range layers {
					if dense, ok := layer.Op.(network.Dense); ok {
						y = b.Add(f, b.Add(dense, y))
					}
				}
				return y
			}
			return b.Add(network.Sub, run(), run())
		}
	}
	for name, test := range map[string]struct {
		small.Problem
		most float64
	}{
		"intervals": {onCube(1, 0, 60, logOnePlusExp), 60.01},
		"root of abs": {onCube(1, -1, 2, func(b *network.Builder, x network.Value) network.Value {
			return b.Add(network.Sqrt, b.Add(network.Abs, x))
		}), 1.415},
		"wide softmax": {onCube(200, -9, 9, func(b *network.Builder, x network.Value) network.Value {
			return b.Add(network.Softmax{Axis: 1}, x)
		}), 1.001},
		"layer norm": {onCube(16, -1, 1, func(b *network.Builder, x network.Value) network.Value {
			mean := network.Reduce{Mean: true, KeepDims: true, Axes: []int{1}}
			x = b.Add(network.Sub, x, b.Add(mean, x))
			variance := b.Add(mean, b.Add(network.Mul, x, x))
			return b.Add(network.Div, x, b.Add(network.Sqrt, b.Add(network.Add, variance, scalar(b, 1e-5))))
		}), 3.88},
		"twin ReLUs": {onCube(8, -8, 8, lessItsCopy(network.ReLU)), 0.005},
		"twin tanhs": {onCube(8, -8, 8, lessItsCopy(network.Tanh)), 0.005},
	} {
		for _, method := range []lodestar.Method{
			"", lodestar.MethodInputs, lodestar.MethodBaB, lodestar.MethodStar, lodestar.MethodInterval,
			lodestar.MethodZonotope, lodestar.MethodDeepPoly,
		} {
			r := verifyWithin(t, test.Net, test.Reaches(test.most), lodestar.Options{Search: lodestar.Search{Method: method}})
			if r.Verdict != lodestar.Unsat || r.Nodes > 2 {
				t.Errorf("%s by %q: %v after %d nodes", name, method, r.Verdict, r.Nodes)
			}
		}
		if bounds := rangesOf(t, test.Net, test.Reaches(0), lodestar.BoundsOptions{}); !(bounds[0].Upper[0] < test.most) {
			t.Errorf("%s is bounded by %+v", name, bounds[0])
		}
	}
}

func TestSteepFunctionsDoNotStallTheSearch(t *testing.T) {
	p := onCube(1, 0, 60, func(b *network.Builder, x network.Value) network.Value {
		return b.Add(network.Sub, logOnePlusExp(b, x), x) // at most log 2
	})
	for threshold, nodes := range map[float64]int64{40: 3, 0.7: 2000} {
		if r := verifyWithin(t, p.Net, p.Reaches(threshold), lodestar.Options{}); r.Verdict != lodestar.Unsat || r.Nodes > nodes {
			t.Errorf("at %v: %v after %d nodes", threshold, r.Verdict, r.Nodes)
		}
	}
}

func TestAnUndecidedRunTellsHowFarItCame(t *testing.T) {
	net, q := nearLeast(t, 10, "24,relu,24,relu,24,relu,24,relu,24,relu,24,relu,24,relu,24,relu,1", 0.02)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last lodestar.Progress
	r := fixture.Must(lodestar.Verify(ctx, net, q, lodestar.Options{Threads: 1, Progress: func(p lodestar.Progress) {
		if p.Nodes < last.Nodes || p.Proved < last.Proved {
			t.Errorf("the progress fell from %+v to %+v", last, p)
		}
		last = p
		if p.Nodes > 2000 {
			cancel()
		}
	}}))
	if r.Verdict != lodestar.TimedOut || !(r.Proved > 0 && r.Proved < 1) || !(r.Margin < 0) || r.Nearest == nil {
		t.Fatalf("got %+v", r)
	}
	// The margin is the output less a limit, so the two differ by the same at any input.
	limit := net.Eval(r.Nearest.Inputs)[0] - r.Nearest.Margin
	if centre := net.Eval(make([]float64, 10))[0]; !(limit < centre) || math.Abs(slices.Max(r.Nearest.Inputs)) > 4 {
		t.Errorf("the nearest input is %+v, which puts the limit at %v", r.Nearest, limit)
	}
}

// Whichever member of the portfolio decides, its certificate must check and its saved tree must serve again.
func TestThePortfolioKeepsCertificatesAndTrees(t *testing.T) {
	var afresh, followed int64
	for _, test := range []struct {
		number    int
		threshold float64
	}{{17, 0.2222}, {24, 0.0279}, {44, 0.0815}, {77, 0.9536}, {100, 0.1223}, {101, 0.3559}} {
		p := small.Draw(1, test.number)
		q, certificate := p.Reaches(test.threshold), new(bytes.Buffer)
		first := mustVerify(t, p.Net, q, lodestar.Options{Threads: 1, Proof: certificate, SaveTree: true}, lodestar.Unsat)
		if _, err := lodestar.Check(t.Context(), p.Net, q, certificate, lodestar.Options{}); err != nil {
			t.Errorf("network %d: %v", test.number, err)
		}
		again := mustVerify(t, p.Net, q, lodestar.Options{Threads: 1, FromTree: first.Tree}, lodestar.Unsat)
		afresh += first.Nodes
		followed += again.Nodes
	}
	if followed >= afresh {
		t.Errorf("they took %d nodes, and %d from their trees", afresh, followed)
	}
}
