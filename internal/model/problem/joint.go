package problem

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
	"github.com/lodestar-verifier/lodestar/property"
)

// Limits on a polytope that only linear programs can bound.
const (
	maxJointInputs  = 64
	maxJointEntries = 1 << 20
)

// A polytope is linear constraints on a few inputs.
type polytope struct {
	atoms  []property.Atom
	inputs []int // in order
}

// A slotBound says that a slot's input, negated for a lower end, is at most constant + leak·M. Here M
// is the greatest of zero and the signed inputs of all open slots.
type slotBound struct{ constant, leak property.Number }

// jointly closes the open slots that no one row closes, but all of them together do, as in a diamond.
// It reports whether it did. Linear programs only propose multipliers; the bounds follow exactly.
func (n *narrower) jointly(rows []property.Formula) bool {
	p := n.polytope(rows)
	var open []int
	for _, i := range p.inputs {
		open = append(open, 2*i, 2*i+1)
	}
	open = slices.DeleteFunc(open, func(slot int) bool { return !math.IsInf(n.ends[slot], 1) })
	if len(open) == 0 || len(p.inputs) > maxJointInputs || len(p.inputs)*len(p.atoms) > maxJointEntries {
		return false
	}
	for _, factor := range [...]float64{0x1p4, 0x1p14, 0x1p24} {
		bounds := n.propose(p, open, factor*n.extent(p))
		if bounds == nil {
			continue
		}
		// No leak is above a half, so M ≤ constant + M/2 for the slot that attains M.
		var most property.Number
		for _, b := range bounds {
			if twice := b.constant.Add(b.constant); twice.Cmp(most) > 0 {
				most = twice
			}
		}
		for k, b := range bounds {
			_, end := b.constant.Add(b.leak.Mul(most)).Enclose()
			n.set(open[k], end)
		}
		return true
	}
	return false
}

func (n *narrower) polytope(rows []property.Formula) (p polytope) {
	for _, f := range rows {
		if f.Kind() == property.Linear && n.q.OnInputs(f) {
			p.atoms = append(p.atoms, n.q.Atom(f))
			for v := range n.q.Vars(f) {
				p.inputs = append(p.inputs, int(v.Index))
			}
		}
	}
	slices.Sort(p.inputs)
	p.inputs = slices.Compact(p.inputs)
	return p
}

func (p polytope) column(input int) int {
	j, _ := slices.BinarySearch(p.inputs, input)
	return j
}

func roughly(x property.Number) float64 {
	lo, _ := x.Enclose()
	return lo
}

// extent guesses how far from the origin p lies.
func (n *narrower) extent(p polytope) (far float64) {
	for _, a := range p.atoms {
		for _, t := range a.Terms {
			far = max(far, math.Abs(roughly(a.Limit)/roughly(t.Coefficient)))
			for _, end := range n.ends[2*t.Var.Index:][:2] {
				if !math.IsInf(end, 1) {
					far = max(far, math.Abs(end))
				}
			}
		}
	}
	if far == 0 {
		return 1
	}
	return far
}

// propose maximises each open slot over the part of p within reach of the origin, and returns the
// bounds that the multipliers give on all of p, or nil if one of them leaks more than a half.
func (n *narrower) propose(p polytope, open []int, reach float64) (bounds []slotBound) {
	var program lp.Solver
	for _, i := range p.inputs {
		program.AddVariable(-min(n.ends[2*i], reach), min(n.ends[2*i+1], reach))
	}
	row := make([]float64, len(p.inputs))
	for _, a := range p.atoms {
		clear(row)
		for _, t := range a.Terms {
			row[p.column(int(t.Var.Index))] = roughly(t.Coefficient)
		}
		program.AddRow(row, math.Inf(-1), roughly(a.Limit))
	}
	for _, slot := range open {
		clear(row)
		row[p.column(slot/2)] = float64(-signOf(slot))
		program.SetObjective(row)
		if program.Minimize(context.Background()).Status != lp.Optimal {
			return nil
		}
		b := n.combine(p, slot, program.Duals(nil))
		if b.leak.Cmp(property.Float(0.5)) > 0 {
			return nil
		}
		bounds = append(bounds, b)
	}
	return bounds
}

func signOf(slot int) int64 { return int64(slot%2*2 - 1) }

// combine bounds a slot by the sum of the rows with negative duals, and what that sum leaves over by the box.
func (n *narrower) combine(p polytope, slot int, duals []float64) (b slotBound) {
	rest := make([]property.Number, len(p.inputs))
	rest[p.column(slot/2)] = property.Int(signOf(slot))
	for k, dual := range duals {
		if !(dual < 0 && dual >= -math.MaxFloat64) {
			continue
		}
		y := property.Float(dual)
		b.constant = b.constant.Add(y.Neg().Mul(p.atoms[k].Limit))
		for _, t := range p.atoms[k].Terms {
			j := p.column(int(t.Var.Index))
			rest[j] = rest[j].Add(y.Mul(t.Coefficient))
		}
	}
	for j, factor := range rest {
		end := n.ends[2*p.inputs[j]+1]
		if factor.Sign() < 0 {
			factor = factor.Neg()
			end = n.ends[2*p.inputs[j]]
		}
		if math.IsInf(end, 1) {
			b.leak = b.leak.Add(factor)
		} else {
			b.constant = b.constant.Add(factor.Mul(property.Float(end)))
		}
	}
	return b
}
