package branch

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Trail keeps a tree of splits in step with one search. The search follows the splits that the tree
// starts with, and adds its own below the leaves. Whenever no worker is busy, the open leaves cover all
// that is left to search.
type Trail struct {
	From   *splits.Box // the splits to follow; nil for none
	Trust  bool        // skip its closed leaves, where otherwise every leaf is checked, the likeliest first
	Lambda float64     // see [splits.Node.Rank]

	Widths    []int        // of the graph's ReLU nodes
	Root      *splits.Node // once the roots are bounded
	Advanced  atomic.Bool  // some leaf has been closed or split
	Abandoned atomic.Bool  // some closed leaf is not proved

	region *layered.Region
	names  []splits.Split // of each slot
	slots  map[splits.Split]int32
}

// A follower is a brancher that can be told where to split.
type follower interface {
	bab.Brancher
	// style returns what it splits, and how many levels of a tree it passes between two bounds.
	style() (kind splits.Kind, stride int)
	// only returns the case of a root's state, or splits.AnyCase.
	only(state any) int
	// divide uses up a state, and returns two that cover its sides, not yet bounded. An empty side is nil.
	divide(t *Trail, state any, s splits.Split) (low, high any)
	// enter bounds such states, and keeps state i, if it stays open, as the child of parent i.
	enter(ctx context.Context, states []any, out *bab.Harvest)
}

// A planner is a follower whose nodes know their next split.
type planner interface {
	next(state any) splits.Split
}

// A reporter is a follower that chooses its splits as it branches.
type reporter interface {
	// report writes below a leaf what the last Branch did to parent p, and places the children.
	report(t *Trail, p int, parent *bab.Node, children []*bab.Node)
}

// Wrap returns workers that keep the trail. They search r, which is a region of g.
func (t *Trail) Wrap(g *graph.Graph, r *layered.Region, workers []bab.Brancher) (wrapped []bab.Brancher) {
	layers := map[int32]int32{}
	for i, node := range g.Nodes {
		if node.Func == (relax.ReLU{}) {
			layers[int32(i)], t.Widths = int32(len(t.Widths)), append(t.Widths, node.Size)
		}
	}
	t.region, t.names, t.slots = r, make([]splits.Split, r.Free()), map[splits.Split]int32{}
	for slot, j := range r.Slots {
		layer, isReLU := layers[r.Origin[j].Node]
		if isReLU && slot < r.Free()-len(r.Cuts) {
			t.names[slot] = splits.Split{Kind: splits.Phase, Layer: layer, Index: r.Origin[j].Index}
			t.slots[t.names[slot]] = int32(slot)
		}
	}
	for _, w := range workers {
		if f, ok := w.(follower); ok {
			w = &tracker{follower: f, trail: t}
		}
		wrapped = append(wrapped, w)
	}
	return wrapped
}

// fit returns the splits to follow for a case, of those that are of one kind and could matter here.
func (t *Trail) fit(c int, kind splits.Kind) *splits.Node {
	if t.From == nil {
		return &splits.Node{}
	}
	usable := func(s splits.Split) bool {
		if s.Kind != kind {
			return false
		} else if kind == splits.Input {
			return inputOf(t.region, s) >= 0
		}
		_, free := t.slots[s]
		return free && int(s.Layer) < len(t.From.Widths) && t.From.Widths[s.Layer] == t.Widths[s.Layer]
	}
	return splits.Fit{Case: c, Usable: usable, Reopen: !t.Trust}.Apply(t.From.Root)
}

// divide gives a leaf a split that the search made, with both sides closed. One with no name could not be followed again.
func (t *Trail) divide(leaf *splits.Node, s splits.Split) {
	if s.Kind == splits.Open {
		s = splits.Split{Kind: splits.Phase, Layer: math.MaxInt32}
		t.Abandoned.Store(true)
	}
	leaf.Divide(s, splits.Closed)
}

// A tracker is a follower that keeps a trail.
type tracker struct {
	follower
	trail  *Trail
	inner  bab.Harvest
	states []any
	stops  []stop // of each state
}

// A stop is where a state lies: in the tree, and below which parent of the batch.
type stop struct {
	place         *splits.Node
	parent, depth int
}

func placeOf(n *bab.Node) *splits.Node { return n.Place.(*splits.Node) }

// Roots implements [search.Brancher].
func (b *tracker) Roots(ctx context.Context, out *bab.Harvest) {
	t := b.trail
	b.inner.Reset(1)
	b.follower.Roots(ctx, &b.inner)
	roots := slices.Clone(b.collect(0, out))
	if out.Bounded += b.inner.Bounded; ctx.Err() != nil || len(roots) == 0 {
		return
	}
	slices.SortFunc(roots, func(x, y *bab.Node) int { return b.only(x.State) - b.only(y.State) })
	cases, trees := make([]int, len(roots)), make([]*splits.Node, len(roots))
	for i, root := range roots {
		kind, _ := b.style()
		cases[i] = b.only(root.State)
		trees[i] = t.fit(cases[i], kind)
	}
	if t.Root = splits.ByCase(cases, trees); !t.Trust && t.From != nil {
		t.Root.Rank(t.Lambda, t.region.Free())
	}
	for i, root := range roots {
		if trees[i].Kind != splits.Closed {
			out.Keep(0, b.place(root, trees[i]))
		}
	}
}

// collect returns the inner harvest's children of parent i.
func (b *tracker) collect(i int, out *bab.Harvest) []*bab.Node {
	children, abandoned := b.inner.Children(i)
	if abandoned {
		out.Abandon()
		b.trail.Abandoned.Store(true)
	}
	return children
}

// place ties an open node to its place in the tree. Above leaves that are to be checked again, it gets a
// margin that makes the likeliest of them go first.
func (b *tracker) place(n *bab.Node, place *splits.Node) *bab.Node {
	if n.Place = place; place.IsLeaf() {
		place.Margin = float32(min(n.Margin, math.MaxFloat32))
	} else if !b.trail.Trust {
		n.Margin = -float64(place.Potential)
	}
	return n
}

// Branch implements [search.Brancher].
func (b *tracker) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	_, stride := b.style()
	var own []int
	b.states, b.stops = b.states[:0], b.stops[:0]
	for p, parent := range parents {
		place := placeOf(parent)
		if planner, ok := b.follower.(planner); ok && place.IsLeaf() {
			place.Divide(planner.next(parent.State), splits.Open)
			b.trail.Advanced.Store(true)
		}
		if place.IsLeaf() {
			own = append(own, p)
		} else {
			b.descend(parent.State, stop{place, p, 0}, stride)
		}
	}
	b.follow(ctx, out)
	b.extend(ctx, parents, own, out)
}

// descend lists the states that lie up to stride levels below one.
func (b *tracker) descend(state any, at stop, stride int) {
	switch {
	case state == nil:
		at.place.Close()
	case at.place.Kind == splits.Closed:
	case at.place.Kind == splits.Open || at.depth == stride:
		b.states, b.stops = append(b.states, state), append(b.stops, at)
	default:
		low, high := b.divide(b.trail, state, at.place.Split)
		b.descend(low, stop{at.place.Low, at.parent, at.depth + 1}, stride)
		b.descend(high, stop{at.place.High, at.parent, at.depth + 1}, stride)
	}
}

// follow bounds the listed states.
func (b *tracker) follow(ctx context.Context, out *bab.Harvest) {
	b.inner.Reset(len(b.states))
	b.enter(ctx, b.states, &b.inner)
	if out.Bounded += b.inner.Bounded; ctx.Err() != nil {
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
			b.trail.Advanced.Store(true)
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

// extend lets the follower split some parents, which are at leaves, in its own way.
func (b *tracker) extend(ctx context.Context, parents []*bab.Node, own []int, out *bab.Harvest) {
	if len(own) == 0 {
		return
	}
	batch := make([]*bab.Node, len(own))
	for i, p := range own {
		batch[i] = parents[p]
	}
	b.inner.Reset(len(batch))
	b.follower.Branch(ctx, batch, &b.inner)
	if out.Bounded += b.inner.Bounded; ctx.Err() != nil {
		return
	}
	for i, parent := range batch {
		children := b.collect(i, out)
		b.follower.(reporter).report(b.trail, i, parent, children)
		for _, n := range children {
			placeOf(n).Kind = splits.Open
			out.Keep(own[i], b.place(n, placeOf(n)))
		}
	}
	b.trail.Advanced.Store(true)
}
