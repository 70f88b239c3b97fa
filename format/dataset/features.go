package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// featureColumns has the headings of a features file, under each spelling that is read.
var featureColumns = map[string]string{
	"name": "name", "feature": "name",
	"min": "min", "minimum": "min",
	"max": "max", "maximum": "max",
	"kind": "kind", "type": "kind",
	"epsilon": "epsilon", "eps": "epsilon",
	"unit": "unit", "units": "unit",
}

// ReadFeatures reads a features file: delimited text with the columns name, min, max and kind, and optionally
// epsilon and unit. A kind is real, integer, output, or the name of a one-hot group.
func ReadFeatures(path string) (*feature.Table, error) {
	data, err := fileio.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := ParseFeatures(data)
	return t, inFile(path, err)
}

// ParseFeatures is [ReadFeatures] for the contents of a file.
func ParseFeatures(data []byte) (*feature.Table, error) {
	s, err := newSheet(data)
	if err != nil {
		return nil, errors.New("it is not text; save the features as UTF-8 CSV")
	}
	r := featureReader{sheet: s}
	for line := range s.rows() {
		if err := r.add(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", line.line, err)
		}
	}
	if r.header == nil {
		return nil, errors.New("it has no header; start a features file with the line name,min,max,kind")
	}
	err = r.table.Check()
	if fault, ok := errors.AsType[*feature.RowError](err); ok {
		err = fmt.Errorf("line %d: %w", slices.Concat(r.inputLines, r.outputLines)[fault.Row], err)
	}
	if err != nil {
		return nil, err
	}
	return &r.table, nil
}

// A featureReader is a sheet being read into a table of features.
type featureReader struct {
	sheet
	header  []string
	columns map[string]int // by their usual headings
	unknown []int          // the other columns
	numbers numberReader

	table                   feature.Table
	inputLines, outputLines []int
}

func (r *featureReader) add(line row) error {
	switch {
	case line.isComment() || slices.Equal(line.cells, r.header):
		return nil
	case r.header == nil:
		return r.findHeader(line)
	case len(line.cells) > len(r.header):
		return fmt.Errorf("it has %d cells, but the header has %d; is a delimiter inside a value?",
			len(line.cells), len(r.header))
	case strings.EqualFold(r.text(line, "kind"), "output"):
		return r.addOutput(line)
	}
	if _, hasEpsilon := r.columns["epsilon"]; !hasEpsilon {
		if i := slices.IndexFunc(r.unknown, func(c int) bool { return isNumber(line.cell(c)) }); i >= 0 {
			return fmt.Errorf("the column %.40q holds numbers, but is not min, max or epsilon; rename or remove it",
				r.header[r.unknown[i]])
		}
	}
	return r.addInput(line)
}

// findHeader takes the line as the header if it has two known headings. Any line above that is a title.
func (r *featureReader) findHeader(line row) error {
	columns := map[string]int{}
	r.unknown = nil
	var fault error
	for c, cell := range line.cells {
		heading, known := featureColumns[strings.ToLower(cell)]
		_, repeated := columns[heading]
		switch {
		case repeated:
			fault = fmt.Errorf("two columns give the %s; keep one", heading)
		case known:
			columns[heading] = c
		default:
			r.unknown = append(r.unknown, c)
		}
	}
	if len(columns) < 2 {
		return nil
	}
	for _, heading := range []string{"name", "min", "max", "kind"} {
		if _, ok := columns[heading]; !ok && fault == nil {
			fault = fmt.Errorf("the header has no column %s; it needs name, min, max and kind", heading)
		}
	}
	r.header, r.columns = slices.Clone(line.cells), columns
	numeric := []int{columns["min"], columns["max"]}
	if c, ok := columns["epsilon"]; ok {
		numeric = append(numeric, c)
	}
	r.numbers.find = func() byte { return r.decimalMark(line.line, numeric) }
	return fault
}

// text returns the cell under a heading, which is empty if there is no such column.
func (r *featureReader) text(line row, heading string) string {
	if c, ok := r.columns[heading]; ok {
		return norm.NFC.String(fileio.FromText(line.cell(c)))
	}
	return ""
}

// number returns the number under a heading, or absent if none is given.
func (r *featureReader) number(line row, heading string, absent float64) (float64, error) {
	cell := r.text(line, heading)
	if cell == "" || cell == "-" {
		return absent, nil
	}
	if x, err := strconv.ParseFloat(cell, 64); err == nil && math.IsInf(x, 0) {
		return x, nil
	}
	x, err := r.numbers.read(cell)
	switch {
	case errors.Is(err, errAmbiguous):
		return 0, fmt.Errorf("the %s %.40q may have a decimal mark or a thousands separator; "+
			"write it with no separator, or with one more digit after the mark", heading, cell)
	case errors.Is(err, errNotNumber):
		return 0, fmt.Errorf("the %s %.40q %w; write a plain number or leave it empty, and put any unit in the "+
			"column unit", heading, cell, err)
	case err != nil:
		return 0, fmt.Errorf("the %s %.40q %w", heading, cell, err)
	}
	return x, nil
}

func (r *featureReader) addOutput(line row) error {
	for _, heading := range []string{"min", "max", "epsilon"} {
		if !isMissing(r.text(line, heading)) {
			return fmt.Errorf("an output has no %s; leave it empty, and state limits on outputs in a property", heading)
		}
	}
	r.table.Outputs = append(r.table.Outputs, feature.Output{Name: r.text(line, "name"), Unit: r.text(line, "unit")})
	r.outputLines = append(r.outputLines, line.line)
	return nil
}

func (r *featureReader) addInput(line row) error {
	in, err := inputOfKind(r.text(line, "kind"))
	in.Name, in.Unit = r.text(line, "name"), r.text(line, "unit")
	lo, badMin := r.number(line, "min", in.Min)
	hi, badMax := r.number(line, "max", in.Max)
	epsilon, badEpsilon := r.number(line, "epsilon", math.NaN())
	in.Min, in.Max = lo, hi
	if !math.IsNaN(epsilon) {
		in.Epsilon = &epsilon
	}
	r.table.Inputs = append(r.table.Inputs, in)
	r.inputLines = append(r.inputLines, line.line)
	return cmp.Or(err, badMin, badMax, badEpsilon)
}

// inputOfKind returns an input with the widest range that a kind allows. Other words for the kinds are
// known, since they would otherwise be taken for the names of groups.
func inputOfKind(kind string) (feature.Input, error) {
	in := feature.Input{Min: math.Inf(-1), Max: math.Inf(1)}
	switch strings.ToLower(kind) {
	case "real", "float", "float32", "float64", "double", "continuous":
	case "integer", "int", "int32", "int64":
		in.Integer = true
	case "binary", "bool", "boolean":
		in = feature.Input{Max: 1, Integer: true}
	case "", "input", "number", "numeric", "discrete", "ordinal", "flag", "bit",
		"category", "categorical", "nominal", "one-hot", "onehot", "one_hot", "one hot", "group":
		return in, fmt.Errorf("the kind is %q; give real, integer, output, or the name of the one-hot group, "+
			"such as colour", kind)
	default:
		in = feature.Input{Max: 1, Group: kind}
	}
	return in, nil
}

// EncodeFeatures returns a table as the text of a features file.
func EncodeFeatures(t *feature.Table) []byte {
	number := func(x float64) string {
		if math.IsInf(x, 0) {
			return ""
		}
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	rows := [][]string{{"name", "min", "max", "kind", "epsilon", "unit"}}
	for _, in := range t.Inputs {
		kind, epsilon := "real", ""
		if in.IsWhole() {
			kind = cmp.Or(in.Group, "integer")
		}
		if in.Epsilon != nil {
			epsilon = number(*in.Epsilon)
		}
		rows = append(rows, []string{
			fileio.AsText(in.Name), number(in.Min), number(in.Max), fileio.AsText(kind), epsilon, fileio.AsText(in.Unit),
		})
	}
	for _, out := range t.Outputs {
		rows = append(rows, []string{fileio.AsText(out.Name), "", "", "output", "", fileio.AsText(out.Unit)})
	}
	return fileio.EncodeCSV(rows...)
}
