package stars

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
)

// A Star is the set of points within Radius, coordinate by coordinate, of Center + Basis·a, for the
// variables a that satisfy its predicate: Lower ≤ a ≤ Upper and Constraints·a ≤ Limits.
//
// Operations only append variables, so the first ones of a result are those of the star it came from:
// after [Box] or [Polytope], the network's input. Stars share storage, and must not be changed.
// Methods that return no error expect a star that passes [Star.Validate].
type Star struct {
	Center      []float64   `json:"center"`
	Basis       [][]float64 `json:"basis"` // a row for each coordinate, a column for each variable
	Radius      []float64   `json:"radius"`
	Lower       []float64   `json:"lower"`
	Upper       []float64   `json:"upper"`
	Constraints [][]float64 `json:"constraints"`
	Limits      []float64   `json:"limits"`
}

// Box returns the set whose coordinates are its variables, with the given bounds.
func Box(lo, hi []float64) *Star {
	n := len(lo)
	s := &Star{Center: make([]float64, n), Radius: make([]float64, n), Lower: lo, Upper: hi}
	unit := make([]float64, 2*n+1) // every row is a window on it
	unit[n] = 1
	for i := range n {
		s.Basis = append(s.Basis, unit[n-i:][:n:n])
	}
	return s
}

// isBox reports whether the coordinates of s are its variables, in the basis that [Box] makes. Unlike
// a look at every entry, that takes time in proportion to the dimension.
func (s *Star) isBox() bool {
	n := len(s.Lower)
	if n == 0 || len(s.Basis) != n || len(s.Center) != n || len(s.Radius) != n {
		return false
	}
	for i, row := range s.Basis {
		if len(row) != n || &row[i] != &s.Basis[0][0] || s.Center[i] != 0 || s.Radius[i] != 0 {
			return false
		}
	}
	isZero := func(x []float64) bool { return !slices.ContainsFunc(x, func(v float64) bool { return v != 0 }) }
	return s.Basis[0][0] == 1 && isZero(s.Basis[0][1:]) && isZero(s.Basis[n-1][:n-1])
}

func (s *Star) load(p *predicate) {
	p.lp.Reset()
	p.box.reset()
	p.points = p.points[:0]
	for j := range s.Lower {
		p.addVariable(s.Lower[j], s.Upper[j])
	}
	p.lp.Reserve(len(s.Limits), 0)
	for i, row := range s.Constraints {
		p.lp.AddRow(row, math.Inf(-1), s.Limits[i])
	}
}

// coordinate returns coordinate i, with form as its storage.
func (s *Star) coordinate(i int, b *box, form []float64) quantity {
	form[0] = s.Center[i]
	fill(form[1:], s.Basis[i])
	return b.quantity(form, s.Radius[i])
}

// solver returns a solver loaded with the predicate.
func (s *Star) solver() *lp.Solver {
	var p predicate
	s.load(&p)
	return &p.lp
}

// enclose returns bounds on each coordinate that ignore the constraints.
func (s *Star) enclose() (lo, hi []float64) {
	if s.isBox() {
		return s.Lower, s.Upper
	}
	var b box
	b.reset()
	for j := range s.Lower {
		b.add(s.Lower[j], s.Upper[j])
	}
	form := make([]float64, b.lanes())
	for i := range s.Center {
		v := everything()
		v.narrow(b.enclose(s.coordinate(i, &b, form)))
		lo, hi = append(lo, v.lo), append(hi, v.hi)
	}
	return lo, hi
}

// require adds constraints that admit every point at which coordinate i of other, a set over the same
// variables, can be at most limits[i].
func (s *Star) require(other *Star, limits []float64) {
	var p predicate
	(&Star{Lower: s.Lower, Upper: s.Upper}).load(&p)
	form := make([]float64, p.box.lanes())
	for i, limit := range limits {
		p.require(other.coordinate(i, &p.box, form), math.Inf(-1), limit)
	}
	s.Constraints, s.Limits = slices.Clip(s.Constraints), slices.Clip(s.Limits)
	s.addRows(&p.lp)
}

// addRows appends the finite sides of a solver's rows.
func (s *Star) addRows(solver *lp.Solver) {
	n := solver.Variables()
	storage := make([]float64, 0, solver.Rows()*n)
	add := func(a []float64, sign, limit float64) {
		if limit <= math.MaxFloat64 {
			storage = append(storage, make([]float64, n)...)
			row := slices.Clip(storage[len(storage)-n:])
			for j, w := range a {
				row[j] += sign * w
			}
			s.Constraints, s.Limits = append(s.Constraints, row), append(s.Limits, limit)
		}
	}
	for i := range solver.Rows() {
		a, lo, hi := solver.Row(i)
		add(a, -1, -lo)
		add(a, 1, hi)
	}
}
