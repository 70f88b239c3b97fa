package network

import (
	"cmp"
	"fmt"
	"math"

	"github.com/lodestar-verifier/lodestar/feature"
)

// Features returns all that the network's [Names] say of its inputs and outputs, as one table. Inputs that
// have no more than the name of a column are real, with open ranges. The result is nil if the inputs have no
// names that could stand in a property.
func (n *Network) Features() *feature.Table {
	t := n.Names.Features
	if t == nil {
		if n.Names.Pixels != "" && n.Names.Pixels != "none" { // nobody reads an image by the names of its pixels
			return nil
		}
		t = &feature.Table{Observed: true}
		for _, name := range n.Names.Columns {
			t.Inputs = append(t.Inputs, feature.Input{Name: name, Min: math.Inf(-1), Max: math.Inf(1)})
		}
		if len(t.Inputs) == 0 || t.Fits(n.Inputs(), n.Outputs()) != nil {
			return nil
		}
	}
	if t.Outputs != nil {
		return t
	}
	withClasses := *t
	for _, class := range n.Names.Classes {
		withClasses.Outputs = append(withClasses.Outputs, feature.Output{Name: class})
	}
	if withClasses.Fits(n.Inputs(), n.Outputs()) != nil {
		return t
	}
	return &withClasses
}

// SetFeatures gives the network a table, before its first use. It refuses one of another size, and one that
// has a column or a class of the network's in another place.
func (n *Network) SetFeatures(t *feature.Table) error {
	if err := t.Fits(n.Inputs(), n.Outputs()); err != nil {
		return err
	}
	if err := cmp.Or(checkOrder("input", n.Names.Columns, len(t.Inputs), t.InputName),
		checkOrder("output", n.Names.Classes, len(t.Outputs), t.OutputName)); err != nil {
		return err
	}
	n.Names.Features = t
	return nil
}

func checkOrder(role string, known []string, count int, name func(int) string) error {
	places := make(map[string]int, len(known))
	for i, own := range known {
		places[own] = i
	}
	for i := range count {
		at, ok := places[name(i)]
		if ok && (i >= len(known) || known[i] != name(i)) {
			return fmt.Errorf("%.40q is %s %d of the features, but %[2]s %[4]d of the model; "+
				"put the rows in the model's order", name(i), role, i+1, at+1)
		}
	}
	return nil
}
