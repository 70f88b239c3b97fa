package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Header tells whether a table's first row names its columns.
type Header string

// The answers.
const (
	WithHeader Header = "yes"
	NoHeader   Header = "no"
)

// A layout tells where in a sheet the table is.
type layout struct {
	start   int      // the line of the first sample
	offset  int      // columns on the left that hold no data: empty, or an unnamed index
	names   []string // of the columns from offset on; empty without a header
	numeric []bool   // for every column: it mostly holds numbers
	indexed bool     // the last of the columns before offset is an index
	first   row      // the first sample
}

// findLayout skips titles and finds the header. It never skips a row that could be a sample with a
// mistake in it: that stays, to be reported.
func findLayout(rows []row, said Header) (layout, error) {
	var l layout
	l.classify(rows)
	if len(l.numeric) == 0 {
		return layout{}, fmt.Errorf("%w: its first rows have no plain numbers", errNoSamples)
	}
	header, rows, err := l.findHeader(rows, said)
	if err != nil {
		return layout{}, err
	}
	for len(rows) > 0 && l.isTitle(rows[0], header.cells != nil) {
		rows = rows[1:]
	}
	if len(rows) == 0 {
		return layout{}, errNoSamples
	}
	l.start, l.first = rows[0].line, rows[0]
	if header.cells != nil {
		header.cells[0] = strings.TrimLeft(header.cells[0], "# ")
		if len(header.cells) > len(l.numeric) && header.cells[0] == "" { // "# a b c"
			header.cells = header.cells[1:]
		}
		if name := header.cell(l.offset); name == "" || name == "Unnamed: 0" {
			l.offset++
			l.indexed = true
		}
	}
	for c := l.offset; c < max(len(l.numeric), len(header.cells)); c++ {
		l.names = append(l.names, header.cell(c))
	}
	return l, nil
}

// findHeader returns the header, which has no cells if there is none, and the rows below it.
func (l *layout) findHeader(rows []row, said Header) (header row, below []row, err error) {
	if said == NoHeader {
		return row{}, rows, nil
	}
	first := slices.IndexFunc(rows, l.isSample)
	above := rows
	if first >= 0 {
		above = rows[:first+1]
	}
	if i := slices.IndexFunc(above, l.isHeader); i >= 0 {
		return rows[i], rows[i+1:], nil
	}
	switch {
	case first < 0:
	case said == WithHeader:
		return rows[first], rows[first+1:], nil
	case l.countsColumns(rows[first]):
		return row{}, nil, fmt.Errorf("line %d counts from 0, so it may be a sample or the header that pandas writes; "+
			"set the option Header to yes or no", rows[first].line)
	}
	return row{}, rows, nil
}

// classify finds the usual width of the rows that hold numbers, and the kind of each column.
func (l *layout) classify(rows []row) {
	lacksNumbers := func(r row) bool { return !slices.ContainsFunc(r.cells, isNumber) }
	filled := slices.DeleteFunc(slices.Clone(rows), lacksNumbers)
	widths := map[int]int{}
	width := 0
	for _, r := range filled {
		n := len(r.cells)
		widths[n]++
		if widths[n] > widths[width] || widths[n] == widths[width] && n > width {
			width = n
		}
	}
	l.numeric, l.offset = make([]bool, width), width
	votes := make([]int, width)
	for _, r := range filled {
		if len(r.cells) != width {
			continue
		}
		for c, cell := range r.cells {
			if isNumber(cell) {
				votes[c]++
			} else if !isMissing(cell) {
				votes[c]--
			}
			l.numeric[c] = votes[c] >= 0
			if cell != "" {
				l.offset = min(l.offset, c)
			}
		}
	}
}

// isSample reports whether r has a number wherever one belongs.
func (l *layout) isSample(r row) bool {
	for c := l.offset; c < len(l.numeric); c++ {
		if l.numeric[c] && !isNumber(r.cell(c)) {
			return false
		}
	}
	return len(r.cells) >= len(l.numeric) && slices.ContainsFunc(r.cells, isNumber)
}

// isHeader reports whether r names every column, with words, or with words and numbers that count from 0.
func (l *layout) isHeader(r row) bool {
	if len(r.cells) < len(l.numeric) || strings.HasPrefix(r.cells[0], "#") && len(r.cells) > len(l.numeric)+1 {
		return false
	}
	words, counted := 0, 0
	for c := l.offset; c < len(l.numeric); c++ {
		switch cell := r.cells[c]; {
		case cell == strconv.Itoa(counted):
			counted++
		case isNumber(cell) || cell == "" && c > l.offset:
			return false
		case l.numeric[c] && (cell == "" || !isMissing(cell)):
			words++
		}
	}
	return words > 0 && counted != 1
}

// countsColumns reports whether a row of numbers could be the header that pandas gives to columns
// without names: 0,1,2, perhaps with a last column that was joined to them and has a name or a 0.
func (l *layout) countsColumns(r row) bool {
	cells := r.cells[min(l.offset, len(r.cells)):]
	counted := 0
	for _, cell := range cells {
		if cell == strconv.Itoa(counted) {
			counted++
		} else if isNumber(cell) {
			return cell == "0" && counted > 2 && counted == len(cells)-1
		}
	}
	return counted > 1 || counted == 1 && len(cells) == 1
}

// isTitle reports whether r, which comes before any sample, is a comment or a heading.
func (l *layout) isTitle(r row, belowHeader bool) bool {
	if r.isComment() {
		return true
	}
	filled := slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" })
	return !belowHeader && !l.isSample(r) && !isNumber(filled[0]) && len(filled) == 1
}
