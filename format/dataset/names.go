package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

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
	s.nameNumberedClasses(known.Classes)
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

// nameNumberedClasses takes the targets for the names of classes, if a network knows its own by numbers that are not
// their positions, such as 1, 2 and 3.
func (s *Set) nameNumberedClasses(known []string) {
	inPlace := true
	for i, name := range known {
		number, err := strconv.Atoi(name)
		if err != nil {
			return
		}
		inPlace = inPlace && number == i
	}
	if inPlace || s.namesClasses() || s.Labels == nil && s.TargetSize != 1 {
		return
	}
	labels, places := make([]int, s.Len()), map[string]int{}
	s.Classes = nil
	for i := range labels {
		var name string
		if s.Labels != nil {
			name = strconv.Itoa(s.Labels[i])
		} else {
			name = strconv.FormatFloat(float64(s.Targets[i]), 'f', -1, 32)
		}
		if _, seen := places[name]; !seen {
			places[name] = len(s.Classes)
			s.Classes = append(s.Classes, name)
		}
		labels[i] = places[name]
	}
	s.Labels = labels
	s.Targets, s.Targets64 = nil, nil
}
