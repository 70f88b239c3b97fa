package exact

import (
	"context"
	"math"
	"math/big"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/property"
)

const (
	regionWork   = 1 << 23 // in rationals, for all the alternatives of a region
	smallSystem  = 256     // entries up to which a system goes straight to rationals
	largeSystem  = 1 << 24 // entries beyond which it is left alone
	strictMargin = 1e-7    // by which a linear program must clear a strict constraint
)

// Clash says which of a query's constraints on the inputs clash, or returns "" if it finds no clash.
// A region that is only a box costs nothing.
func Clash(ctx context.Context, set *problem.Set) string {
	b := &budget{ctx, regionWork}
	return set.Clash(ctx, b.refute)
}

// A system has a column for each input that its rows read.
type system struct {
	problem.System
	inputs []int // in order
}

func newSystem(given problem.System) system {
	s := system{System: given}
	for _, a := range s.Rows {
		for _, t := range a.Terms {
			s.inputs = append(s.inputs, int(t.Var.Index))
		}
	}
	slices.Sort(s.inputs)
	s.inputs = slices.Compact(s.inputs)
	return s
}

func (s system) column(v property.Var) int {
	j, _ := slices.BinarySearch(s.inputs, int(v.Index))
	return j
}

// refute is a [problem.Refuter]. For a large system, a linear program first picks the rows that matter.
func (b *budget) refute(given problem.System) []property.Number {
	s := newSystem(given)
	switch entries := len(s.Rows) * len(s.inputs); {
	case entries <= smallSystem:
		return b.refuteExactly(s)
	case entries > largeSystem:
		return nil
	}
	duals, feasible := s.propose(b.ctx)
	if feasible {
		return nil
	}
	few := problem.System{Bounds: s.Bounds}
	var positions []int
	for k, dual := range duals {
		if dual != 0 {
			few.Rows = append(few.Rows, s.Rows[k])
			positions = append(positions, k)
		}
	}
	found := b.refuteExactly(newSystem(few))
	if found == nil {
		return b.refuteExactly(s)
	}
	multipliers := make([]property.Number, len(s.Rows))
	for i, k := range positions {
		multipliers[k] = found[i]
	}
	return multipliers
}

// propose solves s in float64. Unless it seems feasible, it returns the duals of the rows.
func (s system) propose(ctx context.Context) (duals []float64, feasible bool) {
	const far = 1e12
	// end returns the limit of a sum that is bounded above.
	end := func(limit property.Number, strict bool) float64 {
		x, _ := limit.Enclose()
		if strict {
			x -= strictMargin * (1 + math.Abs(x))
		}
		return x
	}
	var program lp.Solver
	for _, i := range s.inputs {
		lo, hi := -far, far
		lower, upper := s.Bounds(i)
		if lower != nil {
			lo = -end(lower.Value.Neg(), lower.Strict)
		}
		if upper != nil {
			hi = end(upper.Value, upper.Strict)
		}
		program.AddVariable(lo, hi)
	}
	row := make([]float64, len(s.inputs))
	for _, a := range s.Rows {
		clear(row)
		for _, t := range a.Terms {
			row[s.column(t.Var)], _ = t.Coefficient.Enclose()
		}
		program.AddRow(row, math.Inf(-1), end(a.Limit, a.Strict))
	}
	switch program.Minimize(ctx).Status {
	case lp.Optimal:
		return nil, true
	case lp.Infeasible:
		return program.Duals(nil), false
	}
	return nil, false
}

func (b *budget) refuteExactly(s system) []property.Number {
	if !b.spend(len(s.Rows) * len(s.inputs)) {
		return nil
	}
	variables := make([]interval, len(s.inputs))
	for j, i := range s.inputs {
		variables[j].lower, variables[j].upper = s.Bounds(i)
	}
	solver := newSimplex(variables, b)
	solver.explains = true
	for _, a := range s.Rows {
		row := make([]big.Rat, len(s.inputs))
		for _, t := range a.Terms {
			row[s.column(t.Var)].Set(t.Coefficient.Rat())
		}
		solver.addRow(row, interval{upper: &property.Bound{Value: a.Limit, Upper: true, Strict: a.Strict}})
	}
	if solver.solve() != Empty {
		return nil
	}
	multipliers := make([]property.Number, len(s.Rows))
	for k := range multipliers {
		multipliers[k] = property.FromRat(&solver.why.multipliers[k]).Neg()
	}
	return multipliers
}
