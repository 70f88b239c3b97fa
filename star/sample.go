package star

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/kernel"
	"github.com/lodestar-verifier/lodestar/internal/lp"
)

func dot(x, y []float64) float64 { return kernel.Active[float64]().Dot(x, y) }

// Sample returns n points of s, or none if it is empty: the images of [Star.SampleVariables].
func (s *Star) Sample(rng *rand.Rand, n int) [][]float64 { return Union{s}.Sample(rng, n) }

// SampleVariables returns n points of the predicate, or none if it is empty. They come from a
// hit-and-run walk from its Chebyshev centre, and so tend to the uniform distribution.
func (s *Star) SampleVariables(rng *rand.Rand, n int) (points [][]float64) {
	for w := newWalk(s, rng); w != nil && len(points) < n; {
		points = append(points, w.next())
	}
	return points
}

// A walk moves through a predicate. Distances are relative to each variable's range.
type walk struct {
	*Star
	rng           *rand.Rand
	at, direction []float64
	limits        []float64   // a little loose, or rounding alone would block a move along a face
	chords        [][]float64 // span the predicate, if it is so flat that random directions go nowhere
}

// newWalk returns nil if it finds no point of the predicate.
func newWalk(s *Star, rng *rand.Rand) *walk {
	centre, radius := s.chebyshev()
	if centre == nil {
		return nil
	}
	w := &walk{Star: s, rng: rng, at: centre, direction: make([]float64, len(centre))}
	for i, a := range s.Constraints {
		size := 0.0
		for j, weight := range a {
			size += math.Abs(weight) * max(-s.Lower[j], s.Upper[j])
		}
		w.limits = append(w.limits, s.Limits[i]+1e-12*size)
	}
	if radius < 1e-4 {
		w.findChords()
	}
	return w
}

// chebyshev returns the centre and the radius of the largest ball in the predicate, or nil.
func (s *Star) chebyshev() (centre []float64, radius float64) {
	var solver lp.Solver
	n := s.Variables()
	for j := range n {
		solver.AddVariable(s.Lower[j], s.Upper[j])
	}
	solver.AddVariable(0, 1)
	row := make([]float64, n+1)
	for j := range n {
		for _, side := range [...][2]float64{{1, s.Upper[j]}, {-1, -s.Lower[j]}} {
			row[j], row[n] = side[0], s.Upper[j]-s.Lower[j]
			solver.AddRow(row, math.Inf(-1), side[1])
		}
		row[j] = 0
	}
	for i, a := range s.Constraints {
		copy(row, a)
		row[n] = 0
		for j, w := range a {
			row[n] = math.Hypot(row[n], w*(s.Upper[j]-s.Lower[j]))
		}
		solver.AddRow(row, math.Inf(-1), s.Limits[i])
	}
	clear(row)
	row[n] = -1
	point := minimiser(&solver, row)
	if point == nil {
		return nil, 0
	}
	return point[:n], point[n]
}

// minimiser returns a feasible point that minimises the objective, or nil.
func minimiser(solver *lp.Solver, objective []float64) []float64 {
	solver.SetObjective(objective)
	if solver.Minimize(context.Background()).Status != lp.Optimal {
		return nil
	}
	return solver.Point([]float64{})
}

// findChords joins opposite vertices in random directions, and moves to the mean of them all.
func (w *walk) findChords() {
	solver, k := w.set().Solver(), kernel.Active[float64]()
	for range 2 * len(w.at) {
		objective := make([]float64, len(w.at))
		for j := range objective {
			if width := w.Upper[j] - w.Lower[j]; width > 0 {
				objective[j] = w.rng.NormFloat64() / width
			}
		}
		from := minimiser(solver, objective)
		k.Axpy(objective, slices.Clone(objective), -2)
		if to := minimiser(solver, objective); from != nil && to != nil {
			share := 1 / float64(len(w.chords)+2)
			for j := range to {
				w.at[j] += share * ((from[j]+to[j])/2 - w.at[j])
				to[j] -= from[j]
			}
			w.chords = append(w.chords, to)
		}
	}
}

// next takes some steps and returns the point reached.
func (w *walk) next() []float64 {
	for range 4 + min(len(w.at), 32) {
		w.aim()
		if lo, hi := w.chord(); hi-lo <= math.MaxFloat64 {
			t := lo + (hi-lo)*w.rng.Float64()
			for j, d := range w.direction {
				w.at[j] = max(w.Lower[j], min(w.at[j]+t*d, w.Upper[j]))
			}
		}
	}
	return slices.Clone(w.at)
}

func (w *walk) aim() {
	clear(w.direction)
	for _, chord := range w.chords {
		kernel.Active[float64]().Axpy(w.direction, chord, w.rng.NormFloat64())
	}
	if w.chords == nil {
		for j := range w.direction {
			w.direction[j] = w.rng.NormFloat64() * (w.Upper[j] - w.Lower[j])
		}
	}
}

// chord returns how far the walk can go backwards and forwards along its direction.
func (w *walk) chord() (lo, hi float64) {
	lo, hi = math.Inf(-1), math.Inf(1)
	limit := func(rate, room float64) {
		if rate > 0 {
			hi = min(hi, max(room, 0)/rate)
		} else if rate < 0 {
			lo = max(lo, max(room, 0)/rate)
		}
	}
	for j, d := range w.direction {
		limit(d, w.Upper[j]-w.at[j])
		limit(-d, w.at[j]-w.Lower[j])
	}
	for i, a := range w.Constraints {
		limit(dot(a, w.direction), w.limits[i]-dot(a, w.at))
	}
	return lo, hi
}
