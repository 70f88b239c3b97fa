package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// A table is a sheet being read into a Set.
type table struct {
	layout
	cols    columns // counted from the sheet's edge
	numbers numberReader

	delimiter string
	unparsed  []int // the columns that are not inputs, and so may hold any text

	// labelFirst tells that the first column became the target only because the rows look like images.
	labelFirst bool

	categoricals map[int]categorical // by column

	inputs, targets vector
	classes         *namer // set if the target is text
}

// parseTable reads delimited text with one sample in each row.
func parseTable(data []byte, opts Options) (*Set, error) {
	s, err := newSheet(data)
	if err != nil {
		return nil, err
	}
	t, err := newTable(s, opts)
	if err != nil {
		return nil, err
	}
	for r := range s.rows() {
		if r.line < t.start {
			continue
		}
		if err := t.add(r); err != nil {
			return nil, err
		}
	}
	names, groups := t.inputNames()
	set := numberSet([]int{len(names)}, t.inputs)
	if t.hasHeader() {
		set.InputColumns = names
	}
	if len(t.categoricals) > 0 {
		set.groups = groups
	}
	set.TargetColumns = t.namesOf(t.cols.targets)
	set.TargetPlaces = t.cols.places(t.offset)
	switch {
	case len(set.Inputs) == 0:
		err = errNoSamples
	case t.classes != nil:
		err = t.classes.label(set)
	case t.targets.single != nil:
		set.setTargets(t.targets, len(t.cols.targets))
	}
	if err != nil {
		return nil, err
	}
	if err := set.interpret(opts); err != nil {
		return nil, err
	}
	if t.labelFirst && !set.Image {
		return nil, fmt.Errorf("the label may be in the first column, as in tables of images, or in the last; "+
			"set the option Target to 1 or %d", len(t.names))
	}
	return set, nil
}

func newTable(s sheet, opts Options) (*table, error) {
	l, err := findLayout(s.sample(), opts.Header)
	if err != nil {
		return nil, err
	}
	usual := -1
	cols, err := chooseColumns(l.names, func() int {
		usual = l.usualTarget(s)
		return usual
	}, opts)
	if err != nil {
		return nil, err
	}
	labelFirst := usual == 0 && cols.targets[0] == 0
	for _, list := range [][]int{cols.inputs, cols.targets} {
		for i := range list {
			list[i] += l.offset
		}
	}
	t := &table{layout: l, cols: cols, delimiter: string(s.delimiter), labelFirst: labelFirst}
	for c := range l.offset + len(l.names) {
		if _, input := slices.BinarySearch(cols.inputs, c); !input {
			t.unparsed = append(t.unparsed, c)
		}
	}
	t.categoricals = map[int]categorical{}
	if opts.drafting {
		if err := t.draftCategoricals(s); err != nil {
			return nil, err
		}
	}
	if features := opts.features(); features != nil {
		t.findCategoricals(features)
	}
	if opts.Model != nil {
		t.findCounted(opts.Model.Names.Categories)
	}
	findMark := func() byte {
		isGroup := func(c int) bool { return t.categoricals[c].inputs != nil }
		return s.decimalMark(l.start, slices.DeleteFunc(slices.Concat(cols.inputs, cols.targets), isGroup))
	}
	t.numbers = numberReader{opts.Decimal, findMark}
	if len(cols.targets) == 1 && cols.targets[0] < len(l.numeric) && !l.numeric[cols.targets[0]] {
		t.classes = &namer{}
	}
	// Each value takes two bytes or more, which bounds the guess for a file of empty lines.
	lines := bytes.Count(s.text, []byte("\n")) + 1
	t.inputs.single = memory.Make[float32](min(lines*len(cols.inputs), len(s.text)/2+1))[:0]
	return t, nil
}

func (t *table) hasHeader() bool { return slices.Max(t.names) != "" }

// namesOf returns what the header calls the columns, or nil if there is none.
func (t *table) namesOf(cols []int) (names []string) {
	if !t.hasHeader() {
		return nil
	}
	for _, c := range cols {
		names = append(names, t.names[c-t.offset])
	}
	return names
}

func (t *table) add(r row) error {
	if t.isNoise(r) {
		return nil
	}
	if width := t.offset + len(t.names); len(r.cells) > width {
		return fmt.Errorf("line %d has %d cells, but the table has %d columns; is a delimiter inside a value?",
			r.line, len(r.cells), width)
	}
	if i := slices.IndexFunc(t.unparsed, func(c int) bool { return t.holdsRows(r.cell(c)) }); i >= 0 {
		return t.cellError(r, t.unparsed[i], errOpenQuote)
	}
	if err := t.addInputs(r); err != nil {
		return err
	}
	if t.classes == nil {
		return t.addCells(&t.targets, r, t.cols.targets)
	}
	c := t.cols.targets[0]
	if _, known := t.classes.index[r.cell(c)]; !known {
		if err := checkClassName(r.cell(c)); err != nil {
			return t.cellError(r, c, err)
		}
	}
	t.classes.add(r.cell(c))
	return nil
}

var errOpenQuote = errors.New("opens a quote that takes in the next rows; close it or remove it")

// holdsRows reports whether a later line of a cell looks like a row of the table.
func (t *table) holdsRows(cell string) bool {
	_, rest, _ := strings.Cut(cell, "\n")
	for line := range strings.Lines(rest) {
		cells := strings.Split(strings.TrimSpace(line), t.delimiter)
		if len(cells) >= len(t.names) && slices.ContainsFunc(cells, isNumber) {
			return true
		}
	}
	return false
}

// checkClassName refuses a quantity with a unit, which would make a class of every value.
func checkClassName(name string) error {
	bare := strings.Trim(name, "%$€£¥() \u00a0")
	if isMissing(name) || isSheetError(name) || bare != name && isNumber(bare) {
		return errNotNumber
	}
	return nil
}

func isSheetError(cell string) bool {
	return strings.HasPrefix(cell, "#") && strings.ContainsAny(cell[len(cell)-1:], "!?")
}

// isNoise reports whether r is a comment, or the header again, as in files that were joined. A row
// that equals a header of numbers is a sample, unless it lacks the index that samples have.
func (t *table) isNoise(r row) bool {
	if r.isComment() {
		return true
	}
	if len(r.cells) <= t.offset || !slices.Equal(r.cells[t.offset:], t.names) {
		return false
	}
	isWord := func(cell string) bool { return !isNumber(cell) }
	return slices.ContainsFunc(t.names, isWord) || t.indexed && r.cells[t.offset-1] == ""
}

func (t *table) addCells(values *vector, r row, cols []int) error {
	for _, c := range cols {
		v, err := t.numbers.read(r.cell(c))
		if err != nil {
			return t.cellError(r, c, err)
		}
		values.add(v)
	}
	return nil
}

func (t *table) cellError(r row, c int, err error) error {
	place := fmt.Sprintf("line %d, column %d", r.line, c+1-t.offset)
	if c < t.offset {
		place = fmt.Sprintf("line %d, the index", r.line)
	} else if name := t.names[c-t.offset]; name != "" {
		place += fmt.Sprintf(" (%.40q)", name)
	}
	switch cell := r.cell(c); {
	case cell == "":
		return fmt.Errorf("%s is empty; fill it in or remove the row", place)
	case isMissing(cell):
		return fmt.Errorf("%s: %q marks a missing value; fill it in or remove the row", place, cell)
	case errors.Is(err, errNotNumber) && c < len(t.numeric) && !t.numeric[c] && checkClassName(cell) == nil:
		return fmt.Errorf("%s: %.40q %w; set the column aside with the option Ignore or the option Target, "+
			"or make it a one-hot group in the option Features, which inspect can draft", place, cell, err)
	case errors.Is(err, errNotNumber):
		return fmt.Errorf("%s: %.40q %w; write a plain number, remove the row, "+
			"or set the column aside with the option Ignore or the option Target", place, cell, err)
	}
	return fmt.Errorf("%s: %.40q %w", place, r.cell(c), err)
}
