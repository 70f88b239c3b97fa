package feature

import (
	"fmt"
	"math"
	"slices"
)

// Around returns the table of the valid inputs near a sample. Each input moves by scale times its own epsilon,
// or by epsilon if it has none. The new ranges are computed in float64, and are meant exactly as they stand.
//
// A sample that is not valid itself is an error. In a table that is Observed it instead voids what it breaks:
// an end of a range, or a kind.
func (t *Table) Around(sample []float64, epsilon, scale float64) (*Table, error) {
	if len(sample) != len(t.Inputs) {
		return nil, fmt.Errorf("the sample has %d inputs, but the features list %d", len(sample), len(t.Inputs))
	}
	near := &Table{Inputs: slices.Clone(t.Inputs), Outputs: t.Outputs}
	for _, g := range t.Groups() {
		if isOneHot(sample, g) {
			continue
		}
		if !t.Observed {
			return nil, fmt.Errorf("the group %.40q does not have one input at 1 and the others at 0; "+
				"mend the sample or the features", g.Name)
		}
		for _, i := range g.Inputs {
			near.Inputs[i].Group, near.Inputs[i].Integer = "", true
		}
	}
	for i, x := range sample {
		in := &near.Inputs[i]
		if err := in.admit(x, t.Observed); err != nil {
			return nil, err
		}
		reach := epsilon
		if in.Epsilon != nil {
			reach = *in.Epsilon * scale
		}
		in.Min, in.Max = max(in.Min, x-reach), min(in.Max, x+reach)
	}
	return near, nil
}

// Moves reports whether the input can leave a sample's value, in a question with some epsilon.
func (in *Input) Moves(epsilon float64) bool {
	if in.Epsilon != nil {
		epsilon = *in.Epsilon
	}
	return in.Min < in.Max && epsilon > 0 && (epsilon >= 1 || !in.IsWhole())
}

// HasEpsilons reports whether any input has its own epsilon. The table may be nil.
func (t *Table) HasEpsilons() bool {
	return t != nil && slices.ContainsFunc(t.Inputs, func(in Input) bool { return in.Epsilon != nil })
}

// admit widens the input to hold x. Unless it is lenient, it refuses to go further than rounding to float32 does.
func (in *Input) admit(x float64, lenient bool) error {
	below, above := float32(x) < float32(in.Min), float32(x) > float32(in.Max)
	fraction := in.Integer && x != math.Trunc(x)
	switch {
	case !lenient && (below || above):
		return fmt.Errorf("%.40q is %s, outside its range from %v to %v; mend the sample or the features",
			in.Name, Spell(x), in.Min, in.Max)
	case !lenient && fraction:
		return fmt.Errorf("%.40q is %s, but its kind is integer; mend the sample or the features", in.Name, Spell(x))
	case below:
		in.Min = math.Inf(-1)
	case above:
		in.Max = math.Inf(1)
	}
	in.Min, in.Max = min(in.Min, x), max(in.Max, x)
	in.Integer = in.Integer && !fraction
	return nil
}

func isOneHot(point []float64, g Group) bool {
	sum := 0.0
	for _, i := range g.Inputs {
		if !isBit(point[i]) {
			return false
		}
		sum += point[i]
	}
	return sum == 1
}
