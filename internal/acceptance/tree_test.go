package acceptance

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

func encodeTree(tb testing.TB, tree *lodestar.Tree) []byte {
	data, err := tree.MarshalBinary()
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func decodeTree(tb testing.TB, data []byte) *lodestar.Tree {
	tree := new(lodestar.Tree)
	if err := tree.UnmarshalBinary(data); err != nil {
		tb.Fatal(err)
	}
	return tree
}

// leavesOf counts those of the boxes that needed a search.
func leavesOf(tb testing.TB, tree *lodestar.Tree) (count int) {
	var decoded splits.Tree
	if err := decoded.UnmarshalBinary(encodeTree(tb, tree)); err != nil {
		tb.Fatal(err)
	}
	for _, b := range decoded.Boxes {
		open, closed := b.Root.Count()
		count += open + closed
	}
	return count
}

// everyBrancher finds counterexamples only by searching, so a lost leaf shows as a false unsat.
var everyBrancher = []lodestar.Options{
	{Threads: 1, Search: lodestar.Search{NoAttack: true, Method: lodestar.MethodInputs}},
	{Threads: 1, Search: lodestar.Search{NoAttack: true, Bound: lodestar.BoundLP}},
	{Threads: 2, Search: lodestar.Search{NoAttack: true, Bound: lodestar.BoundLP, Branch: lodestar.BranchFixed}},
	{Threads: 2, Search: lodestar.Search{NoAttack: true, Bound: lodestar.BoundDual}},
	{Threads: 1, Search: lodestar.Search{NoAttack: true, Bound: lodestar.BoundDual, Branch: lodestar.BranchFixed, Order: lodestar.OrderGreedy}},
}

// nearTies calls f with random networks, and queries that miss and that reach their exact minima by a hair.
func nearTies(t *testing.T, f func(s sample.Source, net *network.Network, unsat, sat *property.Query)) {
	for seed := range 40 {
		s := sample.New(seed)
		net, layers := randomChain(t, s)
		least := exactMinimum(layers)
		f(s, net, levelQuery(t, least-1e-4, 1+seed%2), levelQuery(t, least+1e-4, 1+seed%2))
	}
}

func mustVerify(t *testing.T, net *network.Network, q *property.Query, o lodestar.Options, want lodestar.Verdict) lodestar.Result {
	t.Helper()
	got, err := lodestar.Verify(t.Context(), net, q, o)
	if err != nil || got.Verdict != want {
		t.Fatalf("with %+v: %v %s (error %v), want %v", o, got.Verdict, got.Reason, err, want)
	}
	return got
}

func TestProofsAreNotBelieved(t *testing.T) {
	leaves := 0
	nearTies(t, func(_ sample.Source, net *network.Network, unsat, sat *property.Query) {
		for _, saver := range everyBrancher {
			saver.SaveTree = true
			tree := decodeTree(t, encodeTree(t, mustVerify(t, net, unsat, saver, lodestar.Unsat).Tree))
			leaves += leavesOf(t, tree)
			for _, o := range everyBrancher {
				o.FromTree = tree
				mustVerify(t, net, sat, o, lodestar.Sat)
				mustVerify(t, net, unsat, o, lodestar.Unsat)
			}
		}
	})
	if leaves < 300 {
		t.Errorf("the trees had only %d leaves, which tests little", leaves)
	}
}

// wildTree returns splits that are repeated, out of range and of mixed kinds, above leaves marked closed.
func wildTree(s sample.Source, depth int) *splits.Node {
	if depth == 0 {
		return &splits.Node{Split: splits.Split{Kind: splits.Closed}}
	}
	split := splits.Split{Kind: splits.Input + splits.Kind(s.IntN(3)), Layer: int32(s.IntN(3)), Index: int32(s.IntN(4)), At: float64(s.IntN(7)-3) / 2}
	return &splits.Node{Split: split, Low: wildTree(s, depth-1), High: wildTree(s, s.IntN(depth))}
}

func TestWildTreesChangeNoVerdict(t *testing.T) {
	nearTies(t, func(s sample.Source, net *network.Network, unsat, sat *property.Query) {
		box := &splits.Box{Stage: s.IntN(4), Root: wildTree(s, 8), Lead: []float64{9, 0}, LeadCase: s.IntN(4)}
		for _, layer := range net.Layers {
			if layer.Op == network.Op(network.ReLU) {
				box.Widths = append(box.Widths, layer.Shape[1])
			}
		}
		data, _ := (&splits.Tree{Boxes: map[int]*splits.Box{0: box, 7: box}}).MarshalBinary()
		for i, o := range everyBrancher {
			o.FromTree = decodeTree(t, data)
			mustVerify(t, net, sat, o, lodestar.Sat)
			mustVerify(t, net, unsat, o, lodestar.Unsat)
			var certificate bytes.Buffer
			o.Proof, o.SaveTree = &certificate, true
			mustVerify(t, net, unsat, o, lodestar.Unsat)
			if _, err := lodestar.Check(t.Context(), net, unsat, &certificate, lodestar.Options{}); err != nil {
				t.Errorf("brancher %d at stage %d: %v", i, box.Stage, err)
			}
		}
	})
}

func TestTreesSaveNodes(t *testing.T) {
	for i, o := range []lodestar.Options{everyBrancher[0], everyBrancher[2], everyBrancher[4]} {
		var afresh, again int64
		o.SaveTree, o.Threads = true, 1
		nearTies(t, func(_ sample.Source, net *network.Network, unsat, sat *property.Query) {
			for want, q := range map[lodestar.Verdict]*property.Query{lodestar.Unsat: unsat, lodestar.Sat: sat} {
				o.FromTree = nil
				first := mustVerify(t, net, q, o, want)
				o.FromTree = first.Tree
				afresh, again = afresh+first.Nodes, again+mustVerify(t, perturbed(net, 1e-6, 1), q, o, want).Nodes
			}
		})
		if again >= afresh {
			t.Errorf("brancher %d: %d nodes from trees, and %d afresh", i, again, afresh)
		}
	}
}

// Each tree saves work, and gives a certificate. See testdata/release/README.md.
func TestTreesOfTheReleaseStillFit(t *testing.T) {
	const folder = "../../testdata/release/"
	net := fixture.Must(onnx.ReadFile(folder + "model.onnx"))
	for _, stored := range []struct {
		tree, property string
		method         lodestar.Method
	}{
		{"input.tree", "one.vnnlib", lodestar.MethodInputs},
		{"bab.tree", "one.vnnlib", lodestar.MethodBaB},
		{"many.tree", "many.vnnlib", lodestar.MethodInputs},
	} {
		q := fixture.Must(vnnlib.ReadFile(folder + stored.property))
		file := fixture.Must(os.ReadFile(folder + stored.tree))
		var whole splits.Tree
		if err := whole.UnmarshalBinary(file); err != nil || !bytes.Equal(fixture.Must(whole.MarshalBinary()), file) {
			t.Errorf("%s changes when it is read and written (error %v)", stored.tree, err)
		}
		o := lodestar.Options{Threads: 1}
		o.Method = stored.method
		afresh := mustVerify(t, net, q, o, lodestar.Unsat)
		o.FromTree = decodeTree(t, file)
		if again := mustVerify(t, net, q, o, lodestar.Unsat); again.Nodes >= afresh.Nodes {
			t.Errorf("%d nodes from %s, and %d afresh", again.Nodes, stored.tree, afresh.Nodes)
		}
		var certificate bytes.Buffer
		mustVerify(t, net, q, lodestar.Options{FromTree: o.FromTree, Proof: &certificate}, lodestar.Unsat)
		if _, err := lodestar.Check(t.Context(), net, q, &certificate, lodestar.Options{}); err != nil {
			t.Errorf("a certificate with the groups of %s: %v", stored.tree, err)
		}
	}
}

// perturbed returns net with each weight of its dense and convolutional layers scaled by a random
// factor within 1 ± size.
func perturbed(net *network.Network, size float64, seed uint64) *network.Network {
	rng, changed := rand.New(rand.NewPCG(seed, 0)), *net
	shake := func(t network.Tensor) network.Tensor {
		values := slices.Clone(t.Float64s())
		for i := range values {
			values[i] *= 1 + size*(2*rng.Float64()-1)
		}
		return network.NewTensor(net.Type, t.Shape, values)
	}
	changed.Layers = slices.Clone(net.Layers)
	for i, layer := range changed.Layers {
		switch op := layer.Op.(type) {
		case network.Dense:
			op.Weight = shake(op.Weight)
			changed.Layers[i].Op = op
		case network.Conv:
			op.Weight = shake(op.Weight)
			changed.Layers[i].Op = op
		}
	}
	return &changed
}
