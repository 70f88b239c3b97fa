package lp

import "math"

// A snapshot is a compact record of where each variable and row stands: two bits for each.
type snapshot struct {
	vars, rows int32
	states     []byte
}

// The states of a variable.
const (
	atLower = iota
	atUpper
	inBasis
)

// state returns the state of v. Variables and rows added since b was saved stand as new ones do.
func (b *snapshot) state(v id) byte {
	switch {
	case v >= b.vars:
		return atLower
	case ^v >= b.rows:
		return inBasis
	}
	k := v + b.rows
	return b.states[k/4] >> (k % 4 * 2) & 3
}

// saveBasis records the current basis in b, reusing its storage.
func (s *Solver) saveBasis(b *snapshot) {
	b.vars, b.rows = int32(len(s.vars)), int32(len(s.rows))
	b.states = resize(b.states, int(b.vars+b.rows+3)/4)
	clear(b.states)
	set := func(v id, state byte) { k := v + b.rows; b.states[k/4] |= state << (k % 4 * 2) }
	for _, v := range s.basic.id {
		set(v, inBasis)
	}
	for q, v := range s.free.id {
		if s.way[q] < 0 {
			set(v, atUpper)
		}
	}
}

// restoreBasis moves to basis b, or as near as is numerically safe, with one pivot for each basic
// variable that differs. It may come from a copy of s. Set the bounds first.
func (s *Solver) restoreBasis(b *snapshot) {
	s.column = resize(s.column, len(s.rows))
	// A variable that finds no good pivot may find one after the others have moved.
	for _, least := range [...]float64{1e-2, 1e-5, 10 * pivotTolerance} {
		for q, v := range s.free.id {
			if b.state(v) == inBasis {
				s.enter(q, b, least)
			}
		}
	}
	for q, v := range s.free.id {
		s.rest(q, b.state(v) == atUpper)
	}
	s.moved = true
}

// enter exchanges column q for the best of the basic variables that b does not want.
func (s *Solver) enter(q int, b *snapshot, least float64) {
	s.gather(q)
	best := -1
	for r, a := range s.column {
		a = math.Abs(a)
		if a > least && b.state(s.basic.id[r]) != inBasis {
			best, least = r, a
		}
	}
	if best >= 0 {
		s.pivot(best, q, false)
	}
}

// refactor computes the tableau afresh from the problem, which discards the pivots' rounding errors.
func (s *Solver) refactor() {
	s.saveBasis(&s.saved)
	for j := range s.vars {
		s.vars[j].place, s.free.id[j] = int32(j), id(j)
		s.placeBounds(id(j))
	}
	clear(s.entries)
	for i := range s.rows {
		s.rows[i].place, s.basic.id[i] = ^int32(i), ^id(i)
		s.express(s.at(i), s.row(i), 1/s.rows[i].scale)
		s.placeBounds(^id(i))
	}
	s.restoreBasis(&s.saved)
	s.age, s.repriced = 0, true
}
