package splits

import "cmp"

// AnyCase stands for all cases at once in a [Fit].
const AnyCase = -1

// A Fit adapts trees to a search that cannot make every split.
type Fit struct {
	Case   int              // the one that the search is about, or AnyCase
	Usable func(Split) bool // is asked about inputs and phases
	Reopen bool             // trust no closed leaf
	Hints  bool             // keep those of the case
}

// Apply returns a copy of n with only usable splits, whose open leaves cover at least those of n.
func (f Fit) Apply(n *Node) *Node {
	fitted, _, _ := f.apply(n)
	return fitted
}

func (f Fit) apply(n *Node) (fitted *Node, open, closed int) {
	switch {
	case n.Kind == Closed && !f.Reopen:
		return &Node{Split: n.Split}, 0, 1
	case n.IsLeaf() && n.Hint != nil && n.Hint.Case == f.Case && f.Hints:
		return &Node{Margin: n.Margin, Hint: n.Hint}, 1, 0
	case n.IsLeaf():
		return &Node{Margin: n.Margin}, 1, 0
	case n.Kind == Case && f.Case != AnyCase:
		return f.apply(n.Side(f.Case > int(n.Index)))
	}
	low, lowOpen, lowClosed := f.apply(n.Low)
	high, highOpen, highClosed := f.apply(n.High)
	// Without its split, one side stands for both if it closes nothing that the other leaves open.
	lowServes, highServes := lowClosed == 0 || highOpen == 0, highClosed == 0 || lowOpen == 0
	switch {
	case lowOpen+highOpen == 0:
		return low, 0, 1
	case n.Kind != Case && f.Usable(n.Split):
		fitted = &Node{Split: n.Split, Low: low, High: high, Hint: cmp.Or(low.Hint, high.Hint)}
		return fitted, lowOpen + highOpen, lowClosed + highClosed
	case lowServes && (!highServes || lowOpen >= highOpen):
		return low, lowOpen, lowClosed
	case highServes:
		return high, highOpen, highClosed
	}
	return &Node{}, 1, 0
}

// ByCase joins a tree for each of some cases, which must ascend. Any other case falls to a neighbour's.
func ByCase(cases []int, trees []*Node) *Node {
	if len(cases) == 1 {
		return trees[0]
	}
	half := len(cases) / 2
	return &Node{
		Split: Split{Kind: Case, Index: int32(cases[half-1])},
		Low:   ByCase(cases[:half], trees[:half]), High: ByCase(cases[half:], trees[half:]),
	}
}

// Deal shares the open leaves of n among at most count trees. Leaves go round in turn, since neighbours
// tend to be alike in cost. In each tree those of the others are closed, and closed subtrees are collapsed.
func (n *Node) Deal(count int) (hands []*Node) {
	open, _ := n.Count()
	for i := range min(count, open) {
		seen := -1
		hands = append(hands, n.keep(func() bool { seen++; return seen%count == i }))
	}
	return hands
}

// keep copies the paths to some open leaves. It asks mine about each in order.
func (n *Node) keep(mine func() bool) *Node {
	if n.Kind == Open && mine() {
		return &Node{Margin: n.Margin}
	} else if !n.IsLeaf() {
		if low, high := n.Low.keep(mine), n.High.keep(mine); low.Kind != Closed || high.Kind != Closed {
			return &Node{Split: n.Split, Low: low, High: high}
		}
	}
	return &Node{Split: Split{Kind: Closed}}
}
