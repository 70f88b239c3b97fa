package stars

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// leave applies the layer's function. Each neuron that is not linear within its bounds becomes a
// variable only now, since the rows that relax it would not have changed the others' bounds.
func (w *walker) leave(s *star) error {
	l := &w.r.Layers[s.layer]
	if s.layer == 0 {
		return nil
	}
	w.relaxed = w.relaxed[:0]
	for i := range l.Free {
		switch z := w.z(l, i, &s.box); {
		case w.isOpen(s, l, i):
			w.relaxed = append(w.relaxed, i)
		case s.neurons[i].hi <= -s.neurons[i].lo:
			w.pass(l.Start+i, quantity{err: max(s.neurons[i].hi, 0)})
		default:
			z.err += max(-s.neurons[i].lo, 0)
			w.pass(l.Start+i, z)
		}
	}
	s.history.record(s, l)
	variables, rows := s.box.variables+len(w.relaxed), 4*len(w.relaxed)
	if l.IsReLU() {
		rows /= 2
	}
	if err := w.afford(variables, s.lp.Rows()+rows); err != nil {
		return err
	}
	s.lp.Reserve(rows, len(w.relaxed))
	w.carryPoints(s, l, kernel.Width[float64](1+variables))
	w.widen(kernel.Width[float64](1+variables), l)
	for _, i := range w.relaxed {
		if err := w.relax(s, l, i); err != nil {
			return err
		}
	}
	return nil
}

// carryPoints keeps a few well-spread points, extended by the true values of the relaxed neurons.
func (w *walker) carryPoints(s *star, l *layered.Layer, lanes int) {
	w.chosen, w.carried = w.chosen[:0], w.carried[:0]
	for lane := 1; lane <= min(s.box.variables, fewVariables) && len(s.points) > 0; lane++ {
		least, greatest := s.extremes(lane)
		for _, at := range [...]int{least, greatest} {
			if !slices.Contains(w.chosen, at) {
				w.chosen = append(w.chosen, at)
			}
		}
	}
	for n, at := range w.chosen {
		point := s.points[at:][:s.box.lanes()]
		w.carried = append(w.carried, point[:1+s.box.variables]...)
		for _, i := range w.relaxed {
			y, _ := l.Func.Eval(kernel.Active[float64]().Dot(point, w.z(l, i, &s.box).form))
			w.carried = append(w.carried, y)
		}
		w.carried = append(w.carried, make([]float64, (n+1)*lanes-len(w.carried))...)
	}
	s.points, w.carried = w.carried, s.points
}

// relax makes a variable of neuron i, held near its z by a polygon.
func (w *walker) relax(s *star, l *layered.Layer, i int) error {
	n, j := s.neurons[i], l.Start+i
	lo, hi := l.Func.Range(n.lo, n.hi)
	if !(hi-lo+(n.hi-n.lo) <= math.MaxFloat64) {
		return ErrUnbounded
	}
	lane, firstRow := s.addVariable(lo, hi), s.lp.Rows()
	size, z := s.box.size[lane], w.z(l, i, &s.box)
	w.passVariable(j, lane, &s.box)
	w.facets = relax.Facets(w.facets[:0], l.Func, n.lo, n.hi)
	for _, f := range w.facets {
		w.row = append(w.row[:0], make([]float64, len(z.form))...)
		kernel.Active[float64]().Axpy(w.row, z.form, -f.Slope)
		w.row[lane] = 1
		steep := math.Abs(f.Slope)
		if gap := (quantity{w.row, steep * z.err, steep*z.size + size}); f.Upper {
			s.require(gap, math.Inf(-1), f.Intercept)
		} else {
			s.require(gap, f.Intercept, math.Inf(1))
		}
	}
	s.history.relaxed(relaxation{s.layer, j, lane, firstRow, s.lp.Rows()})
	return nil
}
