package proof

import (
	"math"
	"slices"
)

// span is the step of that name: it sums shapes that have no symbols.
func (s *sheet) span(k int) error {
	if k == 0 {
		return errMisfit
	}
	if k < s.allowed.layers { // which may date from far wider bounds
		s.allowed = s.allowed.renewed()
	}
	l := &s.net.layers[k]
	wanted := make([]bool, l.size)
	for i := range wanted {
		wanted[i] = !l.relu || s.bounds[l.start+i].hi > 0
	}
	for i, f := range s.spanned(l, wanted, map[int][]shape{}) {
		s.meet(l.start+i, f.bounds())
	}
	return nil
}

// spanned returns the shapes of the wanted z of l. It looks through the sums that have no bounds of their own, and
// remembers each layer that it reads.
func (s *sheet) spanned(l *layer, wanted []bool, seen map[int][]shape) []shape {
	own := make([]shape, l.size)
	l.sumShapes(own, wanted, func(k int) []shape {
		if seen[k] == nil {
			seen[k] = s.ranges(&s.net.layers[k], seen)
		}
		return seen[k]
	})
	return own
}

// ranges returns the shapes of the h of l.
func (s *sheet) ranges(l *layer, seen map[int][]shape) []shape {
	bounds, unbounded := s.bounds[l.start:][:l.size], make([]bool, l.size)
	for i, b := range bounds {
		unbounded[i] = !l.relu && l.start > 0 && !(b.hi-b.lo <= math.MaxFloat64)
	}
	var own []shape
	if slices.Contains(unbounded, true) {
		own = s.spanned(l, unbounded, seen)
	} else {
		own = make([]shape, l.size)
	}
	for i, b := range bounds {
		if l.relu {
			b = interval{max(b.lo, 0), max(b.hi, 0)}
		}
		if !unbounded[i] {
			own[i] = shapeOf(b)
		}
	}
	return own
}
