package lp

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// The tableau works in scaled variables: each of the problem's spans about [-1, 1], and the largest
// coefficient of each row, and of the objective, is about 1. Scales are powers of two.

// powerAbove returns the least power of two above x ≥ 0, kept far from underflow.
func powerAbove(x float64) float64 {
	const exponent, least = 0x7ff << 52, (1023 - 400) << 52
	return math.Float64frombits(max(math.Float64bits(x)&exponent, least)) * 2
}

func (s *Solver) scaleVariable(j int) {
	v := &s.vars[j]
	v.centre = v.lo/2 + v.hi/2
	v.size = max(math.Abs(v.lo), math.Abs(v.hi))
	// A narrow range far from zero must not ask for more digits than there are.
	const narrowest = 0x1p-16
	v.scale = powerAbove(max(math.Abs(v.hi-v.centre), v.size*narrowest))
	v.reach = 2
	s.invalid = s.invalid || !roundoff.Finite(v.scale)
}

func (s *Solver) scaleRow(i int) {
	var centre, size, sum, largest float64
	for j, a := range s.row(i) {
		v := &s.vars[j]
		centre += a * v.centre
		a = math.Abs(a)
		size += a * v.size
		a *= v.scale
		sum += a
		if a > largest {
			largest = a
		}
	}
	r := &s.rows[i]
	r.centre = centre
	r.size = size + roundoff.Underflow
	r.scale = powerAbove(largest)
	r.reach = float32(2*sum/r.scale + 1)
	s.invalid = s.invalid || !roundoff.Finite(size+sum)
}

// rescale chooses all scales afresh, and keeps the basis.
func (s *Solver) rescale() {
	s.unscaled, s.invalid = false, false
	for j := range s.vars {
		s.scaleVariable(j)
	}
	for i := range s.rows {
		s.scaleRow(i)
	}
	s.refactor()
}

// placeBounds copies the bounds of v into the tableau. A side that is infinite, or nearly, becomes one
// that no point of the box reaches, so that any basis can be made dual feasible by flipping.
func (s *Solver) placeBounds(v id) {
	p := s.variable(v)
	lo := (p.lo - p.centre) / p.scale
	hi := (p.hi - p.centre) / p.scale
	reach := float64(p.reach)
	if lo != lo || hi != hi {
		s.invalid = true
	}
	// A side that is out of reach the other way stays out of reach, at a modest distance.
	lo, hi = clamp(lo, 2*reach), clamp(hi, 2*reach)
	if p.place < 0 {
		s.basic.lo[^p.place], s.basic.hi[^p.place] = lo, hi
		return
	}
	q := int(p.place)
	s.free.lo[q], s.free.hi[q] = lo, hi
	old := s.free.x[q]
	s.rest(q, s.way[q] < 0)
	s.moved = s.moved || s.free.x[q] != old
}

func clamp(x, limit float64) float64 {
	if x > limit {
		return limit
	}
	if x < -limit {
		return -limit
	}
	return x
}

// express sets row to the linear form factor·a·x, less its centre, in terms of the nonbasic variables.
func (s *Solver) express(row, a []float64, factor float64) {
	clear(row)
	s.chosen.reset()
	for j, w := range a {
		if w == 0 {
			continue
		}
		v := &s.vars[j]
		w *= v.scale * factor
		if v.place >= 0 {
			row[v.place] += w
		} else {
			s.chosen.add(^v.place, w)
		}
	}
	s.chosen.sumInto(row, s.entries)
}

// price computes the reduced costs from the objective.
func (s *Solver) price() {
	largest := 0.0
	for j, c := range s.cost {
		c = math.Abs(c) * s.vars[j].scale
		if c > largest {
			largest = c
		}
	}
	s.costScale = powerAbove(largest)
	s.express(s.reduced, s.cost, 1/s.costScale)
	s.repriced = false
}
