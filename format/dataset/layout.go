package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A layout tells where in a sheet the table is.
type layout struct {
	start   int      // the line of the first sample
	offset  int      // columns on the left that hold no data: empty, or an unnamed index
	names   []string // of the columns from offset on; empty without a header
	numeric []bool   // for every column: it mostly holds numbers
	// fractional counts the columns in which no other number is whole, so that 0,1,2 is no sample.
	fractional int
	body       []row // the first few samples
}

// findLayout skips titles and finds the header. It never skips a row that could be a sample with a
// mistake in it: that stays, to be reported.
func findLayout(rows []row) (layout, error) {
	var l layout
	if l.classify(rows); len(l.numeric) == 0 {
		return layout{}, fmt.Errorf("%w: its first rows have no plain numbers", errNoSamples)
	}
	var header row
	first := slices.IndexFunc(rows, l.isSample)
	if first < 0 {
		first = len(rows)
	}
	if i := slices.IndexFunc(rows[:min(first+1, len(rows))], l.isHeader); i >= 0 {
		header, rows = rows[i], rows[i+1:]
	}
	for len(rows) > 0 && l.isTitle(rows[0], header.cells != nil) {
		rows = rows[1:]
	}
	if len(rows) == 0 {
		return layout{}, errNoSamples
	}
	l.start, l.body = rows[0].line, rows
	if header.cells != nil {
		header.cells[0] = strings.TrimLeft(header.cells[0], "# ")
		if len(header.cells) > len(l.numeric) && header.cells[0] == "" { // "# a b c"
			header.cells = header.cells[1:]
		}
		if name := header.cell(l.offset); name == "" || name == "Unnamed: 0" {
			l.offset++
		}
	}
	for c := l.offset; c < max(len(l.numeric), len(header.cells)); c++ {
		l.names = append(l.names, header.cell(c))
	}
	return l, nil
}

// classify finds the usual width of the rows that hold numbers, and the kind of each column.
func (l *layout) classify(rows []row) {
	filled := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.ContainsFunc(r.cells, isNumber) })
	widths, width := map[int]int{}, 0
	for _, r := range filled {
		n := len(r.cells)
		if widths[n]++; widths[n] > widths[width] || widths[n] == widths[width] && n > width {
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
	for c := range width {
		if len(filled) > 3 && !slices.ContainsFunc(filled[1:], func(r row) bool { return !strings.ContainsAny(r.cell(c), ".,") }) {
			l.fractional++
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

// isHeader reports whether r names every column, with words or, as pandas does, by counting from 0.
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
	if counted == 0 {
		return words > 0
	}
	return counted >= 2 && words > 0 || counted >= 5 || counted >= 2 && l.fractional >= counted
}

// isTitle reports whether r, which comes before any sample, is a comment or a heading.
func (l *layout) isTitle(r row, belowHeader bool) bool {
	if r.isComment() {
		return true
	}
	filled := slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" })
	return !belowHeader && !l.isSample(r) && !isNumber(filled[0]) && len(filled) == 1
}

// usualTarget returns the target's place among the names when nothing names it: the last, except
// that tables of images begin with their label unless only the last column looks like one.
func (l *layout) usualTarget() int {
	last := len(l.names) - 1
	if squareImage(last) == nil || !l.holdsPixels() {
		return last
	}
	isLabel := func(c int) bool {
		varies := false
		for _, r := range l.body {
			if v, ok := parseNumber(r.cell(c), '.'); ok && !isWhole(v, 99) {
				return false
			}
			varies = varies || r.cell(c) != l.body[0].cell(c)
		}
		return varies
	}
	if isLabel(l.offset+last) && !isLabel(l.offset) {
		return last
	}
	return 0
}

// holdsPixels reports whether the inner columns of the first sample could be pixels.
func (l *layout) holdsPixels() bool {
	var values []float32
	for c := 1; c < len(l.names)-1; c++ {
		v, _ := parseNumber(l.body[0].cell(l.offset+c), '.')
		values = append(values, v)
	}
	return pixelScale(values) != 0
}
