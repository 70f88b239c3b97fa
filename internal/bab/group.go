package bab

import "slices"

// Grouped returns the order that keeps an order of its own for each [Node.Group], and ends a batch where its
// group does. It takes the newest group, so that few are alive at once; but every so often the one that has waited
// longest, so that no hard group hides a counterexample in another.
func Grouped(inner func() Order) Order { return &grouped{inner: inner, byKey: map[any]*group{}} }

type grouped struct {
	inner   func() Order
	groups  []*group // that have nodes, oldest first
	byKey   map[any]*group
	current *group // of the batch
	open    int
	batches int
}

type group struct {
	Order
	key  any
	last int // the batch that it last had, or came from
}

// visitInterval is the batches from one for the group that has waited longest to the next.
const visitInterval = 8

func (g *grouped) Add(parent *Node, children []*Node) {
	for len(children) > 0 {
		key, same := children[0].Group, 1
		for same < len(children) && children[same].Group == key {
			same++
		}
		if g.byKey[key] == nil {
			g.byKey[key] = &group{Order: g.inner(), key: key, last: g.batches}
			g.groups = append(g.groups, g.byKey[key])
		}
		g.byKey[key].Add(parent, children[:same])
		g.open += same
		children = children[same:]
	}
}

// choose picks the group of the next batch, and returns how many nodes it has.
func (g *grouped) choose() int {
	g.batches++
	g.current = g.groups[len(g.groups)-1]
	if g.batches%visitInterval == 0 {
		g.current = slices.MinFunc(g.groups, func(a, b *group) int { return a.last - b.last })
	}
	g.current.last = g.batches
	return g.current.Len()
}

func (g *grouped) Take() *Node {
	if g.current == nil {
		g.choose()
	}
	n := g.current.Take()
	g.open--
	if g.current.Len() == 0 {
		g.groups = slices.DeleteFunc(g.groups, func(other *group) bool { return other == g.current })
		delete(g.byKey, g.current.key)
		g.current = nil
	}
	return n
}

func (g *grouped) Len() int { return g.open }

func (g *grouped) All(yield func(*Node) bool) {
	for _, group := range g.groups {
		for n := range group.All {
			if !yield(n) {
				return
			}
		}
	}
}
