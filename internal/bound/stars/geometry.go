package stars

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Dimension returns the number of coordinates.
func (s *Star) Dimension() int { return len(s.Center) }

// Variables returns the number of variables.
func (s *Star) Variables() int { return len(s.Lower) }

// Validate reports sizes that do not agree, numbers that are not finite, and bounds that cross.
func (s *Star) Validate() error {
	if err := s.validateBounds(); err != nil {
		return err
	}
	if len(s.Radius) != s.Dimension() || !roundoff.Finite(s.Radius...) || slices.Min(s.Radius) < 0 {
		return errors.New("a star needs a finite radius of zero or more for each coordinate")
	}
	if !s.isBox() {
		if err := checkRows(s.Basis, s.Center, s.Variables()); err != nil {
			return fmt.Errorf("basis and center: %w", err)
		}
	}
	if err := checkRows(s.Constraints, s.Limits, s.Variables()); err != nil {
		return fmt.Errorf("constraints and limits: %w", err)
	}
	return nil
}

func (s *Star) validateBounds() error {
	if s.Dimension() == 0 || len(s.Lower) != len(s.Upper) {
		return fmt.Errorf("a star cannot have %d coordinates, %d lower bounds and %d upper bounds",
			s.Dimension(), len(s.Lower), len(s.Upper))
	}
	for j, lo := range s.Lower {
		if width := s.Upper[j] - lo; !(width >= 0 && width <= math.MaxFloat64) {
			return fmt.Errorf("variable %d has the bounds [%v, %v]; they must be finite and in order",
				j, lo, s.Upper[j])
		}
	}
	return nil
}

// checkRows checks a matrix of the given width, and a vector with an entry for each of its rows.
func checkRows(rows [][]float64, vector []float64, width int) error {
	if len(rows) != len(vector) {
		return fmt.Errorf("the matrix has %d rows, but the vector has %d entries", len(rows), len(vector))
	}
	for i, row := range rows {
		if len(row) != width {
			return fmt.Errorf("row %d has %d entries, not %d", i, len(row), width)
		}
		if !roundoff.Finite(row...) || !roundoff.Finite(vector[i]) {
			return fmt.Errorf("row %d has a number that is not finite", i)
		}
	}
	return nil
}

// At returns Center + Basis·a.
func (s *Star) At(a []float64) []float64 {
	if s.isBox() {
		return slices.Clone(a[:s.Dimension()])
	}
	y := slices.Clone(s.Center)
	for i, row := range s.Basis {
		y[i] += dot(row, a)
	}
	return y
}

// Affine returns the points w·x + b for x in s.
func (s *Star) Affine(w [][]float64, b []float64) (*Star, error) { return only(Union{s}.Affine(w, b)) }

// Intersect returns the points x of s with h·x ≤ g.
func (s *Star) Intersect(h [][]float64, g []float64) (*Star, error) { return only(Union{s}.cut(h, g)) }

// only returns the result of an operation that maps one star to one.
func only(u Union, err error) (*Star, error) {
	if err != nil {
		return nil, err
	}
	return u[0], nil
}

// Bounds returns the least box that holds s, rounded outward. It reports false if s is empty.
func (s *Star) Bounds() (lo, hi []float64, ok bool) { return Union{s}.Bounds() }

// IsEmpty reports whether s is proved to hold no point. A predicate that fails by less than about a
// billionth of its variables' ranges may count as satisfiable.
func (s *Star) IsEmpty() bool {
	return s.solver().Minimize(context.Background()).Status == lp.Infeasible
}

// Contains reports whether s comes within tolerance of x in every coordinate. As with [Star.IsEmpty],
// false is proved and true is approximate.
func (s *Star) Contains(x []float64, tolerance float64) bool {
	if len(x) != s.Dimension() || !roundoff.Finite(x...) {
		return false
	}
	solver, isBox := s.solver(), s.isBox()
	for i, row := range s.Basis {
		offset := x[i] - s.Center[i]
		room := (s.Radius[i] + tolerance + math.Abs(offset)*roundoff.Ops2) * (1 + roundoff.Ops4)
		if isBox {
			solver.SetBounds(i, max(s.Lower[i], offset-room), min(s.Upper[i], offset+room))
		} else {
			solver.AddRow(row, offset-room, offset+room)
		}
	}
	return solver.Minimize(context.Background()).Status != lp.Infeasible
}
