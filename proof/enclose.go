package proof

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// enclose carries out an Enclose step: the rule Intervals on both sides of every neuron of a layer, or of the u, v and
// w of some products.
func (c *checker) enclose(s *sheet, step *certificate.Step) error {
	first := s.net.layerOf(step.Subject.Index)
	if first == 0 || first == len(s.net.layers) {
		return errMisfit
	}
	seen := map[int][]interval{}
	end := first + 1
	for s.net.layers[end-1].factors != nil && s.net.layers[end].factors != nil {
		end++
	}
	for k := first; k < end; k++ {
		l := &s.net.layers[k]
		for i, z := range s.sums(l, seen) {
			b := &s.own()[l.start+i]
			*b = b.common(z)
			if b.lo > b.hi {
				c.close(s.scope)
				return nil
			}
			s.follow(l, l.start+i)
		}
	}
	return nil
}

// sums encloses each z of a layer. It remembers the h of each layer that it reads.
func (s *sheet) sums(l *layer, seen map[int][]interval) []interval {
	z := make([]interval, l.size)
	for i := range z {
		var lo, hi, magnitude float64
		products := 4
		for t := range l.terms {
			h := s.passed(l.terms[t].From, seen)
			cols, weights := l.terms[t].row(i)
			for c, w := range weights {
				if x := h[cols[c]]; w != 0 && x != (interval{}) {
					a, b := w*x.lo, w*x.hi
					if w < 0 {
						a, b = b, a
					}
					lo, hi = lo+a, hi+b
					magnitude += math.Abs(a) + math.Abs(b)
				}
			}
			products += len(weights)
		}
		rounding := float64(products) * unit
		err := (l.radius + rounding) * (magnitude + tiny) * (1 + rounding)
		var bias float64
		if l.bias != nil {
			bias = l.bias[i]
		}
		if l.biasRadius != nil {
			err += l.biasRadius[i]
		}
		err = (err + 2*unit*(magnitude+math.Abs(bias)) + tiny) * (1 + 4*unit)
		z[i] = everything
		if err <= math.MaxFloat64 && math.Abs(lo+bias)+math.Abs(hi+bias) <= math.MaxFloat64 {
			z[i] = interval{lo + bias - err, hi + bias + err}
		}
	}
	return z
}

// passed encloses each h of layer k. It looks through a sum that has no bounds of its own.
func (s *sheet) passed(k int, seen map[int][]interval) []interval {
	if h, known := seen[k]; known {
		return h
	}
	l := &s.net.layers[k]
	h := make([]interval, l.size)
	var through []interval
	for i := range h {
		h[i] = s.passes(l, l.start+i)
		if k == 0 || l.function != nil || h[i].hi-h[i].lo <= math.MaxFloat64 {
			continue
		}
		if through == nil {
			through = s.sums(l, seen)
		}
		h[i] = h[i].common(through[i])
	}
	seen[k] = h
	return h
}
