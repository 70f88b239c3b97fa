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
	first      row // the first sample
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
	l.start, l.first = rows[0].line, rows[0]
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
func (l *layout) usualTarget(s sheet) int {
	last := len(l.names) - 1
	if squareImage(last) == nil || !l.holdsPixels() {
		return last
	}
	var front, back tally
	for r := range s.rows() { // the first rows alone may all be of one class
		if r.line < l.start {
			continue
		}
		front.add(r.cell(l.offset))
		back.add(r.cell(l.offset + last))
		if front.rows%sampleRows == 0 && (back.other || front.isLabel() && !back.isLabel()) {
			break
		}
	}
	if front.other {
		front.most = front.rows
	}
	if !front.isLabel() && !back.other && back.most < front.most { // a rare class makes a label nearly constant too
		return last
	}
	return 0
}

// A tally counts the values of a column that may hold labels.
type tally struct {
	counts     map[string]int
	rows, most int
	other      bool // some number is no small whole one
}

func (t *tally) add(cell string) {
	t.rows++
	if v, ok := parseNumber(cell, '.'); t.other || ok && !isWhole(v, 99) {
		t.other = true
		return
	}
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[cell]++
	t.most = max(t.most, t.counts[cell])
}

// isLabel tells a label from a corner pixel, which is bright at times or else nearly always the same.
func (t *tally) isLabel() bool { return !t.other && 100*t.most < 95*t.rows }

// holdsPixels reports whether the inner columns of the first sample could be pixels.
func (l *layout) holdsPixels() bool {
	var values []float32
	for c := 1; c < len(l.names)-1; c++ {
		v, _ := parseNumber(l.first.cell(l.offset+c), '.')
		values = append(values, v)
	}
	return pixelScale(values) != 0
}
