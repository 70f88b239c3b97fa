package build

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

var errSpent = errors.New("spent")

// testNode returns a node of a new graph, and that graph's input of shape [2,2].
func testNode(ctx context.Context) (*Node, *Tensor) {
	dialect := Dialect{MaxVariable: 64, MaxConstant: 1 << 12, Cost: (*network.Layer).Parameters}
	g := NewGraph(Float32, &Budget{Context: ctx, Left: 1 << 10, Exceeded: errSpent}, dialect)
	return g.Node("Test", "y"), fixture.Must(g.Input("x", g.Type, network.Shape{2, 2}))
}

func TestFoldingAgreesWithTheLayers(t *testing.T) {
	entries := []float64{1, -2, 0.5, 3}
	for name, op := range map[string]func(*Node, *Tensor) *Tensor{
		"attention": func(n *Node, x *Tensor) *Tensor {
			y, _ := n.Attention(x, x, x, Attending{Causal: true})
			return y
		},
		"normalise": func(n *Node, x *Tensor) *Tensor { return n.Normalise(x, 1, true, 1e-5) },
		"einsum":    func(n *Node, x *Tensor) *Tensor { return n.Einsum("ij,kj->ik", x, x) },
		"gather":    func(n *Node, x *Tensor) *Tensor { return n.Gather(x, 1, Scalar(Int64, -1)) },
	} {
		n, x := testNode(t.Context())
		layered, folded := op(n, x), op(n, ConstantOf(Float32, x.Shape, entries...))
		if n.Failed() || !folded.IsConstant || !layered.IsVariable() {
			t.Fatalf("%s: error %v, or a result of the wrong kind", name, n.Err)
		}
		want := fixture.Must(n.Layers.Network(layered.Layer)).Eval(entries)
		near := func(a, b float64) bool { return max(a-b, b-a) < 1e-5 }
		if got := folded.Value.Float64s(); !slices.EqualFunc(got, want, near) {
			t.Errorf("%s folds to %v, but its layers give %v", name, got, want)
		}
	}
}

func TestWhatNeedsAConstantIsRefused(t *testing.T) {
	for name, op := range map[string]func(*Node, *Tensor){
		"sizes": func(n *Node, x *Tensor) { n.Integers(x) },
		"rest":  func(n *Node, x *Tensor) { n.Mod(x, Scalar(x.Type, 2), true) },
	} {
		n, x := testNode(t.Context())
		op(n, x)
		if _, refused := n.Err.(Unsupported); !refused {
			t.Errorf("%s: error %v", name, n.Err)
		}
	}
}

func TestBuildingStopsWithTheBudgetOrTheContext(t *testing.T) {
	n, _ := testNode(t.Context())
	n.Expand(Scalar(Float32, 1), network.Shape{1 << 11})
	if n.Err != errSpent {
		t.Errorf("past the budget: error %v", n.Err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	n, x := testNode(ctx)
	cancel()
	n.Mish(x)
	if n.Err != context.Canceled {
		t.Errorf("after cancelling: error %v", n.Err)
	}
}
