package condition

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/property"
)

// A parameter of a region has a number for each input, or one for them all.
type parameter []float64

func (p parameter) at(i int) float64 { return p[min(i, len(p)-1)] }

// parameter returns argument k of a region.
func (t *translator) parameter(node, k int) parameter {
	n := &t.nodes[t.nodes[node].Args[k]]
	if n.Op != "constant" {
		t.fail("a region is bounded by something that is not a number")
		return parameter{0}
	}
	if i := slices.IndexFunc(n.Data, math.IsNaN); i >= 0 {
		t.fail("the region has NaN for input %d; fill in what is missing", i)
	}
	return n.Data
}

// bounds returns the condition that each variable of a region lies in the interval that ends gives for it.
func (t *translator) bounds(node int, ends func(i int) (lower, upper float64)) property.Formula {
	size := t.nodes[t.nodes[node].Args[0]].Size
	parts := make([]property.Formula, 0, 2*size)
	for i := range size {
		v, ok := t.variable(t.operand(entry{node, i}, 0))
		lower, upper := ends(i)
		if !ok {
			t.fail("a region bounds something that is not a variable")
		} else if !(lower <= upper) || math.IsInf(lower, 1) || math.IsInf(upper, -1) {
			t.fail("input %d has the bounds %v and %v, and no number lies between; give the lower first", i, lower, upper)
		}
		if t.err != nil {
			return property.False
		}
		if !math.IsInf(lower, 0) {
			parts = append(parts, t.builder.Bound(v, property.AtLeast, property.Float(lower)))
		}
		if !math.IsInf(upper, 0) {
			parts = append(parts, t.builder.Bound(v, property.AtMost, property.Float(upper)))
		}
	}
	return t.builder.And(parts...)
}

func (t *translator) box(node int) property.Formula {
	lower, upper := t.parameter(node, 1), t.parameter(node, 2)
	return t.bounds(node, func(i int) (float64, float64) { return lower.at(i), upper.at(i) })
}

func (t *translator) ball(node int) property.Formula {
	var norm property.Norm
	if err := norm.UnmarshalText([]byte(t.nodes[node].Norm)); err != nil {
		t.fail("%w", err)
	}
	centres, radii := t.parameter(node, 1), t.parameter(node, 2)
	lower, upper := t.parameter(node, 3), t.parameter(node, 4)
	box := t.bounds(node, func(i int) (float64, float64) {
		centre, radius := centres.at(i), radii.at(i)
		least, most := lower.at(i), upper.at(i)
		if radius < 0 {
			t.fail("the radius is %v; it must be zero or more", radius)
		} else if centre < least || centre > most {
			t.fail("input %d of the centre is %v, outside the range from %v to %v that it is clipped to; "+
				"give both in the model's units", i, centre, least, most)
		}
		below, above := centre-radius, centre+radius
		if norm != property.LInf { // the box round it, which a ball needs in a union or as the second of two
			below, above = math.Nextafter(below, math.Inf(-1)), math.Nextafter(above, math.Inf(1))
		}
		return max(below, least), min(above, most)
	})
	if norm == property.LInf || t.err != nil {
		return box
	}
	centre := make([]float64, t.nodes[t.nodes[node].Args[0]].Size)
	for i := range centre {
		centre[i] = centres.at(i)
	}
	x := func(i int) property.Var {
		v, _ := t.variable(t.operand(entry{node, i}, 0))
		return v
	}
	ball, err := t.builder.Ball(norm, x, centre, radii...)
	if err != nil {
		t.fail("%w", err)
	}
	return t.builder.And(box, ball)
}

// valid returns the condition that a network's inputs keep to the ranges and kinds of its features.
func (t *translator) valid(node int) property.Formula {
	x := t.nodes[node].Args[0]
	inputs := &t.nodes[x]
	if inputs.Op != "input" || inputs.Run >= len(t.features) || t.features[inputs.Run] == nil ||
		len(t.features[inputs.Run].Inputs) != inputs.Size {
		t.fail("the model has no features to take a region from; load it with features=, or give a box")
		return property.False
	}
	f, err := t.features[inputs.Run].Region(&t.builder, func(i int) property.Var {
		v, _ := t.variable(entry{x, i})
		return v
	})
	if err != nil {
		t.fail("%w", err)
	}
	return f
}
