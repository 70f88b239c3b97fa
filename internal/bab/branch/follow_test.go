package branch

import (
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Following the tree that a dive left must give back the dive's open cubes, and no others.
func TestDivesSurviveTheTree(t *testing.T) {
	const slots = 4
	b := NewLearner(&Goal{Region: &layered.Region{Net: &layered.Net{Layers: []layered.Layer{{Free: slots}}}}})
	trail := &Trail{slots: map[splits.Split]int32{}, Trust: true}
	for slot := range int32(slots) {
		name := splits.Split{Kind: splits.Phase, Index: 10 + slot}
		trail.names, trail.slots[name] = append(trail.names, name), slot
	}
	// The first and the last phase are decisions, and the one between is implied.
	root, first, implied, last := newLiteral(slots, true), newLiteral(2, true), newLiteral(0, false), newLiteral(3, false)
	want := []cube{{root, first ^ 1}, {root, first, implied, last}, {root, first, implied, last ^ 1}}
	children := []*bab.Node{{State: want[1]}, {State: want[0]}, {State: want[2]}}
	tree := &splits.Node{}
	b.report(trail, 0, &bab.Node{State: cube{root}, Place: tree}, children)
	for _, n := range children {
		placeOf(n).Kind = splits.Open
	}
	walker := tracker{follower: b, trail: trail}
	walker.descend(cube{root}, stop{place: tree}, slots)
	if !slices.EqualFunc(walker.states, want, func(got any, c cube) bool { return slices.Equal(got.(cube), c) }) {
		t.Errorf("got the cubes %v, want %v", walker.states, want)
	}
}
