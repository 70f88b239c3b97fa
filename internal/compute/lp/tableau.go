package lp

import (
	"math"
	"slices"
)

// A tableau gives each basic variable as a linear form in the nonbasic ones. It has a row for each of
// the problem's rows and a column for each of its variables.
type tableau struct {
	entries []float64 // row-major
	stride  int       // rows, free.x and reduced are padded with zeros to this length
	basic   axis
	free    axis      // the nonbasic variables, each at one of its bounds
	way     []float64 // in which a nonbasic variable can move: 1, -1, or 0 if it is fixed
	reduced []float64 // costs
	age     int       // pivots since the entries were computed from the problem
}

// An axis lists variables with their scaled values and bounds.
type axis struct {
	id        []id
	x, lo, hi []float64
}

func (a *axis) add(v id) {
	a.id = append(a.id, v)
	a.lo = append(a.lo, 0)
	a.hi = append(a.hi, 0)
}

func (a *axis) copyFrom(b *axis) {
	a.id, a.x = append(a.id[:0], b.id...), append(a.x[:0], b.x...)
	a.lo, a.hi = append(a.lo[:0], b.lo...), append(a.hi[:0], b.hi...)
}

func (t *tableau) copyFrom(u *tableau) {
	t.entries = append(t.entries[:0], u.entries...)
	t.stride = u.stride
	t.age = u.age
	t.basic.copyFrom(&u.basic)
	t.free.copyFrom(&u.free)
	t.way, t.reduced = append(t.way[:0], u.way...), append(t.reduced[:0], u.reduced...)
}

// at returns row r.
func (t *tableau) at(r int) []float64 { return t.entries[r*t.stride:][:t.stride] }

func (t *tableau) addRow(v id) []float64 {
	t.entries = append(t.entries, make([]float64, t.stride)...)
	t.basic.add(v)
	t.basic.x = append(t.basic.x, 0)
	return t.at(len(t.basic.id) - 1)
}

func (t *tableau) addColumn(v id) {
	const lanes = 8
	if n, m := len(t.way), len(t.basic.id); n == t.stride {
		t.stride += lanes * (1 + min(m, n/128)) // moving the rows costs little on average
		t.entries = resize(t.entries, m*t.stride)
		for r := m - 1; r >= 0; r-- {
			row := t.entries[r*t.stride:][:t.stride]
			clear(row[copy(row, t.entries[r*n:][:n]):])
		}
		t.free.x = append(t.free.x, make([]float64, t.stride-n)...)
		t.reduced = append(t.reduced, make([]float64, t.stride-n)...)
	}
	t.free.add(v)
	t.way = append(t.way, 1)
}

// resize returns x with length n, and with what it held.
func resize[T any](x []T, n int) []T {
	if n > cap(x) {
		x = slices.Grow(x, n-len(x))
	}
	return x[:n]
}

// rest puts nonbasic variable q at a bound, without moving the basic ones.
func (t *tableau) rest(q int, upper bool) {
	switch lo, hi := t.free.lo[q], t.free.hi[q]; {
	case lo >= hi:
		t.free.x[q], t.way[q] = lo, 0
	case upper:
		t.free.x[q], t.way[q] = hi, -1
	default:
		t.free.x[q], t.way[q] = lo, 1
	}
}

// evaluate computes the basic values from the nonbasic ones.
func (s *Solver) evaluate() {
	for r := range s.basic.x {
		s.basic.x[r] = dot(s.at(r), s.free.x)
	}
	s.moved = false
}

// gather copies column q to s.column.
func (s *Solver) gather(q int) {
	column := s.column
	entries := s.entries
	stride := s.stride
	for r := range column {
		column[r] = entries[q]
		q += stride
	}
}

// flip moves nonbasic variable q, whose column has been gathered, to its other bound.
func (s *Solver) flip(q int) {
	old := s.free.x[q]
	s.rest(q, s.way[q] > 0)
	axpy(s.free.x[q]-old, s.column, s.basic.x)
}

// pivot moves nonbasic variable q, whose column has been gathered, until basic variable r is at the
// given bound, and exchanges the two.
func (s *Solver) pivot(r, q int, upper bool) {
	b, f := &s.basic, &s.free
	inverse, bound := 1/s.column[r], b.lo[r]
	if upper {
		bound = b.hi[r]
	}
	step := (bound - b.x[r]) * inverse
	axpy(step, s.column, b.x)
	b.x[r] = f.x[q] + step
	b.id[r], f.id[q] = f.id[q], b.id[r]
	b.lo[r], f.lo[q] = f.lo[q], b.lo[r]
	b.hi[r], f.hi[q] = f.hi[q], b.hi[r]
	s.variable(b.id[r]).place, s.variable(f.id[q]).place = ^int32(r), int32(q)
	s.rest(q, upper)
	s.eliminate(r, q, inverse)
}

// eliminate solves row r for column q, and substitutes that in the other rows and the reduced costs.
func (s *Solver) eliminate(r, q int, inverse float64) {
	row, solved := s.at(r), resize(s.solved, s.stride)
	clear(solved)
	axpy(-inverse, row, solved)
	s.solved, s.column[r] = solved, 0
	cost := s.reduced[q]
	axpy(cost, solved, s.reduced)
	s.reduced[q] = cost * inverse
	s.chosen.nonzeros(s.column)
	solved[q] = inverse - 1 // so that the update takes each entry c of column q to c·inverse
	s.chosen.spread(s.entries, solved)
	const leastInverse = 1.0 / 64 // below which that has cost too many digits
	if math.Abs(inverse) < leastInverse {
		for i, at := range s.chosen.rows {
			s.entries[int(at)*s.stride+q] = s.chosen.factors[i] * inverse
		}
	}
	copy(row, solved)
	row[q] = inverse
	s.age++
}
