package difference

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/property"
)

// Cancels reports whether every case of p contradicts itself once it is known that one network gives the same
// outputs for the same inputs. That is exact, and holds in real arithmetic wherever the network is defined. It says
// nothing of two executions, which may round differently.
func Cancels(p *problem.Problem, reruns []problem.Rerun) bool { return Clashes(p, reruns) != nil }

// Clashes returns, for each case of a problem that [Cancels], the places of one or two atoms whose sum is false. It
// returns nil for any other.
func Clashes(p *problem.Problem, reruns []problem.Rerun) [][]int {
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
		return nil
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
	all := make([][]int, len(p.Cases))
	for c, rows := range p.Cases {
		all[c] = clash(atoms, rows)
		if all[c] == nil {
			return nil
		}
	}
	return all
}

// clash returns the place among some rows of an atom that is false, or of two that have opposite terms and no value
// in common, or else nil.
func clash(atoms []property.Atom, rows []int) []int {
	opposite := func(s, t property.Term) bool { return s.Var == t.Var && s.Coefficient.Cmp(t.Coefficient.Neg()) == 0 }
	byFirst := map[property.Var][]int{}
	for place, row := range rows {
		a := atoms[row]
		if len(a.Terms) == 0 {
			if excludesZero(a.Limit, a.Strict) {
				return []int{place}
			}
			continue
		}
		first := a.Terms[0].Var
		for _, earlier := range byFirst[first] {
			b := atoms[rows[earlier]]
			if slices.EqualFunc(a.Terms, b.Terms, opposite) && excludesZero(a.Limit.Add(b.Limit), a.Strict || b.Strict) {
				return []int{earlier, place}
			}
		}
		byFirst[first] = append(byFirst[first], place)
	}
	return nil
}

// excludesZero reports whether 0 ≤ limit is false, or 0 < limit if that is strict.
func excludesZero(limit property.Number, strict bool) bool {
	return limit.Sign() < 0 || limit.Sign() == 0 && strict
}
