package fileio

import (
	"bytes"
	"encoding/csv"
	"strings"
)

// ReadCSV opens a plain or gzipped table, as programs and spreadsheets save it.
func ReadCSV(path string) (*csv.Reader, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return NewCSVReader(text), nil
}

// NewCSVReader reads text with the separator that gives its first row the most cells, since
// spreadsheets also save semicolons and tabs. Rows may differ in length, and # starts a comment.
func NewCSVReader(text []byte) *csv.Reader {
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	open := func(separator rune) *csv.Reader {
		r := csv.NewReader(bytes.NewReader(text))
		r.Comma = separator
		r.Comment = '#'
		r.FieldsPerRecord = -1
		r.TrimLeadingSpace = separator != '\t'
		return r
	}
	best, most := ',', 0
	for _, separator := range ",;\t" {
		if cells, err := open(separator).Read(); err == nil && len(cells) > most {
			best, most = separator, len(cells)
		}
	}
	return open(best)
}

// EncodeCSV returns rows as text, with commas between their cells.
func EncodeCSV(rows ...[]string) []byte {
	var text bytes.Buffer
	csv.NewWriter(&text).WriteAll(rows) // a buffer cannot fail
	return text.Bytes()
}

// WriteCSV is [WriteFile] for a table.
func WriteCSV(path string, rows [][]string) error { return WriteFile(path, EncodeCSV(rows...)) }

// formulaMarks are the first characters of the cells that [AsText] guards.
const formulaMarks = "=+-@#'"

// AsText keeps a spreadsheet from running a cell as a formula, and its row from passing for a comment.
func AsText(cell string) string {
	cell = strings.TrimSpace(cell) // as it will be read
	if strings.IndexAny(cell, formulaMarks) == 0 {
		return "'" + cell
	}
	return cell
}

// FromText undoes [AsText].
func FromText(cell string) string {
	if rest, guarded := strings.CutPrefix(cell, "'"); guarded && strings.IndexAny(rest, formulaMarks) == 0 {
		return rest
	}
	return cell
}
