package witness

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/property"
)

const (
	maxMoves = 64 // of single inputs, in one repair
	maxTries = 16 // inputs tried for each move
)

// missedInputRows lists, for the few cases that x comes nearest to without meeting them, their
// linear constraints on the inputs alone.
func missedInputRows(p *problem.Problem, x []float64) (lists [][]property.Formula) {
	type miss struct {
		rows []property.Formula
		by   float64
	}
	var misses []miss
	for _, rows := range p.Cases {
		var m miss
		for _, row := range rows {
			if f := p.Nominal(p.Rows[row]); p.Flat.OnInputs(f) {
				excess, _ := p.Flat.Atom(f).Excess(property.Point{x})
				m.rows = append(m.rows, f)
				m.by = max(m.by, excess)
			}
		}
		if len(missed(p, m.rows, x)) > 0 {
			misses = append(misses, m)
		}
	}
	slices.SortStableFunc(misses, func(a, b miss) int { return cmp.Compare(a.by, b.by) })
	for _, m := range misses {
		same := func(rows []property.Formula) bool { return slices.Equal(rows, m.rows) }
		if len(lists) < maxRepairs && !slices.ContainsFunc(lists, same) {
			lists = append(lists, m.rows)
		}
	}
	return lists
}

func missed(p *problem.Problem, rows []property.Formula, x []float64) []property.Formula {
	met := func(f property.Formula) bool { return p.Flat.Holds(f, property.Point{x}) }
	return slices.DeleteFunc(slices.Clone(rows), met)
}

// repair returns a point of the inner box near x that meets the rows, or nil. An equality may have
// no solution in the type that keeps the other inputs' last bits, so coarser grids are tried too.
func repair(p *problem.Problem, rows []property.Formula, x []float64) []float64 {
	for _, bits := range [...]int{0, 16, 8} {
		y := slices.Clone(x)
		for i := 0; bits > 0 && i < len(y); i++ {
			_, exp := math.Frexp(p.Hi[i] - p.Lo[i])
			y[i] = nearestInside(p, i, math.Ldexp(math.Round(math.Ldexp(y[i], bits-exp)), exp-bits))
		}
		if !roundoff.Finite(y...) {
			continue
		}
		moved := make([]bool, len(y))
		for range maxMoves {
			open := missed(p, rows, y)
			if len(open) == 0 {
				return y
			}
			if !move(p, rows, p.Flat.Atom(open[0]), y, moved) {
				break
			}
		}
	}
	return nil
}

// move changes one input that has not moved yet, just enough to meet a, or as far as the box allows.
// It picks the input that leaves the fewest rows missed, and reports whether there was one.
func move(p *problem.Problem, rows []property.Formula, a property.Atom, x []float64, moved []bool) bool {
	excess := a.ExactExcess(property.Point{x})
	best := -1
	bestValue := 0.0
	fewest := len(rows) + 1
	tries := 0
	for _, t := range a.Terms {
		i := int(t.Var.Index)
		old, down := x[i], t.Coefficient.Sign() > 0
		if moved[i] || down && old == p.InnerLo[i] || !down && old == p.InnerHi[i] {
			continue
		}
		target := new(big.Rat).SetFloat64(old)
		target.Sub(target, new(big.Rat).Quo(excess, t.Coefficient.Rat()))
		bound := property.Bound{Value: property.FromRat(target), Upper: down, Strict: a.Strict}
		if down {
			x[i] = max(p.Floor(i, bound.Edge()), p.InnerLo[i])
		} else {
			x[i] = min(p.Ceil(i, bound.Edge()), p.InnerHi[i])
		}
		if left := len(missed(p, rows, x)); left < fewest {
			best = i
			bestValue = x[i]
			fewest = left
		}
		x[i] = old
		tries++
		if fewest == 0 || tries == maxTries {
			break
		}
	}
	if best >= 0 {
		x[best] = bestValue
		moved[best] = true
	}
	return best >= 0
}
