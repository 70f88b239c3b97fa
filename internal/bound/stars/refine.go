package stars

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A history lets a star be computed again with one more cut. Its methods do nothing on nil.
type history struct {
	region      *layered.Region // the bounds that the neurons had, cuts included
	cuts        []cut
	from        int // the layer of the latest cut: the bounds of earlier ones would not change
	relaxations []relaxation
}

// A cut confines a neuron's z.
type cut struct {
	neuron int
	interval
}

// A relaxation records the variable and the rows of a neuron.
type relaxation struct{ layer, neuron, lane, firstRow, endRow int }

func (h *history) bounds(r *layered.Region) *layered.Region {
	if h == nil {
		return r
	}
	return h.region
}

// replay makes the cuts in the star's layer, and reports whether its bounds are already the best.
func (h *history) replay(w *walker, s *star) bool {
	if h == nil {
		return false
	}
	l := &w.r.Layers[s.layer]
	for _, c := range h.cuts {
		if c.neuron >= l.Start && c.neuron < l.End() {
			s.restrict(w.z(l, c.neuron-l.Start, &s.box), c.lo, c.hi)
		}
	}
	return s.layer < h.from
}

func (h *history) record(s *star, l *layered.Layer) {
	if h != nil {
		for i, n := range s.neurons {
			h.region.Lo[l.Start+i], h.region.Hi[l.Start+i] = n.lo, n.hi
		}
	}
}

func (h *history) relaxed(r relaxation) {
	if h != nil {
		h.relaxations = append(h.relaxations, r)
	}
}

// Refine replaces the star by two, cut at the neuron that is most to blame for the point that
// [Leaf.Meet] last returned. It reports false if no neuron is left to cut.
func (f *Leaf) Refine() bool {
	h := f.s.history
	culprit, at, ok := f.blame()
	if !ok {
		return false
	}
	for _, side := range [...]interval{{at, math.Inf(1)}, {math.Inf(-1), at}} {
		cuts := append(slices.Clip(h.cuts), cut{culprit.neuron, side})
		child := &history{region: h.region.Clone(), cuts: cuts, from: culprit.layer}
		child.region.Narrow(culprit.neuron, side.lo, side.hi)
		f.w.pushInput().history = child
	}
	return true
}

// blame returns the relaxation that gains the point most: its distance from the neuron's true function,
// times the multipliers of the rows that hold it back.
func (f *Leaf) blame() (culprit relaxation, cutAt float64, ok bool) {
	w, h := f.w, f.s.history
	f.duals = f.trial.lp.Duals(f.duals[:0])
	best := -1.0
	for _, r := range h.relaxations {
		l := &w.r.Layers[r.layer]
		bounds := interval{h.region.Lo[r.neuron], h.region.Hi[r.neuron]}
		at, _, cuttable := cutOf(l.Func, neuron{bounds, 1})
		y, _ := l.Func.Eval(kernel.Active[float64]().Dot(f.point, w.z(l, r.neuron-l.Start, &f.s.box).form))
		pull := 1e-9 // so that the distance decides where no row binds
		for _, d := range f.duals[r.firstRow:r.endRow] {
			pull += math.Abs(d)
		}
		if score := pull * math.Abs(f.point[r.lane]-y); cuttable && score > best {
			culprit = r
			cutAt = at
			best = score
		}
	}
	return culprit, cutAt, best >= 0
}
