package bab

import (
	"cmp"
	"container/heap"
	"slices"
)

// An Order holds open nodes and chooses among them. It cannot change which nodes a proof needs,
// only how soon a counterexample is met.
type Order interface {
	// Add puts the open children of a node that was split, if any, in its place.
	Add(parent *Node, children []*Node)
	// Take removes the next node. Len must be positive.
	Take() *Node
	Len() int
	// All yields the nodes held, in any order.
	All(yield func(*Node) bool)
}

// BreadthFirst returns the order that takes the oldest node.
func BreadthFirst() Order { return &queue{key: func(*Node) float64 { return 0 }} }

// Greedy returns Oliva-GR, which takes the node of the highest potentiality, and the oldest of equals.
func Greedy(p Potentiality) Order {
	return &queue{key: func(n *Node) float64 { return -p.of(n) }, added: p.observe}
}

// A Potentiality estimates how likely a node is to hold a counterexample, from its depth and its
// bound (Zhang et al., "Efficient Neural Network Verification via Order Leading Exploration of
// Branch-and-Bound Trees", ECOOP 2025).
type Potentiality struct {
	Lambda   float64 // the weight of depth, from 0 to 1
	MaxDepth int     // the depth that counts as 1
	least    float64 // bound of a root
}

func (p *Potentiality) observe(n *Node) {
	if n.Depth == 0 && n.Bound < p.least {
		p.least = n.Bound
	}
}

// maxRatio is the most that a bound can be of the root's and still mean anything.
const maxRatio = 1e9

func (p *Potentiality) of(n *Node) float64 {
	ratio := n.Bound / p.least
	if !(ratio >= 0 && ratio <= maxRatio) { // a bound of zero at the root, or none at all
		ratio = 0
	}
	return p.Lambda*float64(n.Depth)/float64(max(p.MaxDepth, 1)) + (1-p.Lambda)*ratio
}

// A queue takes the node with the least key, and the oldest of equals.
type queue struct {
	key   func(*Node) float64
	added func(*Node) // if set, sees all children before any key is taken
	items items
	clock int64
}

func (q *queue) Add(_ *Node, children []*Node) {
	for _, c := range children {
		if q.added != nil {
			q.added(c)
		}
	}
	for _, c := range children {
		q.clock++
		c.age, q.items = q.clock, append(q.items, item{q.key(c), c})
		heap.Fix(&q.items, len(q.items)-1)
	}
}

func (q *queue) Take() *Node { return heap.Pop(&q.items).(*Node) }
func (q *queue) Len() int    { return len(q.items) }

func (q *queue) All(yield func(*Node) bool) {
	for _, it := range q.items {
		if !yield(it.node) {
			return
		}
	}
}

type item struct {
	key  float64
	node *Node
}

// items is a heap.Interface that grows by append and heap.Fix, which do not allocate.
type items []item

func (h items) Len() int      { return len(h) }
func (h items) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *items) Push(x any)   { *h = append(*h, x.(item)) }

func (h items) Less(i, j int) bool {
	return h[i].key < h[j].key || h[i].key == h[j].key && h[i].node.age < h[j].node.age
}

func (h *items) Pop() any {
	last := len(*h) - 1
	node := (*h)[last].node
	(*h)[last], *h = item{}, (*h)[:last]
	return node
}

// DepthFirst returns the order that takes the newest node, and so leaves the fewest open.
func DepthFirst() Order {
	clock := 0.0
	return &queue{key: func(*Node) float64 { clock--; return clock }}
}

// Diving returns the default order. It takes the newest node, which keeps memory small and caches
// warm; but every other turn it jumps to the node with the lowest true margin, which finds rare
// counterexamples without being trapped for long by a local minimum. In a large tree it now and then takes
// one with the lowest bounds, so that a search that is stopped has raised the bound over all that is open.
func Diving() Order { return &diving{best: queue{key: func(n *Node) float64 { return n.Margin }}} }

// diving holds each node twice. A node taken from one side stays in the other, marked, until it
// surfaces or is swept out.
type diving struct {
	stack      []*Node
	best       queue
	open, turn int
	lowest     []*Node // by bound when they were listed, the lowest last
	listed     int     // the turn of that
}

const (
	taken        = -1 // as a node's age
	jumpInterval = 2  // turns
	// Taken nodes are swept out once both sides hold sweepRatio for each open one, and sweepFloor more.
	sweepRatio = 4
	sweepFloor = 1024

	liftInterval = 64   // turns from one node with a low bound to the next
	listInterval = 1024 // the fewest turns between two lists of those
)

func (d *diving) Add(parent *Node, children []*Node) {
	if len(children) == 2 && children[0].Margin < children[1].Margin {
		children[0], children[1] = children[1], children[0]
	}
	d.best.Add(parent, children)
	d.stack, d.open = append(d.stack, children...), d.open+len(children)
	if len(d.stack)+d.best.Len() > sweepRatio*d.open+sweepFloor {
		d.stack = slices.DeleteFunc(d.stack, func(n *Node) bool { return n.age == taken })
		d.best.items = slices.DeleteFunc(d.best.items, func(it item) bool { return it.node.age == taken })
		heap.Init(&d.best.items)
	}
}

func (d *diving) Take() (n *Node) {
	d.turn++
	if d.turn%liftInterval == 1 {
		n = d.lift()
	}
	for n == nil || n.age == taken {
		if d.turn%jumpInterval == 0 {
			n = d.best.Take()
		} else {
			n = pop(&d.stack)
		}
	}
	n.age = taken
	d.open--
	return n
}

// lift returns a node that had one of the lowest bounds, or nil. It lists those anew once there has been a turn
// for each open node, which pays for the sorting.
func (d *diving) lift() *Node {
	if turns := max(d.open, listInterval); d.turn-d.listed >= turns {
		all := slices.SortedStableFunc(d.All, func(a, b *Node) int { return cmp.Compare(b.floor, a.floor) })
		d.lowest = append(d.lowest[:0], all[max(len(all)-turns/liftInterval, 0):]...)
		d.listed = d.turn
	}
	if len(d.lowest) == 0 {
		return nil
	}
	return pop(&d.lowest)
}

func (d *diving) Len() int { return d.open }

func (d *diving) All(yield func(*Node) bool) {
	for _, n := range d.stack {
		if n.age != taken && !yield(n) {
			return
		}
	}
}

// pop removes the newest node of a stack, which no longer keeps it alive.
func pop(stack *[]*Node) *Node {
	last := len(*stack) - 1
	n := (*stack)[last]
	*stack = slices.Delete(*stack, last, last+1)
	return n
}
