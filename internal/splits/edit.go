package splits

// AnyCase stands for all cases at once in a [Fit].
const AnyCase = -1

// A Fit adapts trees to a search that cannot make every split.
type Fit struct {
	Case   int              // the one that the search is about, or AnyCase
	Usable func(Split) bool // is asked about inputs and phases
	Reopen bool             // trust no closed leaf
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
		return &Node{Split: n.Split, Low: low, High: high}, lowOpen + highOpen, lowClosed + highClosed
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

// Deal shares the open leaves of n among at most count trees, neighbours together. In each, the leaves of
// the others are closed, and no split has only closed leaves below it.
func (n *Node) Deal(count int) (hands []*Node) {
	open, _ := n.Count()
	count = min(count, open)
	for i := range count {
		seen := 0
		hands = append(hands, n.keep(&seen, i*open/count, (i+1)*open/count))
	}
	return hands
}

// keep copies the paths to the open leaves whose places are in [from, to).
func (n *Node) keep(seen *int, from, to int) *Node {
	if n.Kind == Open {
		if *seen++; from < *seen && *seen <= to {
			return &Node{Margin: n.Margin}
		}
	} else if n.Kind != Closed && *seen < to {
		if low, high := n.Low.keep(seen, from, to), n.High.keep(seen, from, to); low.Kind != Closed || high.Kind != Closed {
			return &Node{Split: n.Split, Low: low, High: high}
		}
	}
	return &Node{Split: Split{Kind: Closed}}
}
