package stars

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A star is a predicate part of the way through a layer. Its forms are the walker's.
type star struct {
	predicate
	layer   int
	neurons []neuron // the layer's free ones
	next    int      // the first of them that may still be cut
	fresh   int      // the first of them whose bounds are older than the last cut
	loose   bool     // it has been cut since its box was fitted
	history *history // nil unless the job is refinable
}

// A neuron has bounds on its z, and the cuts that it has still to get.
type neuron struct {
	interval
	level int
}

func (s *star) copyFrom(t *star) {
	s.predicate.copyFrom(&t.predicate)
	s.neurons = append(s.neurons[:0], t.neurons...)
	s.layer = t.layer
	s.next = t.next
	s.fresh = t.fresh
	s.loose = t.loose
	s.history = t.history
}

// fewVariables is the most for which fitting a star's box saves more solves than it takes.
const fewVariables = 12

// enter bounds the neurons of a star's new layer, and gives them their levels.
func (w *walker) enter(s *star) error {
	l := &w.r.Layers[s.layer]
	s.neurons = s.neurons[:0]
	s.next = 0
	s.fresh = l.Free
	known := s.history.bounds(w.r)
	for j := l.Start; j < l.Start+l.Free; j++ {
		s.neurons = append(s.neurons, neuron{interval{known.Lo[j], known.Hi[j]}, w.level(j)})
	}
	if s.history.replay(w, s) {
		return nil
	}
	open := w.filter(s, l)
	if s.loose && s.box.variables <= min(fewVariables, open) {
		if err := w.shrink(w.ctx, &s.predicate); err != nil {
			return err
		}
		s.loose = false
		w.filter(s, l)
	}
	if err := w.bound(s, l, 0, l.Free); err != nil {
		return err
	}
	w.promote(s, l)
	return nil
}

// filter narrows the neurons by the star's box, and returns how many are not known to be linear.
func (w *walker) filter(s *star, l *layered.Layer) (open int) {
	for i := range s.neurons {
		if w.isOpen(s, l, i) {
			s.neurons[i].narrow(s.box.enclose(w.z(l, i, &s.box)))
			if w.isOpen(s, l, i) {
				open++
			}
		}
	}
	return open
}

// isOpen reports whether neuron i of the layer needs a cut or a relaxation, as far as is known.
func (w *walker) isOpen(s *star, l *layered.Layer, i int) bool {
	return !l.IsReLU() || s.neurons[i].straddles(blur(quantity{err: w.err[l.Start+i], size: w.size[l.Start+i]}))
}

// bound tightens the open neurons of the layer from first up to end.
func (w *walker) bound(s *star, l *layered.Layer, first, end int) error {
	if s.lp.Rows() == 0 { // the box has said all
		return nil
	}
	for i := first; i < end; i++ {
		if !w.isOpen(s, l, i) {
			continue
		}
		n, need := &s.neurons[i], needRange
		if l.IsReLU() {
			need = needTriangle
			if n.level > 0 {
				need = needSign
			}
		}
		w.queue(&s.predicate, task{quantity: w.z(l, i, &s.box), bounds: &n.interval, need: need})
	}
	if len(w.tasks)*s.lp.Rows()*s.lp.Variables() > 1<<14 && len(w.idle) > 0 {
		return w.tightenTogether(&s.predicate)
	}
	return w.tighten(w.ctx, &s.predicate)
}

// refresh brings up to date the bounds of the next neurons, as far as the first that may be cut.
func (w *walker) refresh(s *star, l *layered.Layer) error {
	for s.fresh = s.next; s.fresh < len(s.neurons); {
		s.fresh++
		if _, _, cut := cutOf(l.Func, s.neurons[s.fresh-1]); cut {
			break
		}
	}
	return w.bound(s, l, s.next, s.fresh)
}

// refineLayer visits the rest of the layer's neurons in order, and cuts those whose levels say so.
func (w *walker) refineLayer(s *star) error {
	l := &w.r.Layers[s.layer]
	for w.share(); s.next < len(s.neurons); {
		if s.next >= s.fresh {
			if err := w.refresh(s, l); err != nil {
				return err
			}
		}
		n := &s.neurons[s.next]
		if n.lo > n.hi {
			return errEmpty
		}
		at, level, ok := cutOf(l.Func, *n)
		if !ok || !w.isOpen(s, l, s.next) {
			s.next++
			continue
		}
		if err := w.afford(s.lp.Variables(), s.lp.Rows()); err != nil {
			return err
		}
		n.level = level
		s.fresh = s.next + 1
		s.loose = true
		upper, z := w.push(), w.z(l, s.next, &s.box)
		upper.copyFrom(s)
		upper.restrict(z, at, math.Inf(1))
		s.restrict(z, math.Inf(-1), at)
		upper.neurons[s.next].lo, n.hi = at, at
		w.share()
	}
	return w.ctx.Err()
}
