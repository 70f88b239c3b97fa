package dual

import "container/heap"

// A side is the search of a [Refiner] for one bound of one neuron.
type side struct {
	leaves   leafHeap
	attained float64 // the least true value seen
	budget   float64
	spent    float64
	enough   float64 // a bound at which it stops
	least    float64 // of the leaves that are proved, and zero
}

func (s *side) add(c *cell) {
	heap.Push(&s.leaves, c)
	s.attained = min(s.attained, c.margin)
}

// stable reports whether the side is proved positive.
func (s *side) stable() bool { return len(s.leaves) == 0 && s.least == 0 }

// nearlyAttained is the ratio of a negative bound to a true value at which no split can gain enough.
const nearlyAttained = 1.02

// need returns the share of its budget that the side has left, or 0 if a split cannot help it.
func (s *side) need() float64 {
	if len(s.leaves) == 0 || !(s.spent < s.budget) {
		return 0
	}
	lowest := s.leaves[0]
	near := s.attained < 0 && lowest.bound >= s.attained*nearlyAttained
	if len(lowest.candidates) == 0 || near || lowest.bound > s.enough {
		return 0
	}
	return 1 - s.spent/s.budget
}

// neediest removes up to n leaves, each the lowest of the side that then has the most need.
func neediest(sides []*side, n int) (batch []*cell) {
	queue := append(sideHeap(nil), sides...)
	heap.Init(&queue)
	for len(batch) < n && queue[0].need() > 0 {
		s := queue[0]
		batch, s.spent = append(batch, heap.Pop(&s.leaves).(*cell)), s.spent+2
		heap.Fix(&queue, 0)
	}
	return batch
}

// A leafHeap has the lowest bound first.
type leafHeap []*cell

func (h leafHeap) Len() int           { return len(h) }
func (h leafHeap) Less(i, j int) bool { return h[i].bound < h[j].bound }
func (h leafHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *leafHeap) Push(x any)        { *h = append(*h, x.(*cell)) }

func (h *leafHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// A sideHeap has the most need first. Its length never changes.
type sideHeap []*side

func (h sideHeap) Len() int           { return len(h) }
func (h sideHeap) Less(i, j int) bool { return h[i].need() > h[j].need() }
func (h sideHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (sideHeap) Push(any)             {}
func (sideHeap) Pop() any             { return nil }
