package report

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/property"
)

// unwanted returns the part of some polygons where the unwanted case surely holds, or else where it
// may, whatever the variables that are not drawn.
func (r *Reachable) unwanted(within []polygon, surely bool) []polygon {
	if r.query.OnInputs(r.query.Root()) {
		return nil // it gives only a region
	}
	budget := 1 << 20
	for _, f := range r.query.Conjuncts(nil, r.query.Root()) {
		if !r.query.OnInputs(f) {
			within = r.restrict(within, f, surely, &budget)
		}
	}
	return within
}

// maxShades is the most polygons of the unwanted case.
const maxShades = 256

// restrict treats a formula as one that reads other variables once it has too many pieces, or has
// taken its budget of steps.
func (r *Reachable) restrict(within []polygon, f property.Formula, surely bool, budget *int) (parts []polygon) {
	unknown := within
	if surely {
		unknown = nil
	}
	*budget -= len(within)
	if *budget < 0 || len(within) == 0 {
		return unknown
	}
	switch f.Kind() {
	case property.And:
		for _, part := range r.query.Parts(f) {
			within = r.restrict(within, part, surely, budget)
		}
		return within
	case property.Or:
		for _, part := range r.query.Parts(f) {
			parts = append(parts, r.restrict(within, part, surely, budget)...)
			if len(parts) > maxShades {
				return unknown
			}
		}
		return parts
	}
	atom := r.query.Atom(f)
	var normal point
	for _, t := range atom.Terms {
		k := slices.Index(r.vars[:], t.Var)
		if k < 0 {
			return unknown
		}
		normal[k], _ = t.Coefficient.Enclose()
	}
	limit, _ := atom.Limit.Enclose()
	for _, outline := range within {
		if part := clip(outline, normal, limit); len(part) > 2 {
			parts = append(parts, part)
		}
	}
	return parts
}
