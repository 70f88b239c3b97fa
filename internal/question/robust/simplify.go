package robust

import (
	"cmp"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/question/nearby"
	"github.com/lodestar-verifier/lodestar/property"
)

// maxSimplified is the most inputs of a counterexample that is simplified. Each costs a run of the model.
const maxSimplified = 256

// Simplify takes back each change of a feature that a counterexample does not need, so that the rest tell people
// why it is one. An attack moves every input that it may.
func (s *Study) Simplify(r *nearby.Region, index int, point property.Point) property.Point {
	t := r.Network.Names.Features
	if t == nil || len(t.Inputs) > maxSimplified || !s.IsBall() {
		return point
	}
	q, err := r.Query(s.Limit(), s.Unwanted(index))
	if err != nil {
		return point
	}
	for _, in := range t.Inputs {
		inputs := slices.Clone(point[0])
		for _, i := range t.Find(cmp.Or(in.Group, in.Name)) {
			inputs[i] = r.Center[i]
		}
		if slices.Equal(inputs, point[0]) {
			continue
		}
		if simpler := (property.Point{inputs, r.Network.Eval(inputs)}); q.Holds(q.Root(), simpler) {
			point = simpler
		}
	}
	return point
}
