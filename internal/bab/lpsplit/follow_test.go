package lpsplit

import (
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Following the tree that a dive left must give back the dive's open cubes, and no others.
func TestDivesSurviveTheTree(t *testing.T) {
	r := randomDeepNet(0, 0)
	b := NewLearner(&branch.Goal{Region: r})
	g := &graph.Graph{Nodes: make([]graph.Node, 6)}
	g.Nodes[2].Func, g.Nodes[4].Func = relax.ReLU{}, relax.ReLU{}
	tracker := new(branch.Tracker)
	tracker.Wrap(g, r, nil)
	// The first and the last phase are decisions, and the one between is implied.
	root := newLiteral(r.Free(), true)
	first, implied, last := newLiteral(2, true), newLiteral(0, false), newLiteral(3, false)
	want := []cube{{root, first ^ 1}, {root, first, implied, last}, {root, first, implied, last ^ 1}}
	children := []*bab.Node{{State: want[1]}, {State: want[0]}, {State: want[2]}}
	tree := &splits.Node{}
	b.Report(tracker, 0, &bab.Node{State: cube{root}, Place: tree}, children)
	for _, n := range children {
		branch.PlaceOf(n).Kind = splits.Open
	}
	var got []cube
	var follow func(state any, at *splits.Node)
	follow = func(state any, at *splits.Node) {
		if at.Kind == splits.Open {
			got = append(got, state.(cube))
		} else if !at.IsLeaf() {
			low, high := b.Divide(tracker, state, at.Split)
			follow(low, at.Low)
			follow(high, at.High)
		}
	}
	follow(cube{root}, tree)
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got the cubes %v, want %v", got, want)
	}
}
