package stars

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// choice is a walker's scratch storage.
type choice struct {
	relaxed, chosen     []int
	areas, carried, row []float64
	facets              []relax.Facet
}

// level returns the level that the refinement gives neuron j, short of promotion.
func (w *walker) level(j int) int {
	if origin := w.r.Origin[j]; w.levels != nil && w.levels[origin.Node] != nil {
		return w.levels[origin.Node][origin.Index]
	}
	return w.Level
}

// promote gives level 1 to the layer's neurons whose relaxations have the greatest areas.
func (w *walker) promote(s *star, l *layered.Layer) {
	if w.Best == 0 {
		return
	}
	w.chosen, w.areas = w.chosen[:0], w.areas[:0]
	for i, n := range s.neurons {
		w.areas = append(w.areas, 0)
		if w.isOpen(s, l, i) {
			w.chosen, w.areas[i] = append(w.chosen, i), area(l.Func, n.lo, n.hi)
		}
	}
	slices.SortStableFunc(w.chosen, func(i, j int) int { return cmp.Compare(w.areas[j], w.areas[i]) })
	for _, i := range w.chosen[:min(w.Best, len(w.chosen))] {
		s.neurons[i].level = max(s.neurons[i].level, 1)
	}
}

// area returns the area between the lines that bound f on [l, u]; for ReLU, that of the triangle.
func area(f relax.Func, l, u float64) float64 {
	if f == (relax.ReLU{}) {
		return -l * u / 2
	}
	r := f.Relax(l, u)
	below, above := r.Lower.At(r.Lower.Start), r.Upper.At(r.Upper.Start)
	return (u - l) * ((above.Slope-below.Slope)*(l+u)/2 + above.Intercept - below.Intercept)
}

// narrowest is the width below which the range of a smooth function is not cut again.
const narrowest = 0.01

// cutOf returns where to cut a neuron next, if anywhere, and the level of its two pieces.
func cutOf(f relax.Func, n neuron) (at float64, level int, ok bool) {
	switch {
	case f == relax.ReLU{}:
		return 0, n.level, n.level > 0 && n.straddles(0)
	case relax.SShaped(f) && n.level >= 0 && n.straddles(0):
		return 0, n.level, true
	case n.level <= 0 || !(n.hi-n.lo >= narrowest && n.hi-n.lo <= math.MaxFloat64):
		return 0, 0, false
	case relax.SShaped(f):
		return bestCut(f, n.lo, n.hi), n.level - 1, true
	}
	at = n.lo/2 + n.hi/2
	return at, n.level - 1, n.lo < at && at < n.hi
}

// bestCut returns the tenth of [l, u] at which the two pieces' triangles have the least area.
func bestCut(f relax.Func, l, u float64) float64 {
	best, least := l/2+u/2, math.Inf(1)
	for i := 1.0; i < 10; i++ {
		at := l + i*((u-l)/10)
		if sum := triangle(f, l, at) + triangle(f, at, u); sum < least {
			best, least = at, sum
		}
	}
	return best
}

// triangle returns the area between the chord of f on [l, u] and its tangents at both ends.
func triangle(f relax.Func, l, u float64) float64 {
	atL, p := f.Eval(l)
	atU, q := f.Eval(u)
	if p == q {
		return 0
	}
	k := (atU - atL) / (u - l)
	return (u - l) * (u - l) / 2 * math.Abs((k-p)*(q-k)/(q-p))
}
