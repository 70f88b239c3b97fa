package feature

import (
	"slices"
	"strconv"
	"strings"
)

// A Value is what a point gives to one input, one group or one output.
type Value struct {
	Name     string
	Number   float64
	Category string // for a group, in place of the Number
	Unit     string
}

// Text returns the value for people to read, with its unit.
func (v Value) Text() string {
	if v.Category != "" {
		return v.Category
	}
	return strings.TrimSpace(Spell(v.Number) + " " + v.Unit)
}

// Spell returns the fewest digits that read back as x: as a float32 if it is one, and otherwise as a float64.
func Spell(x float64) string {
	bits := 64
	if float64(float32(x)) == x {
		bits = 32
	}
	if size := max(x, -x); size == 0 || 1e-4 <= size && size < 1e15 {
		return strconv.FormatFloat(x+0, 'f', -1, bits) // the sum turns -0 into 0
	}
	return strconv.FormatFloat(x, 'g', -1, bits)
}

// Category returns the input's name without that of its group: "rent" for "housing=rent" or "housing_rent".
func (in *Input) Category() string {
	rest, ok := strings.CutPrefix(in.Name, in.Group)
	if ok && len(rest) > 1 && strings.ContainsAny(rest[:1], "=_:.- ") {
		return rest[1:]
	}
	return in.Name
}

// Values returns the inputs of a point, with one value for each group at the place of its first input.
// The inputs of a group that is not one-hot at the point are listed singly. The table may be nil.
func (t *Table) Values(point []float64) (values []Value) {
	if t == nil {
		for i, x := range point {
			values = append(values, Value{Name: t.InputName(i), Number: x})
		}
		return values
	}
	hot := map[string]int{} // of each group that is one-hot
	for _, g := range t.Groups() {
		if isOneHot(point, g) {
			hot[g.Name] = g.Inputs[slices.IndexFunc(g.Inputs, func(i int) bool { return point[i] == 1 })]
		}
	}
	listed := map[string]bool{}
	for i, in := range t.Inputs {
		chosen, grouped := hot[in.Group]
		switch {
		case !grouped:
			values = append(values, Value{Name: in.Name, Number: point[i], Unit: in.Unit})
		case !listed[in.Group]:
			listed[in.Group] = true
			values = append(values, Value{Name: in.Group, Category: t.Inputs[chosen].Category()})
		}
	}
	return values
}

// OutputValues returns the outputs of a point. The table may be nil.
func (t *Table) OutputValues(outputs []float64) []Value {
	values := make([]Value, len(outputs))
	for j, y := range outputs {
		values[j] = Value{Name: t.OutputName(j), Number: y}
		if t != nil && len(t.Outputs) > 0 {
			values[j].Unit = t.Outputs[j].Unit
		}
	}
	return values
}
