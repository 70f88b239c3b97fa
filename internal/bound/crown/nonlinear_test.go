package crown

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
)

// attention returns one head over 6 tokens of 3 features, then a ReLU layer.
func attention(t *testing.T, s sample.Source) *graph.Graph {
	b := network.NewBuilder(network.Float64)
	x := b.Input("x", network.Shape{6, 3})
	dense := func(x network.Value, shape ...int) network.Value {
		return b.Add(network.Reshape{Shape: shape}, b.Add(network.Dense{Weight: s.Tensor(0.6, 3, 3), Bias: s.Tensor(0.3, 3)}, x))
	}
	scores := b.Add(network.Reduce{Axes: []int{2}, KeepDims: true}, b.Add(network.Mul, dense(x, 6, 1, 3), dense(x, 1, 6, 3)))
	mixed := b.Add(network.Reduce{Axes: []int{1}}, b.Add(network.Mul, b.Add(network.Softmax{Axis: 1}, scores), dense(x, 1, 6, 3)))
	net, err := b.Network(dense(b.Add(network.ReLU, b.Add(network.Add, x, mixed)), 18))
	if err != nil {
		t.Fatal(err)
	}
	g, err := graph.Lower(graph.Source{Network: net})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestAttentionIsEnclosed(t *testing.T) {
	for seed := range 20 {
		s := sample.New(seed)
		g := attention(t, s)
		lo, hi := s.Box(g.Inputs())
		for i := range lo { // wider boxes have bounds too loose to catch a fault
			hi[i] = lo[i] + (hi[i]-lo[i])/16
		}
		r := layered.Compile(g).Over(lo, hi).Region
		if (forward.Zonotope{Threads: 2, Memory: 1 << 30}).Enclose(t.Context(), r) != layered.Open {
			t.Fatal("a box was called empty")
		}
		small := forward.Linearise(r)
		if 2*small.Size() > r.Size() {
			t.Fatalf("linearising leaves %d neurons of %d", small.Size(), r.Size())
		}
		var p Pass[float64]
		p.Load(small)
		p.RelaxAll(small)
		p.Start(Plain, 18)
		mixes := make([]Mix, 18)
		for i := range mixes {
			mixes[i].Reset([]int{i}, nil)
		}
		p.Backward(p.SeedMixes(mixes))
		for i := range mixes { // each bound is nearest the truth at its own minimiser
			x := s.Point(lo, hi)
			checkPoint(t, g, r, x)
			for k := range x {
				if x[k] = lo[k]; p.Values[k*p.Width+i] < 0 {
					x[k] = hi[k]
				}
			}
			checkPoint(t, g, r, x)
			values := g.EvalNodes(x)
			if y := values[len(values)-1][i]; !(p.Bounds[i] <= y && p.Bounds[i] > y-0.5) {
				t.Fatalf("seed %d: output %d is %v, and its lower bound %v", seed, i, y, p.Bounds[i])
			}
		}
	}
}

func TestPiecesBoundForAnyParameter(t *testing.T) {
	s := sample.New(1)
	for _, f := range []relax.Func{relax.Sigmoid{}, relax.Square{}, relax.Exp{}, relax.Wave{}, relax.Gelu{}} {
		for range 2000 {
			lo := 2 * s.NormFloat64()
			piece, a := NewPiece(f, 0, relax.Interval{Lo: lo, Hi: lo + math.Exp(s.NormFloat64())}), s.NormFloat64()
			line, _ := piece.line(a, s.NormFloat64(), 1e-14)
			for _, z := range []float64{piece.Lo, piece.Hi, piece.Lo + s.Float64()*(piece.Hi-piece.Lo)} {
				if y, _ := f.Eval(z); a*(y-line.Slope*z-line.Intercept) < 0 {
					t.Fatalf("%s on [%v, %v]: %+v crosses at %v", f.Name(), piece.Lo, piece.Hi, line, z)
				}
			}
		}
	}
}
