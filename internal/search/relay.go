package search

// This file is for branchers that wrap another, and for searches that are handed over.

// Reset empties h for a batch of the given size.
func (h *Harvest) Reset(parents int) { h.reset(parents) }

// Children returns what was kept for the batch's parent i, and whether any node of the batch was abandoned.
func (h *Harvest) Children(i int) (children []*Node, abandoned bool) {
	return h.children[i], h.abandoned
}

// DepthFirst returns the order that takes the newest node, and so leaves the fewest open.
func DepthFirst() Order {
	clock := 0.0
	return &queue{key: func(*Node) float64 { clock--; return clock }}
}
