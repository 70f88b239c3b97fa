package branch

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Tracker keeps a tree of splits in step with one search. The search follows the splits that the tree
// starts with, and adds its own below the leaves. Whenever no worker is busy, the open leaves cover all
// that is left to search.
type Tracker struct {
	From   *splits.Box // the splits to follow; nil for none
	Trust  bool        // skip its closed leaves, where otherwise every leaf is checked, the likeliest first
	Lambda float64     // see [splits.Node.Rank]
	// Cases has the tree of each case. Those that it has at first are of cases that are no longer open.
	Cases map[int]*splits.Node

	Widths    []int        // of the graph's ReLU nodes
	Root      *splits.Node // once the roots are bounded
	Advanced  atomic.Bool  // some leaf has been closed or split
	Abandoned atomic.Bool  // some closed leaf is not proved

	region *layered.Region
	names  []splits.Split // of each slot
	slots  map[splits.Split]int32
}

// A Follower is a brancher that can be told where to split.
type Follower interface {
	bab.Brancher
	// Style returns what it splits, and how many levels of a tree it passes between two bounds.
	Style() (kind splits.Kind, stride int)
	// Only returns the case of a root's state, or splits.AnyCase.
	Only(state any) int
	// Divide uses up a state, and returns two that cover its sides, not yet bounded. A side that the other
	// covers is nil.
	Divide(t *Tracker, state any, s splits.Split) (low, high any)
	// Enter bounds such states, and keeps state i, if it stays open, as the child of parent i.
	Enter(ctx context.Context, states []any, out *bab.Harvest)
}

// A Planner is a Follower whose nodes know their next split.
type Planner interface {
	Follower
	Next(state any) splits.Split
}

// A Reporter is a Follower that chooses its splits as it branches.
type Reporter interface {
	Follower
	// Report writes below a leaf what the last Branch did to parent p, and places the children.
	Report(t *Tracker, p int, parent *bab.Node, children []*bab.Node)
}

// A Hinter is a Follower that can say how it closed a state, and make use of that in a later search.
type Hinter interface {
	Follower
	// Advise tells a state that is about to be entered its place in the tree, which has a hint.
	Advise(state any, place *splits.Node)
	// Hint returns how a state was closed, or nil.
	Hint(state any) *splits.Hint
	// ClosedRoots returns the hints of the cases that Roots has closed, so far as it has any.
	ClosedRoots() []*splits.Hint
}

// Wrap returns workers that keep the tracker. They search r, which is a region of g.
func (t *Tracker) Wrap(g *graph.Graph, r *layered.Region, workers []bab.Brancher) (wrapped []bab.Brancher) {
	namer := NewNamer(g)
	t.region, t.Widths = r, namer.Widths
	t.names, t.slots = namer.Slots(r.Net)
	for _, w := range workers {
		if f, ok := w.(Follower); ok {
			w = &tracked{Follower: f, tracker: t}
		}
		wrapped = append(wrapped, w)
	}
	return wrapped
}

// fit returns the splits to follow for a case, of those that are of one kind and could matter here.
func (t *Tracker) fit(c int, kind splits.Kind, hints bool) *splits.Node {
	if t.From == nil {
		return &splits.Node{}
	}
	usable := func(s splits.Split) bool {
		if s.Kind != kind {
			return false
		} else if kind == splits.Input {
			return InputOf(t.region, s) >= 0
		}
		_, free := t.slots[s]
		return free && int(s.Layer) < len(t.From.Widths) && t.From.Widths[s.Layer] == t.Widths[s.Layer]
	}
	return splits.Fit{Case: c, Usable: usable, Reopen: !t.Trust, Hints: hints}.Apply(t.From.Root)
}

// Gather makes Root the tree of all the Cases, or one open leaf.
func (t *Tracker) Gather() {
	cases := slices.Sorted(maps.Keys(t.Cases))
	var trees []*splits.Node
	for _, c := range cases {
		trees = append(trees, t.Cases[c])
	}
	t.Root = &splits.Node{}
	if len(cases) > 0 {
		t.Root = splits.ByCase(cases, trees)
	}
}

// Divide gives a leaf a split that the search made, with both sides closed. One with no name could not be
// followed again.
func (t *Tracker) Divide(leaf *splits.Node, s splits.Split) {
	if s.Kind == splits.Open {
		s = splits.Split{Kind: splits.Phase, Layer: math.MaxInt32}
		t.Abandoned.Store(true)
	}
	leaf.Divide(s, splits.Closed)
}

// A tracked is a Follower that keeps a tracker.
type tracked struct {
	Follower
	tracker *Tracker
	inner   bab.Harvest
	states  []any
	stops   []stop // of each state
}

// A stop is where a state lies: in the tree, and below which parent of the batch.
type stop struct {
	place         *splits.Node
	parent, depth int
}

// PlaceOf returns where in the saved tree a tracked node lies.
func PlaceOf(n *bab.Node) *splits.Node { return n.Place.(*splits.Node) }

// Roots implements [bab.Brancher].
func (b *tracked) Roots(ctx context.Context, out *bab.Harvest) {
	t := b.tracker
	b.inner.Reset(1)
	b.Follower.Roots(ctx, &b.inner)
	roots := slices.Clone(b.collect(0, out))
	out.Bounded += b.inner.Bounded
	if ctx.Err() != nil {
		return
	}
	t.Cases = maps.Collect(maps.All(t.Cases))
	hinter, hints := b.Follower.(Hinter)
	if hints {
		for _, h := range hinter.ClosedRoots() {
			t.Cases[h.Case] = &splits.Node{Split: splits.Split{Kind: splits.Closed}, Hint: h}
		}
	}
	slices.SortFunc(roots, func(x, y *bab.Node) int { return b.Only(x.State) - b.Only(y.State) })
	trees := make([]*splits.Node, len(roots))
	for i, root := range roots {
		kind, _ := b.Style()
		trees[i] = t.fit(b.Only(root.State), kind, hints)
		t.Cases[b.Only(root.State)] = trees[i]
	}
	if len(t.Cases) == 0 {
		return
	}
	t.Gather()
	if !t.Trust && t.From != nil {
		t.Root.Rank(t.Lambda, t.region.Free())
	}
	for i, root := range roots {
		if trees[i].Kind != splits.Closed {
			out.Keep(0, b.place(root, trees[i]))
		}
	}
}

// collect returns the inner harvest's children of parent i.
func (b *tracked) collect(i int, out *bab.Harvest) []*bab.Node {
	children, abandoned := b.inner.Children(i)
	if abandoned {
		out.Abandon()
		b.tracker.Abandoned.Store(true)
	}
	return children
}

// place ties an open node to its place in the tree. Above leaves that are to be checked again, it gets a
// margin that makes the likeliest of them go first.
func (b *tracked) place(n *bab.Node, place *splits.Node) *bab.Node {
	n.Place = place
	if place.IsLeaf() {
		place.Margin = float32(min(n.Margin, math.MaxFloat32))
	} else if !b.tracker.Trust {
		n.Margin = -float64(place.Potential)
	}
	return n
}

// Branch implements [bab.Brancher].
func (b *tracked) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	_, stride := b.Style()
	var own []int
	b.states, b.stops = b.states[:0], b.stops[:0]
	for p, parent := range parents {
		place := PlaceOf(parent)
		if planner, ok := b.Follower.(Planner); ok && place.IsLeaf() {
			place.Divide(planner.Next(parent.State), splits.Open)
			b.tracker.Advanced.Store(true)
		}
		if place.IsLeaf() && place.Hint == nil {
			own = append(own, p)
		} else {
			b.descend(parent.State, stop{place, p, 0}, stride)
		}
	}
	b.follow(ctx, out)
	b.extend(ctx, parents, own, out)
}

// descend lists the states that lie up to stride levels below one.
func (b *tracked) descend(state any, at stop, stride int) {
	switch {
	case state == nil:
		at.place.Close()
	case at.place.Kind == splits.Closed:
	case at.place.Kind == splits.Open || at.depth == stride:
		b.states, b.stops = append(b.states, state), append(b.stops, at)
	default:
		low, high := b.Divide(b.tracker, state, at.place.Split)
		b.descend(low, stop{at.place.Low, at.parent, at.depth + 1}, stride)
		b.descend(high, stop{at.place.High, at.parent, at.depth + 1}, stride)
	}
}

// follow bounds the listed states.
func (b *tracked) follow(ctx context.Context, out *bab.Harvest) {
	b.inner.Reset(len(b.states))
	hinter, hints := b.Follower.(Hinter)
	for i, at := range b.stops {
		if at.place.Hint != nil {
			hinter.Advise(b.states[i], at.place)
			at.place.Hint = nil
		}
	}
	b.Enter(ctx, b.states, &b.inner)
	out.Bounded += b.inner.Bounded
	if ctx.Err() != nil {
		return
	}
	type child struct {
		node   *bab.Node
		parent int
	}
	var open []child
	for i, at := range b.stops {
		children := b.collect(i, out)
		if len(children) == 0 {
			at.place.Close()
			b.tracker.Advanced.Store(true)
		}
		if len(children) == 0 && hints {
			at.place.Hint = hinter.Hint(b.states[i])
		}
		for _, n := range children {
			n.Splits, open = at.depth, append(open, child{b.place(n, at.place), at.parent})
		}
	}
	slices.SortStableFunc(open, func(x, y child) int { return cmp.Compare(y.node.Margin, x.node.Margin) })
	for _, c := range open {
		out.Keep(c.parent, c.node)
	}
	clear(b.states)
}

// extend lets the Follower split some parents, which are at leaves, in its own way.
func (b *tracked) extend(ctx context.Context, parents []*bab.Node, own []int, out *bab.Harvest) {
	if len(own) == 0 {
		return
	}
	batch := make([]*bab.Node, len(own))
	for i, p := range own {
		batch[i] = parents[p]
	}
	b.inner.Reset(len(batch))
	b.Follower.Branch(ctx, batch, &b.inner)
	out.Bounded += b.inner.Bounded
	if ctx.Err() != nil {
		return
	}
	for i, parent := range batch {
		children := b.collect(i, out)
		b.Follower.(Reporter).Report(b.tracker, i, parent, children)
		for _, n := range children {
			PlaceOf(n).Kind = splits.Open
			out.Keep(own[i], b.place(n, PlaceOf(n)))
		}
	}
	b.tracker.Advanced.Store(true)
}

// InputOf returns the input of r that a split is on, or −1.
func InputOf(r *layered.Region, s splits.Split) int {
	return slices.Index(r.Origin[:r.Inputs()], graph.Neuron{Index: s.Index})
}

// Name returns the split of a slot as saved trees name it, or the zero value if they cannot.
func (t *Tracker) Name(slot int32) splits.Split { return t.names[slot] }

// Slot is the inverse of Name.
func (t *Tracker) Slot(s splits.Split) int32 { return t.slots[s] }

// OneSide is the result of Divide for a state that lies wholly on one side of the split.
func OneSide(state any, high bool) (_, _ any) {
	if high {
		return nil, state
	}
	return state, nil
}
