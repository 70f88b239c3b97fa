package lp

import (
	"math"
	"math/big"
)

func rat(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

// exactMinimum solves p in rationals and returns nil if it is infeasible. It is the textbook dual
// simplex method with Bland's rule on the dictionary of p's inequalities, and shares nothing with Solver.
func exactMinimum(p *problem) *big.Rat {
	rows, cost := dictionary(p)
	n := len(p.lo)
	columnName, rowName := make([]int, n), make([]int, len(rows))
	for j := range columnName {
		columnName[j] = j
	}
	for i := range rowName {
		rowName[i] = n + i
	}
	for {
		r := -1
		for i, row := range rows {
			if row[n].Sign() < 0 && (r < 0 || rowName[i] < rowName[r]) {
				r = i
			}
		}
		if r < 0 {
			return cost[n]
		}
		q, least := -1, new(big.Rat)
		for j, a := range rows[r][:n] {
			if a.Sign() > 0 {
				ratio := new(big.Rat).Quo(cost[j], a)
				if c := ratio.Cmp(least); q < 0 || c < 0 || c == 0 && columnName[j] < columnName[q] {
					q, least = j, ratio
				}
			}
		}
		if q < 0 {
			return nil
		}
		exchange(append(rows, cost), r, q)
		rowName[r], columnName[q] = columnName[q], rowName[r]
	}
}

// dictionary writes the constraints as forms that must not be negative, and the objective, in the
// distances of the variables from the corner that the objective prefers. The constant comes last.
func dictionary(p *problem) (rows [][]*big.Rat, cost []*big.Rat) {
	n := len(p.lo)
	form := func(a []float64, sign, side float64) []*big.Rat {
		f := make([]*big.Rat, n+1)
		f[n] = rat(-sign * side)
		for j := range n {
			corner, way := p.lo[j], 1.0
			if p.cost[j] < 0 {
				corner, way = p.hi[j], -1
			}
			f[j] = rat(sign * way * a[j])
			f[n].Add(f[n], new(big.Rat).Mul(rat(sign*a[j]), rat(corner)))
		}
		return f
	}
	p.eachSide(func(a []float64, sign, side float64) { rows = append(rows, form(a, sign, side)) })
	return rows, form(p.cost, 1, 0)
}

// eachSide calls f for each inequality sign·(a·x − side) ≥ 0 of p.
func (p *problem) eachSide(f func(a []float64, sign, side float64)) {
	both := func(a []float64, lo, hi float64) {
		if !math.IsInf(lo, 0) {
			f(a, 1, lo)
		}
		if !math.IsInf(hi, 0) {
			f(a, -1, hi)
		}
	}
	for j := range p.lo {
		unit := make([]float64, len(p.lo))
		unit[j] = 1
		both(unit, p.lo[j], p.hi[j])
	}
	for i, a := range p.rows {
		both(a, p.rowLo[i], p.rowHi[i])
	}
}

func exchange(rows [][]*big.Rat, r, q int) {
	inverse := new(big.Rat).Inv(rows[r][q])
	rows[r][q].SetInt64(-1)
	for _, a := range rows[r] {
		a.Neg(a.Mul(a, inverse))
	}
	for i, row := range rows {
		if factor := row[q]; i != r && factor.Sign() != 0 {
			row[q] = new(big.Rat)
			for j, a := range rows[r] {
				row[j].Add(row[j], new(big.Rat).Mul(factor, a))
			}
		}
	}
}
