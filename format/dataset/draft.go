package dataset

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/feature"
)

// DraftFeatures reads the training part of a data set, and returns its [Set.Features] as a table for people
// to correct. A column of text becomes a one-hot group.
func DraftFeatures(path string, opts Options) (*feature.Table, error) {
	first, _, err := locate(path)
	if err != nil {
		return nil, err
	}
	opts.drafting = true
	set, err := first.load(opts)
	if err == nil && opts.Model != nil {
		err = set.Match(opts.Model.Names)
	}
	if err != nil {
		return nil, inFile(path, err)
	}
	outputs := 0
	switch {
	case opts.Model != nil:
		outputs = opts.Model.Outputs()
	case set.namesClasses():
		outputs = len(set.Classes)
	case set.Labels == nil: // whole numbers may be classes, of which the data need not show all
		outputs = len(set.TargetColumns)
	}
	t := set.Features(outputs)
	t.Observed = false
	return t, inFile(path, t.Check())
}

// Features returns what the samples show of each input: its range, whether it is a whole number, and its one-hot
// group. The table is Observed. It names the outputs if the set has that many classes or targets by name.
// It passes [feature.Table.Check] unless the names of the columns are unfit.
func (s *Set) Features(outputs int) *feature.Table {
	t := &feature.Table{Inputs: make([]feature.Input, s.Size()), Observed: true}
	for i := range t.Inputs {
		t.Inputs[i] = s.observe(i)
	}
	s.findGroups(t.Inputs)
	names := s.TargetColumns
	if s.namesClasses() {
		names = s.Classes
	}
	if len(names) == outputs {
		for _, name := range names {
			t.Outputs = append(t.Outputs, feature.Output{Name: name})
		}
	}
	if t.Check() != nil { // a class may have the name of a column
		t.Outputs = nil
	}
	return t
}

func (s *Set) observe(i int) feature.Input {
	in := feature.Input{Name: "X_" + strconv.Itoa(i), Max: 1}
	if s.InputColumns != nil {
		in.Name = cmp.Or(s.InputColumns[i], in.Name)
	}
	if s.groups != nil {
		in.Group = s.groups[i]
	}
	if s.Image || in.Group != "" {
		return in
	}
	in.Min, in.Max = math.Inf(1), math.Inf(-1)
	in.Integer = true
	values, size := vector{s.Inputs, s.Inputs64}, s.Size()
	for at := i; at < len(s.Inputs); at += size {
		x := values.at(at)
		in.Min, in.Max = min(in.Min, x), max(in.Max, x)
		in.Integer = in.Integer && x == math.Trunc(x)
	}
	return in
}

// findGroups makes a group of each run of columns such as colour_red and colour_blue, if every sample has a 1 in
// just one of them. That is how pandas and scikit-learn write categories.
func (s *Set) findGroups(inputs []feature.Input) {
	isBit := func(in feature.Input) bool { return in.Integer && in.Min >= 0 && in.Max <= 1 }
	for first := 0; first < len(inputs); first++ {
		name := inputs[first].Name
		for cut := len(name); isBit(inputs[first]); {
			cut = strings.LastIndexAny(name[:cut], "=_")
			if cut <= 0 {
				break
			}
			end := first + 1
			for end < len(inputs) && isBit(inputs[end]) && strings.HasPrefix(inputs[end].Name, name[:cut+1]) {
				end++
			}
			if end-first < 2 || slices.Contains(s.InputColumns, name[:cut]) || !s.isOneHot(first, end) {
				continue
			}
			for i := first; i < end; i++ {
				inputs[i] = feature.Input{Name: inputs[i].Name, Max: 1, Group: name[:cut]}
			}
		}
	}
}

// isOneHot reports whether the inputs from first up to end, which are 0 or 1, sum to 1 in every sample.
func (s *Set) isOneHot(first, end int) bool {
	for sample := range slices.Chunk(s.Inputs, s.Size()) {
		var sum float32
		for _, x := range sample[first:end] {
			sum += x
		}
		if sum != 1 {
			return false
		}
	}
	return s.InputColumns != nil
}
