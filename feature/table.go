// Package feature describes a model's inputs and outputs in the user's own terms: their names and units,
// the range of each input, and which inputs are whole numbers or categories.
//
// Write a [Table] as a literal, or read one with package format/dataset. [Table.Region] turns it into a
// condition for a query, and [Table.Values] turns a point back into words.
package feature

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"golang.org/x/text/unicode/norm"
)

// A Table has a row for each input of a model, in the model's order, and may name its outputs.
// It must not change once it is in use.
type Table struct {
	Inputs  []Input  `json:"inputs"`
	Outputs []Output `json:"outputs,omitempty"` // one for each output, or none
	// Observed tells that the ranges and kinds are only those that some data showed. A sample that
	// breaks one is then no error: see [Table.Around].
	Observed bool `json:"observed,omitempty"`
}

// An Input describes one input.
type Input struct {
	Name string
	Unit string // for printing only
	// Min and Max are the valid range. An open end is infinite. Each stands for the shortest decimal that
	// reads as it, so 0.1 is one tenth.
	Min, Max float64
	Integer  bool // it takes whole numbers only
	// Group, if set, names a one-hot group: of the inputs that share it, one is 1 and the others are 0.
	Group string
	// Epsilon, if set, is how far this input may move from a sample, in place of the question's epsilon.
	// A category can change if the epsilons of the old one and the new one are 1 or more.
	Epsilon *float64
}

// An Output describes one output.
type Output struct {
	Name string `json:"name"`
	Unit string `json:"unit,omitempty"`
}

// A Group is a set of one-hot inputs.
type Group struct {
	Name   string
	Inputs []int
}

// IsWhole reports whether the input takes whole numbers only, as an integer or a member of a group does.
func (in *Input) IsWhole() bool { return in.Integer || in.Group != "" }

// Groups returns the one-hot groups, in the order of their first inputs.
func (t *Table) Groups() (groups []Group) {
	places := map[string]int{}
	for i, in := range t.Inputs {
		if in.Group == "" {
			continue
		}
		if _, known := places[in.Group]; !known {
			places[in.Group] = len(groups)
			groups = append(groups, Group{Name: in.Group})
		}
		group := &groups[places[in.Group]]
		group.Inputs = append(group.Inputs, i)
	}
	return groups
}

// Find returns the inputs that a name stands for: one input, or all of a group. It returns nil for any other name.
func (t *Table) Find(name string) (inputs []int) {
	name = norm.NFC.String(name)
	for i, in := range t.Inputs {
		if name != "" && (norm.NFC.String(in.Name) == name || norm.NFC.String(in.Group) == name) {
			inputs = append(inputs, i)
		}
	}
	return inputs
}

// FindOutput returns the output that has a name, or -1.
func (t *Table) FindOutput(name string) int {
	name = norm.NFC.String(name)
	return slices.IndexFunc(t.Outputs, func(out Output) bool { return norm.NFC.String(out.Name) == name })
}

// InputName returns the name of input i, which is X_i if t is nil.
func (t *Table) InputName(i int) string {
	if t == nil {
		return "X_" + strconv.Itoa(i)
	}
	return t.Inputs[i].Name
}

// OutputName returns the name of output j, which is Y_j if t is nil or names no outputs.
func (t *Table) OutputName(j int) string {
	if t == nil || len(t.Outputs) == 0 {
		return "Y_" + strconv.Itoa(j)
	}
	return t.Outputs[j].Name
}

// Box returns the range of each input. The ends of a whole number's range are whole.
func (t *Table) Box() (lo, hi []float64) {
	lo, hi = make([]float64, len(t.Inputs)), make([]float64, len(t.Inputs))
	for i, in := range t.Inputs {
		lo[i], hi[i] = in.Min, in.Max
		if in.IsWhole() {
			lo[i], hi[i] = math.Ceil(in.Min), math.Floor(in.Max)
		}
	}
	return lo, hi
}

// Fits checks the table, and that it describes a model with so many inputs and outputs.
func (t *Table) Fits(inputs, outputs int) error {
	switch {
	case len(t.Inputs) != inputs:
		return fmt.Errorf("the features list %d inputs, but the model has %d; give a row for each, in its order",
			len(t.Inputs), inputs)
	case len(t.Outputs) != 0 && len(t.Outputs) != outputs:
		return fmt.Errorf("the features name %d outputs, but the model has %d; name all of them or none",
			len(t.Outputs), outputs)
	}
	return t.Check()
}
