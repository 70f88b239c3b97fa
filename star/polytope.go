package star

import (
	"errors"
	"math"
	"slices"
)

// Polytope returns the points x with c·x ≤ d. It fails unless they form a bounded set that is not empty.
func Polytope(c [][]float64, d []float64) (*Star, error) {
	if len(c) == 0 || len(c[0]) == 0 {
		return nil, errors.New("a polytope needs constraints on at least one coordinate")
	}
	n := len(c[0])
	if err := checkRows(c, d, n); err != nil {
		return nil, err
	}
	// A convex set that meets a box and stays clear of its faces lies inside it.
	for limit, tries := 16*distance(c, d), 0; tries < 5 && limit < 1e300; limit, tries = limit*1024, tries+1 {
		s, ok := fit(c, d, slices.Repeat([]float64{-limit}, n), slices.Repeat([]float64{limit}, n))
		if !ok || slices.Min(s.Lower) < -limit/2 || slices.Max(s.Upper) > limit/2 {
			continue
		}
		for i := 0; i < 2 && ok; i++ { // the solver's tolerances are relative to the box
			s, ok = fit(c, d, s.Lower, s.Upper)
		}
		if ok {
			return s, nil
		}
	}
	return nil, errors.New("the polytope is empty or unbounded; give constraints that bound every coordinate on both sides")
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

// fit returns the part of a box with c·x ≤ d, as a star whose variables have the tightest bounds.
func fit(c [][]float64, d, lo, hi []float64) (*Star, bool) {
	s, err := Box(lo, hi)
	if err != nil {
		return nil, false
	}
	s.Limits = slices.Clone(d)
	for _, row := range c {
		s.Constraints = append(s.Constraints, slices.Clone(row))
	}
	var ok bool
	s.Lower, s.Upper, ok = s.Bounds()
	return s, ok
}
