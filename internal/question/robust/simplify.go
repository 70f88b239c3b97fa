package robust

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/question/nearby"
	"github.com/lodestar-verifier/lodestar/property"
)

// maxSimplified is the most inputs of a counterexample that is simplified. Each costs a run of the model.
const maxSimplified = 256

// maxDigits is the most significant digits to which a value is shortened.
const maxDigits = 5

// Simplify makes a counterexample easier to read, where the model has features. An attack moves every input that
// it may, to the last digit. This takes back each change that is not needed, and shortens the rest.
func (s *Study) Simplify(r *nearby.Region, index int, point property.Point) property.Point {
	t := r.Network.Names.Features
	if t == nil || len(t.Inputs) > maxSimplified || !s.IsBall() {
		return point
	}
	q, err := r.Query(s.Limit(), s.Unwanted(index))
	if err != nil {
		return point
	}
	// try keeps the inputs if they are a counterexample too.
	try := func(inputs []float64) bool {
		if slices.Equal(inputs, point[0]) {
			return true
		}
		simpler := property.Point{inputs, r.Network.Eval(inputs)}
		holds := q.Holds(q.Root(), simpler)
		if holds {
			point = simpler
		}
		return holds
	}
	for _, in := range t.Inputs {
		inputs := slices.Clone(point[0])
		for _, i := range t.Find(cmp.Or(in.Group, in.Name)) {
			inputs[i] = r.Center[i]
		}
		try(inputs)
	}
	for i, in := range t.Inputs {
		for digits := 1; !in.IsWhole() && digits <= maxDigits; digits++ {
			inputs := slices.Clone(point[0])
			short, between := shortened(inputs[i], r.Center[i], digits)
			inputs[i] = r.Network.Type.Round(short)
			if between && try(inputs) {
				break
			}
		}
	}
	return point
}

// shortened rounds x towards another number, to so many significant digits, and reports whether it stays
// between the two.
func shortened(x, towards float64, digits int) (short float64, between bool) {
	scale := math.Pow10(digits - 1 - int(math.Floor(math.Log10(math.Abs(x)))))
	short = math.Floor(x*scale) / scale
	if x < towards {
		short = math.Ceil(x*scale) / scale
	}
	return short, min(x, towards) <= short && short <= max(x, towards)
}
