package dataset

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/lodestar-verifier/lodestar/feature"
)

// MaxCategories is the most categories that [DraftFeatures] takes from one column.
const MaxCategories = 256

// A categorical is a column of a table that stands for a one-hot group of inputs.
type categorical struct {
	inputs  []string       // their names
	places  map[string]int // of each category among them
	counted bool           // it stands for one input instead, which is that place
}

// features returns the table that the samples are read for, or nil.
func (o Options) features() *feature.Table {
	if o.Features == nil && o.Model != nil {
		return o.Model.Names.Features
	}
	return o.Features
}

// namedTargets returns the columns that have the names of the features' outputs, if all of them are there.
func (o Options) namedTargets(names []string) (targets []int) {
	t := o.features()
	if t == nil {
		return nil
	}
	for _, out := range t.Outputs {
		targets = append(targets, slices.Index(names, out.Name))
	}
	if slices.Contains(targets, -1) {
		return nil
	}
	return targets
}

// findCategoricals takes each input column that has the name of one of the features' groups as that group.
func (t *table) findCategoricals(features *feature.Table) {
	for _, g := range features.Groups() {
		column := categorical{places: map[string]int{}}
		for place, i := range g.Inputs {
			in := &features.Inputs[i]
			column.inputs = append(column.inputs, in.Name)
			column.places[norm.NFC.String(in.Category())] = place
		}
		for _, c := range t.cols.inputs {
			if norm.NFC.String(t.names[c-t.offset]) == norm.NFC.String(g.Name) {
				t.categoricals[c] = column
			}
		}
	}
}

// findCounted takes each input column for which a model lists categories as the position among those.
func (t *table) findCounted(categories map[string][]string) {
	for _, c := range t.cols.inputs {
		name := t.names[c-t.offset]
		if categories[name] == nil {
			continue
		}
		column := categorical{inputs: []string{name}, places: map[string]int{}, counted: true}
		for place, category := range categories[name] {
			column.places[norm.NFC.String(category)] = place
		}
		t.categoricals[c] = column
	}
}

// draftCategoricals makes a group of each named input column that holds text, with its values in alphabetical order.
func (t *table) draftCategoricals(s sheet) error {
	for _, c := range t.cols.inputs {
		name := t.names[c-t.offset]
		if c >= len(t.numeric) || t.numeric[c] || name == "" {
			continue
		}
		categories, err := t.categoriesIn(s, c)
		if err != nil {
			return fmt.Errorf("column %.40q: %w", name, err)
		}
		column := categorical{places: map[string]int{}}
		for place, category := range categories {
			column.inputs = append(column.inputs, name+"="+category)
			column.places[category] = place
		}
		t.categoricals[c] = column
	}
	return nil
}

func (t *table) categoriesIn(s sheet, c int) ([]string, error) {
	var seen namer
	for r := range s.rows() {
		if r.line < t.start || t.isNoise(r) {
			continue
		}
		if err := checkClassName(r.cell(c)); err != nil {
			return nil, t.cellError(r, c, err)
		}
		seen.add(r.cell(c))
		if len(seen.names) > MaxCategories {
			return nil, fmt.Errorf("it has more than the limit of %d categories; set it aside with the option Ignore",
				MaxCategories)
		}
	}
	var sorted Set
	if err := seen.label(&sorted); err != nil {
		return nil, err
	}
	if len(sorted.Classes) == 1 {
		return nil, fmt.Errorf("every row has %.40q; set it aside with the option Ignore", sorted.Classes[0])
	}
	return sorted.Classes, nil
}

// addInputs appends those of a row.
func (t *table) addInputs(r row) error {
	if len(t.categoricals) == 0 {
		return t.addCells(&t.inputs, r, t.cols.inputs)
	}
	for k, c := range t.cols.inputs {
		column, isGroup := t.categoricals[c]
		if !isGroup {
			if err := t.addCells(&t.inputs, r, t.cols.inputs[k:k+1]); err != nil {
				return err
			}
			continue
		}
		hot, known := column.places[norm.NFC.String(r.cell(c))]
		if !known {
			const shown = 12
			categories := slices.Sorted(maps.Keys(column.places))
			return t.cellError(r, c, fmt.Errorf("is not among the categories %.40q; check its spelling",
				categories[:min(len(categories), shown)]))
		}
		if len(t.inputs.single) > MaxValues {
			return errTooLarge
		}
		if column.counted {
			t.inputs.add(float64(hot))
			continue
		}
		values := make([]float64, len(column.inputs))
		values[hot] = 1
		for _, x := range values {
			t.inputs.add(x)
		}
	}
	return nil
}

// inputNames returns a name for each input, which is empty without a header, and the group of each.
func (t *table) inputNames() (names, groups []string) {
	for _, c := range t.cols.inputs {
		name := t.names[c-t.offset]
		if column, isGroup := t.categoricals[c]; isGroup && !column.counted {
			names = append(names, column.inputs...)
			groups = append(groups, slices.Repeat([]string{name}, len(column.inputs))...)
		} else {
			names, groups = append(names, name), append(groups, "")
		}
	}
	return names, groups
}
