package proof

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// span is the step of that name.
func (s *sheet) span(k int) error {
	if k == 0 {
		return errMisfit
	}
	if k < s.allowed.layers { // which may date from far wider bounds
		s.allowed = s.allowed.renewed()
	}
	s.narrowByIntervals(&s.net.layers[k], map[int][]shape{})
	return nil
}

// enclose is the step of that name, which names a layer by a neuron. It takes the u, v and w of products together.
func (c *checker) enclose(s *sheet, step *certificate.Step) error {
	layers, k := s.net.layers, s.net.layerOf(step.Subject.Index)
	if k == 0 || k == len(layers) {
		return errMisfit
	}
	seen := map[int][]shape{}
	s.narrowByIntervals(&layers[k], seen)
	for ; layers[k].factors != nil && layers[k+1].factors != nil; k++ {
		s.narrowByIntervals(&layers[k+1], seen)
	}
	if s.crossed {
		c.close(s.scope)
	}
	return nil
}

// narrowByIntervals narrows a layer by summing shapes that have no symbols.
func (s *sheet) narrowByIntervals(l *layer, seen map[int][]shape) {
	wanted := make([]bool, l.size)
	for i := range wanted {
		wanted[i] = !s.net.plain || !l.relu || s.bounds[l.start+i].hi > 0
	}
	for i, f := range s.spanned(l, wanted, seen) {
		s.meet(l.start+i, f.bounds())
		if s.crossed {
			return
		}
		s.follow(l, l.start+i)
	}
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
		unbounded[i] = l.function == nil && l.start > 0 && !(b.hi-b.lo <= math.MaxFloat64)
	}
	var own []shape
	if slices.Contains(unbounded, true) {
		own = s.spanned(l, unbounded, seen)
	} else {
		own = make([]shape, l.size)
	}
	for i := range bounds {
		if !unbounded[i] {
			own[i] = shapeOf(s.passes(l, l.start+i))
		}
	}
	return own
}
