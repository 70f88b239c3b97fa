package dataset

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/network"
)

// Names returns what a network that is trained on s should remember of it.
func (s *Set) Names() network.Names {
	names := network.Names{Columns: s.InputColumns, Pixels: string(NoPixels)}
	if s.Image {
		names.Pixels = string(cmp.Or(s.Pixels, UnitPixels))
	}
	if s.namesClasses() {
		names.Classes = s.Classes
	}
	return names
}

// Match numbers the named classes of s as a trained network does. It refuses a class that the network
// does not know, and a column that it knows in another place. Its features count as knowing.
func (s *Set) Match(known network.Names) error {
	if t := known.Features; t != nil {
		known.Columns = nil
		for _, in := range t.Inputs {
			known.Columns = append(known.Columns, in.Name)
		}
		if known.Classes == nil && s.namesClasses() && slices.ContainsFunc(s.Classes, isOutputOf(t)) {
			for _, out := range t.Outputs {
				known.Classes = append(known.Classes, out.Name)
			}
		}
	}
	places := make(map[string]int, len(known.Columns))
	for i, name := range known.Columns {
		places[name] = i
	}
	for i, name := range s.InputColumns {
		if at, ok := places[name]; ok && (i >= len(known.Columns) || known.Columns[i] != name) {
			return fmt.Errorf("column %.40q is input %d here, but input %d of the model; "+
				"put the columns in the order that it was trained on", name, i+1, at+1)
		}
	}
	if known.Classes == nil || !s.namesClasses() {
		return nil
	}
	if err := s.renumber(known.Classes); err != nil {
		return fmt.Errorf("%w, or list other classes for the model's outputs with the option Classes", err)
	}
	return nil
}

func isOutputOf(t *feature.Table) func(name string) bool {
	return func(name string) bool { return t.FindOutput(name) >= 0 }
}
