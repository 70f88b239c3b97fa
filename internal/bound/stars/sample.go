package stars

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
)

func dot(x, y []float64) float64 { return kernel.Active[float64]().Dot(x, y) }

// Sample returns n points of s, or none if it is empty: the images of [Star.SampleVariables].
func (s *Star) Sample(rng *rand.Rand, n int) [][]float64 { return Union{s}.Sample(rng, n) }

// SampleVariables returns n points of the predicate, or none if it is empty. They come from a
// hit-and-run walk from well inside it, and so tend to the uniform distribution.
func (s *Star) SampleVariables(rng *rand.Rand, n int) (points [][]float64) {
	for w := newSampler(s, rng); w != nil && len(points) < n; {
		points = append(points, w.next())
	}
	return points
}

// A sampler moves through a predicate. Distances are relative to each variable's range.
type sampler struct {
	*Star
	rng           *rand.Rand
	at, direction []float64
	limits        []float64   // a little loose, or rounding alone would block a move along a face
	chords        [][]float64 // span the predicate, if it is so flat that random directions go nowhere
}

// newSampler returns nil if it finds no point of the predicate.
func newSampler(s *Star, rng *rand.Rand) *sampler {
	centre, radius := s.inside()
	if centre == nil {
		return nil
	}
	w := &sampler{Star: s, rng: rng, at: centre, direction: make([]float64, len(centre))}
	for i, a := range s.Constraints {
		size := 0.0
		for j, weight := range a {
			size += math.Abs(weight) * max(-s.Lower[j], s.Upper[j])
		}
		w.limits = append(w.limits, s.Limits[i]+1e-12*size)
	}
	if radius == 0 {
		w.findChords()
	}
	return w
}

// flat is the radius below which a predicate counts as having no interior.
const flat = 1e-4

// inside returns the centre and the radius of a ball in the predicate, or nil. The radius is at least
// half of the largest there is, or else zero and the predicate is flat.
func (s *Star) inside() (centre []float64, radius float64) {
	solver, lengths := s.solver(), make([]float64, len(s.Limits))
	for i, a := range s.Constraints {
		for j, w := range a {
			lengths[i] = math.Hypot(lengths[i], w*(s.Upper[j]-s.Lower[j]))
		}
	}
	for radius = 0.5; ; radius /= 2 {
		if radius < flat {
			radius = 0
		}
		for j, lo := range s.Lower {
			room := radius * (s.Upper[j] - lo)
			solver.SetBounds(j, lo+room, max(lo+room, s.Upper[j]-room))
		}
		for i, limit := range s.Limits {
			solver.SetRowBounds(i, math.Inf(-1), limit-radius*lengths[i])
		}
		centre = minimiser(solver, nil)
		if centre != nil || radius == 0 {
			return centre, radius
		}
	}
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
func (w *sampler) findChords() {
	solver, k := w.solver(), kernel.Active[float64]()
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

// next takes some steps and returns the point reached. Steps in random directions follow a predicate
// that lies aslant, but in many dimensions they are short; steps along the axes cross a box at once.
func (w *sampler) next() []float64 {
	for range min(4+len(w.at), 36, 4*len(w.limits)) {
		w.aim()
		if c := w.chord(); c.hi-c.lo <= math.MaxFloat64 {
			t := c.draw(w.rng)
			for j, d := range w.direction {
				w.at[j] = max(w.Lower[j], min(w.at[j]+t*d, w.Upper[j]))
			}
		}
	}
	if w.chords == nil {
		w.sweep()
	}
	return slices.Clone(w.at)
}

// sweep draws each variable afresh, from the range that the others leave it.
func (w *sampler) sweep() {
	rooms := make([]float64, len(w.limits))
	for i, a := range w.Constraints {
		rooms[i] = w.limits[i] - dot(a, w.at)
	}
	for j, at := range w.at {
		c := span{w.Lower[j] - at, w.Upper[j] - at}
		for i, a := range w.Constraints {
			c.limit(a[j], rooms[i])
		}
		w.at[j] = max(w.Lower[j], min(at+c.draw(w.rng), w.Upper[j]))
		for i, a := range w.Constraints {
			rooms[i] -= a[j] * (w.at[j] - at)
		}
	}
}

func (w *sampler) aim() {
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

// chord returns how far the walk can go along its direction.
func (w *sampler) chord() span {
	c := span{math.Inf(-1), math.Inf(1)}
	for j, d := range w.direction {
		c.limit(d, w.Upper[j]-w.at[j])
		c.limit(-d, w.at[j]-w.Lower[j])
	}
	for i, a := range w.Constraints {
		c.limit(dot(a, w.direction), w.limits[i]-dot(a, w.at))
	}
	return c
}

// A span is how far a step can go backwards and forwards.
type span struct{ lo, hi float64 }

// limit keeps to the steps t with rate·t ≤ room, and to zero in any case.
func (c *span) limit(rate, room float64) {
	if rate > 0 {
		c.hi = min(c.hi, max(room, 0)/rate)
	} else if rate < 0 {
		c.lo = max(c.lo, max(room, 0)/rate)
	}
}

func (c span) draw(rng *rand.Rand) float64 { return c.lo + (c.hi-c.lo)*rng.Float64() }
