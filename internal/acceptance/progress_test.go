package acceptance

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
	"github.com/lodestar-verifier/lodestar/property"
)

// nearLeast returns a random network, and the query that its output falls an offset below the least
// of many samples of the cube.
func nearLeast(t *testing.T, inputs int, layers string, offset float64) (*network.Network, *property.Query) {
	t.Helper()
	a, err := arch.Parse(layers)
	if err != nil {
		t.Fatal(err)
	}
	net, err := a.Build(network.Shape{1, inputs}, arch.Fresh(1))
	if err != nil {
		t.Fatal(err)
	}
	rng, least, x := rand.New(rand.NewPCG(1, 1)), math.Inf(1), make([]float64, inputs)
	for range 2000 {
		for i := range x {
			x[i] = 8*rng.Float64() - 4
		}
		least = min(least, net.Eval(x)[0])
	}
	text := fmt.Sprintf("(declare-const Y_0 Real) (assert (<= Y_0 %.6f))", least-offset)
	for i := range x {
		text += fmt.Sprintf("(declare-const X_%d Real) (assert (>= X_%[1]d -4)) (assert (<= X_%[1]d 4))", i)
	}
	q, err := vnnlib.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return net, q
}

func TestTraceDescribesTheSearchAndLeavesItAlone(t *testing.T) {
	for offset, want := range map[float64]lodestar.Verdict{0: lodestar.Sat, 0.1: lodestar.Unsat} {
		net, q := nearLeast(t, 3, "32,relu,32,relu,32,relu,1", offset)
		o := lodestar.Options{Threads: 1, Search: lodestar.Search{NoAttack: true, Order: lodestar.OrderBFS}}
		plain, _ := lodestar.Verify(t.Context(), net, q, o)
		o.Trace = true
		got, err := lodestar.Verify(t.Context(), net, q, o)
		if err != nil || got.Verdict != want || got.Nodes != plain.Nodes || plain.Trace != nil || len(got.Trace.Tree) < 2 {
			t.Fatalf("got %v after %d nodes (error %v), want %v after a search of %d", got.Verdict, got.Nodes, err, want, plain.Nodes)
		}
		end, root := got.Trace.Samples[len(got.Trace.Samples)-1], got.Trace.Tree[0]
		proved := want == lodestar.Unsat
		if end.Nodes != got.Nodes || (end.Proved == 1) != proved || (root.Open == 0) != proved || root.OnPath == proved {
			t.Errorf("%v ends at %+v with the root %+v", want, end, root)
		}
		for i, n := range got.Trace.Tree[1:] {
			if parent := got.Trace.Tree[n.Parent]; n.Parent > i || n.Depth != parent.Depth+1 || n.OnPath && !parent.OnPath {
				t.Fatalf("%+v is no child of %+v", n, parent)
			}
		}
	}
}

func TestProgressComesAndTheTraceStaysSmall(t *testing.T) {
	net, q := nearLeast(t, 10, "24,relu,24,relu,24,relu,24,relu,24,relu,24,relu,24,relu,24,relu,1", 0.02)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var seen []lodestar.Progress
	one := lodestar.Search{Method: lodestar.MethodInputs} // tree
	got, err := lodestar.Verify(ctx, net, q, lodestar.Options{Search: one, Threads: 2, Trace: true, Progress: func(p lodestar.Progress) {
		if seen = append(seen, p); p.Nodes > 8000 {
			cancel()
		}
	}})
	if err != nil || got.Verdict != lodestar.TimedOut {
		t.Fatalf("got %v after %d nodes (error %v), want a search that outlasts its context", got.Verdict, got.Nodes, err)
	}
	if last := seen[len(seen)-1]; !slices.IsSortedFunc(seen, func(a, b lodestar.Progress) int { return int(a.Nodes - b.Nodes) }) ||
		!(last.Margin < 0 && last.Margin > -1e3) || last.Proved >= 1 || !last.Searching {
		t.Errorf("the progress is %+v", seen)
	}
	if tree := got.Trace.Tree; len(tree) > 1500 || tree[0].Size <= int64(len(tree)) || tree[0].Open == 0 {
		t.Errorf("%d nodes are kept under the root %+v", len(tree), tree[0])
	}
}
