// Package lp solves small dense linear programs, again and again from the last basis:
//
//	minimise c·x  subject to  lo ≤ x ≤ hi (finite)  and  lo_i ≤ a_i·x ≤ hi_i (either may be infinite).
//
// The simplex method only proposes multipliers. Every bound, and every claim of infeasibility, comes
// from a check of those on the rows as given, and holds in real arithmetic.
package lp

import (
	"math"
	"slices"
)

// A Solver holds a problem and a basis, which every change to the problem keeps.
// The zero value is the empty problem. A Solver is not safe for concurrent use.
type Solver struct {
	vars, rows []variable // a row is the variable a·x
	starts     []int32    // of each row in coefs
	coefs      []float64
	cost       []float64
	costScale  float64

	tableau
	unscaled bool // bounds have left the range for which the scales were chosen
	invalid  bool // some number is NaN, or infinite where it may not be
	moved    bool // the basic values are out of date
	repriced bool // the reduced costs are out of date

	scratch
}

// A variable has the value centre + scale·v, where v is its value in the tableau.
type variable struct {
	lo, hi        float64
	centre, scale float64
	size          float64 // bounds |x|, or a row's Σ|a_j·x_j| up to rounding
	reach         float32 // bounds |v|
	place         int32   // its column in the tableau, or the complement of its row if it is basic
}

// An id is a variable's index, or the complement of a row's.
type id = int32

func (s *Solver) variable(v id) *variable {
	if v < 0 {
		return &s.rows[^v]
	}
	return &s.vars[v]
}

// Reset empties the problem and keeps the storage.
func (s *Solver) Reset() { s.CopyFrom(&Solver{}) }

// CopyFrom makes s an independent copy of from, basis included, in the storage that s has.
func (s *Solver) CopyFrom(from *Solver) {
	s.costScale = from.costScale
	s.vars = append(s.vars[:0], from.vars...)
	s.rows = append(s.rows[:0], from.rows...)
	s.starts = append(s.starts[:0], from.starts...)
	s.coefs = append(s.coefs[:0], from.coefs...)
	s.cost = append(s.cost[:0], from.cost...)
	s.tableau.copyFrom(&from.tableau)
	s.unscaled = from.unscaled
	s.invalid = from.invalid
	s.moved = from.moved
	s.repriced = from.repriced
	s.duals = s.duals[:0]
}

// Variables returns the number of variables.
func (s *Solver) Variables() int { return len(s.vars) }

// Rows returns the number of rows.
func (s *Solver) Rows() int { return len(s.rows) }

// Bounds returns the bounds of variable j.
func (s *Solver) Bounds(j int) (lo, hi float64) { return s.vars[j].lo, s.vars[j].hi }

// Row returns row i. The coefficients, which must not be changed, omit trailing zeros.
func (s *Solver) Row(i int) (a []float64, lo, hi float64) {
	return s.row(i), s.rows[i].lo, s.rows[i].hi
}

func (s *Solver) row(i int) []float64 {
	if i+1 < len(s.starts) {
		return s.coefs[s.starts[i]:s.starts[i+1]]
	}
	return s.coefs[s.starts[i]:]
}

// Reserve makes room for so many more rows and variables, which saves copying a large problem as it grows.
func (s *Solver) Reserve(rows, variables int) {
	n := len(s.vars) + variables
	s.coefs = slices.Grow(s.coefs, rows*n)
	s.entries = slices.Grow(s.entries, max(0, (len(s.rows)+rows)*(n+n/16+8)-len(s.entries)))
}

// AddVariable adds a variable that has no cost and is in no row so far, and returns its index.
// Tolerances are relative to these bounds, so give the widest that it will have.
func (s *Solver) AddVariable(lo, hi float64) int {
	j := len(s.vars)
	s.vars = append(s.vars, variable{lo: lo, hi: hi, place: int32(j)})
	s.cost = append(s.cost, 0)
	s.scaleVariable(j)
	s.addColumn(id(j))
	moved := s.moved
	s.placeBounds(id(j))
	s.moved = moved // no row depends on it yet
	return j
}

// AddRow adds the row lo ≤ a·x ≤ hi and returns its index. It copies a, which may omit trailing zeros.
func (s *Solver) AddRow(a []float64, lo, hi float64) int {
	for len(a) > 0 && a[len(a)-1] == 0 {
		a = a[:len(a)-1]
	}
	i := len(s.rows)
	s.rows = append(s.rows, variable{lo: lo, hi: hi, place: ^int32(i)})
	s.starts = append(s.starts, int32(len(s.coefs)))
	s.coefs = append(s.coefs, a...)
	s.scaleRow(i)
	row := s.addRow(^id(i))
	s.express(row, a, 1/s.rows[i].scale)
	s.basic.x[i] = dot(row, s.free.x)
	s.placeBounds(^id(i))
	return i
}

// SetBounds changes the bounds of variable j.
func (s *Solver) SetBounds(j int, lo, hi float64) {
	v := &s.vars[j]
	if !(max(math.Abs(lo), math.Abs(hi)) <= v.size && max(hi-v.centre, v.centre-lo) <= 2*v.scale) {
		s.unscaled = true
	}
	s.setBounds(id(j), lo, hi)
}

// SetRowBounds changes the bounds of row i.
func (s *Solver) SetRowBounds(i int, lo, hi float64) { s.setBounds(^id(i), lo, hi) }

func (s *Solver) setBounds(v id, lo, hi float64) {
	if p := s.variable(v); p.lo != lo || p.hi != hi {
		p.lo, p.hi = lo, hi
		s.unscaled = s.unscaled || s.invalid // this may be the cure
		s.placeBounds(v)
	}
}

// SetObjective makes c·x the objective. It copies c, which may omit trailing zeros.
func (s *Solver) SetObjective(c []float64) {
	if !slices.Equal(s.cost, c) {
		clear(s.cost[copy(s.cost[:len(c)], c):])
		s.repriced = true
	}
}

// Point appends to dst the point at which the last solve ended. It lies within the variables' bounds
// and, if the status was Optimal or Reached, meets the rows approximately.
func (s *Solver) Point(dst []float64) []float64 {
	for j := range s.vars {
		dst = append(dst, s.Value(j))
	}
	return dst
}

// Activity returns the approximate value of row i at [Solver.Point].
func (s *Solver) Activity(i int) float64 {
	r := &s.rows[i]
	if r.place < 0 {
		return r.centre + r.scale*s.basic.x[^r.place]
	}
	return r.centre + r.scale*s.free.x[r.place]
}

// Value returns entry j of [Solver.Point].
func (s *Solver) Value(j int) float64 {
	v := &s.vars[j]
	var x float64
	switch p := v.place; {
	case p < 0:
		x = v.centre + v.scale*s.basic.x[^p]
	case s.way[p] < 0:
		return v.hi
	}
	if v.place >= 0 || !(x > v.lo) {
		return v.lo
	}
	if x > v.hi {
		return v.hi
	}
	return x
}

// Duals appends to dst each row's multiplier in the proof of the last solve's bound: positive for
// its lower side, negative for its upper side. After Infeasible they are a Farkas ray, or all zero
// if some variable's or row's own bounds cross.
func (s *Solver) Duals(dst []float64) []float64 {
	n := len(dst)
	dst = append(dst, make([]float64, len(s.rows))...)
	for _, d := range s.duals {
		dst[n+d.row] = d.y
	}
	return dst
}

// Dual returns entry i of [Solver.Duals]. No row may have been added since the solve.
func (s *Solver) Dual(i int) float64 { return s.multipliers[i] }
