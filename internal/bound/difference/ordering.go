package difference

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/property"
)

// An Ordering is a case in which two runs of one network have their inputs in order, and a sum of the outputs is
// lower in the first. The segment between the two inputs lies in the box from Lo to Hi. So no pair meets the case
// if, throughout that box, sign·∂(Weights·y)/∂x is at most Tolerance for each input that moves.
type Ordering struct {
	problem.Rerun
	Lo, Hi    []float64
	Weights   []float64
	Moving    []int     // the inputs in which the runs may differ
	Signs     []float64 // of each: 1 if it is no greater in the first run, and −1 if it is no less
	Tolerance float64
}

// Orderings returns one for each case of p on a box, or nil unless each has one.
func Orderings(p *problem.Problem, lo, hi []float64) (orderings []Ordering) {
	reruns := p.Reruns()
	if len(reruns) != 1 || len(reruns[0].Inputs[0]) != reruns[0].Network.Inputs() {
		return nil
	}
	for _, rows := range p.Cases {
		o := Ordering{Rerun: reruns[0]}
		var atoms []property.Atom
		for _, row := range rows {
			atoms = append(atoms, p.Flat.Atom(p.Rows[row]))
		}
		if !o.orderInputs(p, atoms, lo, hi) || !slices.ContainsFunc(atoms, o.takeOutputs) {
			return nil
		}
		orderings = append(orderings, o)
	}
	return orderings
}

// orderInputs finds the box and the inputs that move. It reports false if none does, or one has no order.
func (o *Ordering) orderInputs(p *problem.Problem, atoms []property.Atom, lo, hi []float64) bool {
	atMost := map[[2]property.Var]bool{}
	for _, a := range atoms {
		if len(a.Terms) != 2 || a.Limit.Sign() > 0 || a.Terms[0].Coefficient.Cmp(a.Terms[1].Coefficient.Neg()) != 0 {
			continue
		}
		pair := [2]property.Var{a.Terms[0].Var, a.Terms[1].Var}
		if a.Terms[0].Coefficient.Sign() < 0 {
			slices.Reverse(pair[:])
		}
		atMost[pair] = true
	}
	precedes := func(a, b int) bool {
		_, upper := p.Bounds(a)
		lower, _ := p.Bounds(b)
		apart := upper != nil && lower != nil && upper.Value.Cmp(lower.Value) <= 0
		return apart || atMost[[2]property.Var{property.X(a), property.X(b)}]
	}
	for i := range o.Inputs[0] {
		a, b := int(o.Inputs[0][i]), int(o.Inputs[1][i])
		o.Lo, o.Hi = append(o.Lo, min(lo[a], lo[b])), append(o.Hi, max(hi[a], hi[b]))
		if a == b {
			continue
		}
		switch rises, falls := precedes(a, b), precedes(b, a); {
		case rises && falls:
		case rises:
			o.Moving, o.Signs = append(o.Moving, i), append(o.Signs, 1)
		case falls:
			o.Moving, o.Signs = append(o.Moving, i), append(o.Signs, -1)
		default:
			return false
		}
	}
	return len(o.Moving) > 0
}

// takeOutputs sets the weights and the tolerance from an atom, if it says that a sum is lower in the first run.
func (o *Ordering) takeOutputs(a property.Atom) bool {
	if !excludesZero(a.Limit, a.Strict) {
		return false
	}
	factors := map[property.Var]property.Number{}
	for _, t := range a.Terms {
		factors[t.Var] = t.Coefficient
	}
	weights, terms := make([]float64, len(o.Outputs[0])), 0
	for j := range weights {
		first, second := factors[property.Y(int(o.Outputs[0][j]))], factors[property.Y(int(o.Outputs[1][j]))]
		below, above := first.Enclose()
		if below != above || first.Cmp(second.Neg()) != 0 {
			return false
		}
		weights[j] = below
		if first.Sign() != 0 {
			terms += 2
		}
	}
	if terms != len(a.Terms) {
		return false
	}
	distance := roundoff.Tiny
	for _, i := range o.Moving {
		distance = (distance + (o.Hi[i] - o.Lo[i])) * (1 + roundoff.Ops4)
	}
	fall, _ := a.Limit.Neg().Enclose()
	o.Weights, o.Tolerance = weights, max(min(fall/distance, largestTolerance)*(1-roundoff.Ops4)-roundoff.Tiny, 0)
	return true
}

// largestTolerance stands in for a quotient that overflows.
const largestTolerance = 1e300
