package stars

import (
	"errors"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Polytope returns the points x with c·x ≤ d. It fails unless they form a bounded set that is not empty.
func Polytope(c [][]float64, d []float64) (*Star, error) {
	if len(c) == 0 || len(c[0]) == 0 {
		return nil, errors.New("a polytope needs constraints on at least one coordinate")
	}
	if err := checkRows(c, d, len(c[0])); err != nil {
		return nil, err
	}
	s := separate(c, d)
	if !roundoff.Finite(s.Lower...) || !roundoff.Finite(s.Upper...) {
		s = s.confine(16 * distance(c, d))
	}
	if s == nil || s.validateBounds() != nil || s.IsEmpty() {
		return nil, errors.New("the polytope is empty or unbounded; " +
			"give constraints that bound every coordinate on both sides")
	}
	return s, nil
}

// separate returns c·x ≤ d with the rows that have a single coefficient as bounds, rounded outward.
// The other bounds are infinite.
func separate(c [][]float64, d []float64) *Star {
	n, isUsed := len(c[0]), func(w float64) bool { return w != 0 }
	s := Box(slices.Repeat([]float64{math.Inf(-1)}, n), slices.Repeat([]float64{math.Inf(1)}, n))
	for i, row := range c {
		j := slices.IndexFunc(row, isUsed)
		if j < 0 || slices.ContainsFunc(row[j+1:], isUsed) {
			s.Constraints, s.Limits = append(s.Constraints, slices.Clone(row)), append(s.Limits, d[i])
			continue
		}
		end := d[i] / math.Abs(row[j])
		if math.Abs(row[j]) != 1 && d[i] != 0 {
			end = math.Nextafter(end, math.Inf(1))
		}
		if row[j] > 0 {
			s.Upper[j] = min(s.Upper[j], end)
		} else {
			s.Lower[j] = max(s.Lower[j], -end)
		}
	}
	return s
}

// confine returns s with finite bounds, looking first within a limit of the origin, or nil if it finds none.
// A convex set that meets a box and stays clear of its faces lies inside it.
func (s *Star) confine(limit float64) *Star {
	for tries := 0; tries < 5 && limit < 1e300; limit, tries = limit*1024, tries+1 {
		t := *s
		t.Lower, t.Upper = slices.Clone(s.Lower), slices.Clone(s.Upper)
		for j := range t.Lower {
			t.Lower[j], t.Upper[j] = max(t.Lower[j], -limit), min(t.Upper[j], limit)
		}
		shrunk, ok := t.fit()
		if !ok || slices.Min(t.Lower) < -limit/2 || slices.Max(t.Upper) > limit/2 {
			continue
		}
		for i := 0; i < 2 && ok && shrunk; i++ {
			shrunk, ok = t.fit()
		}
		if ok {
			return &t
		}
	}
	return nil
}

// fit gives the variables of a box with constraints their tightest bounds, and reports false if it is empty.
// The solver's tolerances are relative to the box, so it tells if that shrank enough for another fit to gain.
func (s *Star) fit() (shrunk, ok bool) {
	if s.validateBounds() != nil {
		return false, false
	}
	lo, hi, ok := s.Bounds()
	for j := range lo {
		shrunk = shrunk || 256*(hi[j]-lo[j]) < s.Upper[j]-s.Lower[j]
	}
	s.Lower, s.Upper = lo, hi
	return shrunk, ok
}

// distance returns about how far the farthest of the constraints' planes is from the origin, or 1.
func distance(c [][]float64, d []float64) float64 {
	farthest := 0.0
	for i, row := range c {
		if steepest := max(slices.Max(row), -slices.Min(row)); steepest > 0 {
			farthest = max(farthest, math.Abs(d[i])/steepest)
		}
	}
	if farthest == 0 {
		return 1
	}
	return min(farthest, 1e290)
}
