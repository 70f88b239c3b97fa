package domain

import (
	"math"
	"slices"
)

// A Hull is a box that grows. It starts empty, with Lo above Hi.
type Hull struct{ Lo, Hi []float64 }

// NewHull returns the empty hull in n dimensions.
func NewHull(n int) Hull {
	return Hull{slices.Repeat([]float64{math.Inf(1)}, n), slices.Repeat([]float64{math.Inf(-1)}, n)}
}

// Add widens h to hold a box.
func (h Hull) Add(lo, hi []float64) {
	for i := range h.Lo {
		h.Lo[i], h.Hi[i] = min(h.Lo[i], lo[i]), max(h.Hi[i], hi[i])
	}
}

// IsEmpty reports whether h holds no point.
func (h Hull) IsEmpty() bool {
	for i, lo := range h.Lo {
		if lo > h.Hi[i] {
			return true
		}
	}
	return false
}

// holds reports whether other lies within h.
func (h Hull) holds(other Hull) bool {
	for i, lo := range h.Lo {
		if !(lo <= other.Lo[i] && other.Hi[i] <= h.Hi[i]) {
			return false
		}
	}
	return true
}

// intersect narrows h to what other holds as well.
func (h Hull) intersect(other Hull) {
	for i := range other.Lo {
		h.Lo[i], h.Hi[i] = max(h.Lo[i], other.Lo[i]), min(h.Hi[i], other.Hi[i])
	}
}
