package acceptance

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar"
)

// published is the algorithm of Zhang et al. (ECOOP 2025), one node at a time.
func published(order lodestar.Order) lodestar.Options {
	return lodestar.Options{Threads: 1, Search: lodestar.Search{Method: lodestar.MethodBaB, Bound: lodestar.BoundLP, Branch: lodestar.BranchFixed, NoAttack: true, Order: order}}
}

// The authors' log for test image 61 has the root bound −0.993, then −0.938 for the off child of the
// first split, whose on child closes, and a counterexample at the fifth node.
func TestOlivaMNIST(t *testing.T) {
	net, q := sharedInstance(t, "oliva_mnist", "mnist-net_256x2", "l2/prop_61_0.0392156862745098")
	o := published(lodestar.OrderBFS)
	got, err := lodestar.Verify(t.Context(), net, q, o)
	if err != nil || got.Verdict != lodestar.Sat || got.Nodes != 5 || math.Abs(got.Margin+0.938) > 0.0005 {
		t.Errorf("got %v after %d nodes with the bound %v (error %v), want sat after 5 with -0.938", got.Verdict, got.Nodes, got.Margin, err)
	}
	o.Memory = 1 // too little to split the root
	if got, _ := lodestar.Verify(t.Context(), net, q, o); got.Nodes != 1 || math.Abs(got.Margin+0.993) > 0.0005 {
		t.Errorf("the bound is %v after %d nodes, want -0.993 at the root", got.Margin, got.Nodes)
	}
}

func TestOrdersBoundTheSameNodesWhenUnsat(t *testing.T) {
	net, q := sharedInstance(t, "oliva_mnist", "mnist-net_256x2", "l2/prop_27_0.027450980392156862")
	var want int64
	for _, order := range []lodestar.Order{lodestar.OrderBFS, lodestar.OrderGreedy, lodestar.OrderAnneal, lodestar.OrderMCTS} {
		got, err := lodestar.Verify(t.Context(), net, q, published(order))
		if want == 0 {
			want = got.Nodes
		}
		if err != nil || got.Verdict != lodestar.Unsat || got.Nodes != want || want < 20 {
			t.Errorf("%s: %v after %d nodes (error %v), want unsat after a real search of %d", order, got.Verdict, got.Nodes, err, want)
		}
	}
}
