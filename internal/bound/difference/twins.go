package difference

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/property"
)

// Cancels reports whether every case of p contradicts itself once it is known that one network gives the same
// outputs for the same inputs. That is exact, and holds in real arithmetic wherever the network is defined. It says
// nothing of two executions, which may round differently.
func Cancels(p *problem.Problem, reruns []problem.Rerun) bool {
	twinOf := map[property.Var]property.Var{}
	for _, r := range reruns {
		if !slices.Equal(r.Inputs[0], r.Inputs[1]) {
			continue
		}
		for j, second := range r.Outputs[1] {
			twinOf[property.Y(int(second))] = property.Y(int(r.Outputs[0][j]))
		}
	}
	if len(twinOf) == 0 {
		return false
	}
	atoms := make([]property.Atom, len(p.Rows))
	for row, f := range p.Rows {
		a := p.Flat.Atom(f)
		a.Terms = slices.Clone(a.Terms)
		for i, t := range a.Terms {
			if twin, ok := twinOf[t.Var]; ok {
				a.Terms[i].Var = twin
			}
		}
		a.Terms = property.Expr{Terms: a.Terms}.Collected().Terms
		atoms[row] = a
	}
	return !slices.ContainsFunc(p.Cases, func(rows []int) bool { return !clashes(atoms, rows) })
}

// clashes reports whether one of some atoms is false, or two of them have opposite terms and no value in common.
func clashes(atoms []property.Atom, rows []int) bool {
	opposite := func(s, t property.Term) bool { return s.Var == t.Var && s.Coefficient.Cmp(t.Coefficient.Neg()) == 0 }
	byFirst := map[property.Var][]property.Atom{}
	for _, row := range rows {
		a := atoms[row]
		if len(a.Terms) == 0 {
			if excludesZero(a.Limit, a.Strict) {
				return true
			}
			continue
		}
		first := a.Terms[0].Var
		for _, b := range byFirst[first] {
			if slices.EqualFunc(a.Terms, b.Terms, opposite) && excludesZero(a.Limit.Add(b.Limit), a.Strict || b.Strict) {
				return true
			}
		}
		byFirst[first] = append(byFirst[first], a)
	}
	return false
}

// excludesZero reports whether 0 ≤ limit is false, or 0 < limit if that is strict.
func excludesZero(limit property.Number, strict bool) bool {
	return limit.Sign() < 0 || limit.Sign() == 0 && strict
}
