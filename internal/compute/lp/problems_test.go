package lp

import (
	"math"
	"math/rand/v2"
)

type problem struct {
	lo, hi, cost []float64
	rows         [][]float64
	rowLo, rowHi []float64
}

func (p *problem) load(s *Solver) {
	s.Reset()
	for j := range p.lo {
		s.AddVariable(p.lo[j], p.hi[j])
	}
	for i, a := range p.rows {
		s.AddRow(a, p.rowLo[i], p.rowHi[i])
	}
	s.SetObjective(p.cost)
}

func (p *problem) addRow(a []float64, lo, hi float64) {
	p.rows, p.rowLo, p.rowHi = append(p.rows, a), append(p.rowLo, lo), append(p.rowHi, hi)
}

func vector(n int, draw func() float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = draw()
	}
	return x
}

// generate draws a problem whose rows pass within slack() of a point of the box.
func generate(rng *rand.Rand, n, m int, draw, slack func() float64) *problem {
	p := &problem{cost: vector(n, draw)}
	point := vector(n, draw)
	for _, x := range point {
		p.lo, p.hi = append(p.lo, x-math.Abs(draw())), append(p.hi, x+math.Abs(draw()))
	}
	for range m {
		a, at := vector(n, draw), 0.0
		for j, x := range point {
			at += a[j] * x
		}
		lo, hi := at-slack(), at+slack()
		switch rng.IntN(5) {
		case 0, 1:
			lo = math.Inf(-1)
		case 2, 3:
			hi = math.Inf(1)
		}
		p.addRow(a, min(lo, hi), max(lo, hi))
	}
	return p
}

func generic(rng *rand.Rand, n, m int) *problem {
	return generate(rng, n, m, rng.NormFloat64, func() float64 { return 0.01 + rng.Float64() })
}

func oftenInfeasible(rng *rand.Rand, n, m int) *problem {
	return generate(rng, n, m, rng.NormFloat64, rng.NormFloat64)
}

// degenerate has small integers: ties, repeated rows, fixed variables, and most rows through one point.
func degenerate(rng *rand.Rand, n, m int) *problem {
	return generate(rng, n, m, func() float64 { return float64(rng.IntN(5)-2) * float64(min(rng.IntN(3), 1)) },
		func() float64 { return float64(rng.IntN(5) / 4) })
}

// badlyScaled has rows and columns in units up to 10¹⁶ apart.
func badlyScaled(rng *rand.Rand, n, m int) *problem {
	p := generate(rng, n, m, rng.NormFloat64, func() float64 { return 0.7 + rng.NormFloat64() })
	unit := func() float64 { return math.Pow(10, 16*rng.Float64()-8) }
	columns := vector(n, unit)
	for j, u := range columns {
		p.lo[j], p.hi[j], p.cost[j] = p.lo[j]/u, p.hi[j]/u, p.cost[j]*u
	}
	for i, a := range p.rows {
		u := unit()
		p.rowLo[i], p.rowHi[i] = p.rowLo[i]*u, p.rowHi[i]*u
		for j := range a {
			a[j] *= u * columns[j]
		}
	}
	return p
}

// wild has entries of all magnitudes, which no scaling evens out.
func wild(rng *rand.Rand, n, m int) *problem {
	draw := func() float64 { return rng.NormFloat64() * math.Pow(10, 8*rng.Float64()-4) }
	return generate(rng, n, m, draw, func() float64 { return math.Abs(draw()) })
}

// razor has rows that meet in one point up to rounding, so that rounding decides whether it is feasible.
func razor(rng *rand.Rand, n, m int) *problem {
	return generate(rng, n, m, rng.NormFloat64, func() float64 { return 0 })
}

// triangles is the relaxation of a random ReLU network. Neuron k has variable inputs+k and rows 2k and 2k+1.
func triangles(rng *rand.Rand, inputs, layers, width int) *problem {
	n := inputs + layers*width
	p := &problem{cost: vector(n, rng.NormFloat64)}
	for range inputs {
		p.lo, p.hi = append(p.lo, -1), append(p.hi, 1)
	}
	for range layers {
		known := len(p.lo)
		for range width {
			z, spread := vector(known, rng.NormFloat64), 0.0
			for j := range z {
				z[j] /= float64(known)
				spread += math.Abs(z[j]) * (p.hi[j] - p.lo[j]) / 2
			}
			bias := spread * (rng.Float64() - 0.5)
			l, u := bias-spread, bias+spread
			for j := range z {
				bias -= z[j] * (p.hi[j] + p.lo[j]) / 2
			}
			below, above, slope := make([]float64, n), make([]float64, n), u/(u-l)
			for j := range z {
				below[j], above[j] = -z[j], -slope*z[j]
			}
			below[len(p.lo)], above[len(p.lo)] = 1, 1
			p.addRow(below, bias, math.Inf(1))
			p.addRow(above, math.Inf(-1), slope*(bias-l))
			p.lo, p.hi = append(p.lo, 0), append(p.hi, u)
		}
	}
	return p
}
