// Package splits describes how a search divided a query, for saving and for sending to other machines.
//
// A tree speaks only of the faithful graph. Each inner node has a threshold and both sides of it, so
// the leaves cover the query whatever the tree's numbers are, and whatever network it is applied to.
package splits

import (
	"cmp"
	"slices"
)

// A Tree holds the searches of a query's boxes. A box that it does not list is one open leaf.
type Tree struct {
	Group int          // the most cases of a box that count as one problem, or 0 for all of them
	Boxes map[int]*Box // by their numbers in the problem set
}

// A Box is the search of one box.
type Box struct {
	Stage  int   // how often the relaxation was strengthened before the splits were made
	Widths []int // of the graph's ReLU nodes
	Root   *Node
	Lemmas map[Side]*Lemma // that tightened the bounds on which the splits were made
	// Lead is a counterexample that the search found, and LeadCase the case that it met.
	Lead     []float64
	LeadCase int
}

// A Kind tells what a node is.
type Kind uint8

// The kinds of node: two of leaf, and three of split.
const (
	Open   Kind = iota
	Closed      // proved empty, or left to another search
	Input       // input Index is at most At, or at least At
	Phase       // the argument of entry Index of ReLU node Layer is at most zero, or at least zero
	Case        // the case that is met has a number of at most Index, or a greater one
)

// A Split is a threshold. Layer counts only the graph's ReLU nodes, so that it does not depend on how
// a file spells the linear maps between them.
type Split struct {
	Kind         Kind
	Layer, Index int32
	At           float64
}

// A Node is a leaf, or a split with both of its sides. The zero value is an open leaf.
type Node struct {
	Split
	Low, High *Node
	Margin    float32 // the true one at a point in or near a leaf
	Potential float32 // see [Node.Rank]
	Hint      *Hint   // of a leaf; nil for none. A [Fit] gives each split one of those below it.
}

// IsLeaf reports whether n has no split.
func (n *Node) IsLeaf() bool { return n.Kind <= Closed }

// Style returns the kind of the first split below n that is not on the cases, or Open if there is none. n may be nil.
func (n *Node) Style() Kind {
	switch {
	case n == nil || n.IsLeaf():
		return Open
	case n.Kind == Case:
		return cmp.Or(n.Low.Style(), n.High.Style())
	}
	return n.Kind
}

// Hinted reports whether some leaf below n has a hint.
func (n *Node) Hinted() bool { return n.hasHint(func(*Hint) bool { return true }) }

// HasCuts reports whether some leaf below n has a hint with cuts.
func (n *Node) HasCuts() bool { return n.hasHint(func(h *Hint) bool { return len(h.Cuts) > 0 }) }

// hasHint reports whether some leaf below n, which may be nil, has a hint that passes a test.
func (n *Node) hasHint(test func(*Hint) bool) bool {
	if n == nil {
		return false
	}
	if n.IsLeaf() {
		return n.Hint != nil && test(n.Hint)
	}
	return n.Low.hasHint(test) || n.High.hasHint(test)
}

// Divide gives a leaf a split, and two leaves of the given kind.
func (n *Node) Divide(s Split, leaves Kind) {
	sides := &[2]Node{{Split: Split{Kind: leaves}, Margin: n.Margin}, {Split: Split{Kind: leaves}, Margin: n.Margin}}
	n.Split = s
	n.Low = &sides[0]
	n.High = &sides[1]
}

// Close makes n a closed leaf.
func (n *Node) Close() { *n = Node{Split: Split{Kind: Closed}, Margin: n.Margin} }

// Side returns High or Low.
func (n *Node) Side(high bool) *Node {
	if high {
		return n.High
	}
	return n.Low
}

// Leaves yields the leaves from low to high, each with its depth.
func (n *Node) Leaves(yield func(leaf *Node, depth int) bool) { n.leaves(0, yield) }

func (n *Node) leaves(depth int, yield func(*Node, int) bool) bool {
	if n.IsLeaf() {
		return yield(n, depth)
	}
	return n.Low.leaves(depth+1, yield) && n.High.leaves(depth+1, yield)
}

// Count returns the numbers of open and of closed leaves.
func (n *Node) Count() (open, closed int) {
	for leaf := range n.Leaves {
		if leaf.Kind == Open {
			open++
		} else {
			closed++
		}
	}
	return open, closed
}

// Rank sets the Potential of each leaf, from 0 to 1, and gives each split the highest below it. That of a
// leaf is λ·depth/maxDepth plus 1 − λ times its rank by lowest margin (after Olive: "Efficient Incremental
// Verification of Neural Networks Guided by Counterexample Potentiality", OOPSLA 2025).
func (n *Node) Rank(lambda float64, maxDepth int) {
	var leaves []*Node
	for leaf, depth := range n.Leaves {
		leaf.Potential, leaves = float32(lambda*min(float64(depth)/float64(max(maxDepth, 1)), 1)), append(leaves, leaf)
	}
	slices.SortFunc(leaves, func(a, b *Node) int { return cmp.Compare(b.Margin, a.Margin) })
	for i, leaf := range leaves {
		leaf.Potential += float32((1 - lambda) * float64(i+1) / float64(len(leaves)))
	}
	n.raise()
}

func (n *Node) raise() float32 {
	if !n.IsLeaf() {
		n.Potential = max(n.Low.raise(), n.High.raise())
	}
	return n.Potential
}
