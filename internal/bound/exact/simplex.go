package exact

import (
	"cmp"
	"math/big"

	"github.com/lodestar-verifier/lodestar/property"
)

// A near is at + δ·off for an infinitesimal δ > 0, which turns strict bounds into closed ones.
type near struct{ at, off big.Rat }

func nearOf(b *property.Bound) *near {
	if b == nil {
		return nil
	}
	n := new(near)
	n.at.Set(b.Value.Rat())
	if b.Strict && b.Upper {
		n.off.SetInt64(-1)
	} else if b.Strict {
		n.off.SetInt64(1)
	}
	return n
}

func (n *near) cmp(m *near) int { return cmp.Or(n.at.Cmp(&m.at), n.off.Cmp(&m.off)) }

func (n *near) isZero() bool { return n.at.Sign() == 0 && n.off.Sign() == 0 }

func (n *near) minus(m *near) *near {
	d := new(near)
	d.at.Sub(&n.at, &m.at)
	d.off.Sub(&n.off, &m.off)
	return d
}

// addProduct adds x·y to sum, and charges for it.
func (b *budget) addProduct(sum, x, y *big.Rat) {
	if x.Sign() == 0 || y.Sign() == 0 {
		return
	}
	sum.Add(sum, new(big.Rat).Mul(x, y))
	words := len(sum.Num().Bits()) + len(sum.Denom().Bits())
	b.spend(2 + 2*words + words*words/32)
}

// A simplex decides whether bounds on variables and on sums of them can all hold, in rationals.
// It is the method of Dutertre and de Moura (CAV 2006), with Bland's rule.
type simplex struct {
	*budget
	lower, upper []*near // of each variable, then of each row's slack; nil for none
	value        []*near

	// Variable basic[r] is the sum over c of rows[r][c] times variable free[c].
	rows        [][]big.Rat
	basic, free []int

	steps []step // which [simplex.enumerate] puts on their plateaus

	explains bool
	why      *refutation // if it explains, after each Empty
}

// newSimplex starts each variable in the middle of its interval, which must be inhabited.
func newSimplex(variables []interval, b *budget) *simplex {
	s := &simplex{budget: b}
	for i, in := range variables {
		lower := nearOf(in.lower)
		upper := nearOf(in.upper)
		start := new(near)
		if lower != nil && upper != nil {
			start.at.Quo(start.at.Add(&lower.at, &upper.at), big.NewRat(2, 1))
		}
		s.lower = append(s.lower, lower)
		s.upper = append(s.upper, upper)
		s.value = append(s.value, start)
		s.free = append(s.free, i)
	}
	return s
}

// addRow bounds a sum of the variables. All rows come before the first solve.
func (s *simplex) addRow(row []big.Rat, in interval) {
	sum := new(near)
	for c := range row {
		s.addProduct(&sum.at, &row[c], &s.value[c].at)
	}
	s.rows, s.basic = append(s.rows, row), append(s.basic, len(s.value))
	s.lower = append(s.lower, nearOf(in.lower))
	s.upper = append(s.upper, nearOf(in.upper))
	s.value = append(s.value, sum)
}

// slack returns the variable for the sum of the row that was added at the given position.
func (s *simplex) slack(row int) int { return len(s.free) + row }

// missed returns the bound that variable i is beyond, or nil, and the direction to it.
func (s *simplex) missed(i int) (bound *near, direction int) {
	switch {
	case s.lower[i] != nil && s.value[i].cmp(s.lower[i]) < 0:
		return s.lower[i], 1
	case s.upper[i] != nil && s.value[i].cmp(s.upper[i]) > 0:
		return s.upper[i], -1
	}
	return nil, 0
}

func (s *simplex) canMove(i, direction int) bool {
	if direction > 0 {
		return s.upper[i] == nil || s.value[i].cmp(s.upper[i]) < 0
	}
	return direction < 0 && (s.lower[i] == nil || s.value[i].cmp(s.lower[i]) > 0)
}

// solve looks for values within all bounds, starting from the current ones.
func (s *simplex) solve() Answer {
	for c, i := range s.free {
		if bound, _ := s.missed(i); bound != nil {
			s.shift(c, bound.minus(s.value[i]), big.NewRat(1, 1))
		}
	}
	for s.spend(2 * len(s.value)) {
		row := -1
		for r, i := range s.basic {
			if bound, _ := s.missed(i); bound != nil && (row < 0 || i < s.basic[row]) {
				row = r
			}
		}
		if row < 0 {
			return Inhabited
		}
		bound, direction := s.missed(s.basic[row])
		col := -1
		for c, i := range s.free {
			if (col < 0 || i < s.free[col]) && s.canMove(i, direction*s.rows[row][c].Sign()) {
				col = c
			}
		}
		if col < 0 {
			if s.explains {
				s.why = s.explain(row, direction)
			}
			return Empty
		}
		s.shift(col, bound.minus(s.value[s.basic[row]]), new(big.Rat).Inv(&s.rows[row][col]))
		s.pivot(row, col)
	}
	return GaveUp
}

// shift moves free variable col by factor·step, and the basic ones with it.
func (s *simplex) shift(col int, step *near, factor *big.Rat) {
	move := func(i int, by *big.Rat) {
		s.addProduct(&s.value[i].at, by, &step.at)
		s.addProduct(&s.value[i].off, by, &step.off)
	}
	move(s.free[col], factor)
	for r, i := range s.basic {
		move(i, new(big.Rat).Mul(factor, &s.rows[r][col]))
	}
}

// pivot exchanges a basic variable for a free one. It stops halfway if the budget runs out, after
// which solve only gives up.
func (s *simplex) pivot(row, col int) {
	s.basic[row], s.free[col] = s.free[col], s.basic[row]
	solved, scale := make([]big.Rat, len(s.free)), new(big.Rat).Inv(&s.rows[row][col])
	solved[col].Set(scale)
	scale.Neg(scale)
	for c := range solved {
		if c != col {
			s.addProduct(&solved[c], scale, &s.rows[row][c])
		}
	}
	s.rows[row] = solved
	for r, other := range s.rows {
		if r == row || other[col].Sign() == 0 || !s.spend(1) {
			continue
		}
		factor := new(big.Rat).Set(&other[col])
		other[col].SetInt64(0)
		for c := range other {
			s.addProduct(&other[c], factor, &solved[c])
		}
	}
}

// solution returns the values for a real δ, half as large as the bounds allow.
func (s *simplex) solution() []big.Rat {
	delta := big.NewRat(1, 1)
	limit := func(small, large *near) {
		if small == nil || large == nil {
			return
		}
		if gap := large.minus(small); gap.off.Sign() < 0 {
			if most := gap.at.Quo(&gap.at, gap.off.Neg(&gap.off)); most.Cmp(delta) < 0 {
				delta = most
			}
		}
	}
	for i, v := range s.value {
		limit(s.lower[i], v)
		limit(v, s.upper[i])
	}
	delta.Quo(delta, big.NewRat(2, 1))
	values := make([]big.Rat, len(s.value))
	for i, v := range s.value {
		values[i].Add(&v.at, values[i].Mul(delta, &v.off))
	}
	return values
}
