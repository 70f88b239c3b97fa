package bab

import "slices"

// sketchSize is the most nodes that a sketch keeps, besides the path to where the search stopped.
const sketchSize = 1500

// A Sketch holds as many levels of a tree's open nodes as fit in a fixed size.
type Sketch struct {
	Potentiality Potentiality

	kept  []*mark // parents first
	cut   int     // the first level that is left out, or 0
	last  *mark   // the node with the lowest true margin among those that the end cut short
	least float64 // its margin
}

// A mark stands for a node. One that is not kept lives only as long as a node below it is open.
type mark struct {
	parent     *mark
	node       Node // its depth and bound
	level      int
	size, open int64 // of its subtree
}

func newMark(parent *mark, n *Node) *mark {
	m := &mark{parent: parent, node: Node{Depth: n.Depth, Bound: n.Bound}, size: 1, open: 1}
	if parent != nil {
		m.level = parent.level + 1
	}
	return m
}

func (s *Sketch) split(parent *Node, children []*Node) {
	for m := parent.mark; m != nil; m = m.parent {
		m.size, m.open = m.size+int64(len(children)), m.open+int64(len(children)-1)
	}
	for _, c := range children {
		s.Potentiality.observe(c)
		c.mark = newMark(parent.mark, c)
		if len(s.kept) < sketchSize || c.mark.level > 0 {
			s.keep(c.mark)
		}
	}
}

func (s *Sketch) keep(m *mark) {
	if s.cut > 0 && m.level >= s.cut {
		return
	}
	s.kept = append(s.kept, m)
	if len(s.kept) > sketchSize { // never by a root, so some level can go
		s.cut = slices.MaxFunc(s.kept, func(a, b *mark) int { return a.level - b.level }).level
		s.kept = slices.DeleteFunc(s.kept, func(m *mark) bool { return m.level >= s.cut })
	}
}

func (s *Sketch) stop(parent *Node, children []*Node) {
	if parent.mark != nil && (s.last == nil || parent.Margin < s.least) {
		s.last, s.least = parent.mark, parent.Margin
	}
	for _, c := range children {
		if c.Margin <= 0 && (s.last == nil || c.Margin < s.least) {
			end := &Node{Depth: parent.Depth + max(c.Splits, 1), Bound: max(c.Bound, parent.Bound)}
			s.last, s.least = newMark(parent.mark, end), c.Margin
		}
	}
}

// A Sketched is a node of a sketch. It is the root package's TraceNode.
type Sketched struct {
	Parent, Depth       int
	Bound, Potentiality float64
	Size, Open          int64
	OnPath              bool
}

// Nodes lists the sketch, parents first. With path it adds and marks the way to where the search was
// cut short, or as much of it as fits. The tree must be at rest.
func (s *Sketch) Nodes(path bool) []Sketched {
	var way []*mark
	for m := s.last; m != nil && path; m = m.parent {
		way = append(way, m)
	}
	slices.Reverse(way)
	way = way[:min(len(way), sketchSize)]
	var list []Sketched
	place := map[*mark]int{nil: -1}
	for _, m := range slices.Concat(s.kept, way) {
		_, listed := place[m]
		if parent, attached := place[m.parent]; attached && !listed {
			place[m] = len(list)
			list = append(list, Sketched{
				Parent: parent, Depth: m.node.Depth, Size: m.size, Open: m.open,
				Bound: m.node.Bound, Potentiality: s.Potentiality.of(&m.node),
			})
		}
	}
	for _, m := range way {
		list[place[m]].OnPath = true
	}
	return list
}
