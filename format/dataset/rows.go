package dataset

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sampleRows is how many rows decide a table's delimiter and the kind of each column.
const sampleRows = 100

// A sheet is delimited text.
type sheet struct {
	text      []byte
	delimiter rune
}

// A row holds the trimmed cells of a line, without the empty ones at its end.
type row struct {
	line  int
	cells []string
}

func (r row) cell(c int) string {
	if c < len(r.cells) {
		return r.cells[c]
	}
	return ""
}

// isComment asks for a space after the mark, since a spreadsheet's errors start with it too: #DIV/0!
func (r row) isComment() bool { return r.cells[0] == "#" || strings.HasPrefix(r.cells[0], "# ") }

// newSheet takes the delimiter that cuts the most rows into numbers. On a tie the comma loses,
// since it may be a decimal mark.
func newSheet(data []byte) (sheet, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return sheet{}, errors.New("it is not text, nor an IDX, .npy, .npz or CIFAR .bin file; " +
			"save a table as UTF-8 CSV")
	}
	if bytes.IndexByte(text, '\n') < 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	best, bestScore := sheet{text, ','}, 0
	for _, delimiter := range "\t;|, " {
		if !bytes.ContainsRune(text, delimiter) {
			continue
		}
		s := sheet{text, delimiter}
		score := 0
		for _, r := range s.sample() {
			if len(r.cells) > 1 && slices.ContainsFunc(r.cells, isNumber) {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = s, score
		}
	}
	return best, nil
}

// rows yields the rows that are not empty. The slice of cells is reused.
func (s sheet) rows() iter.Seq[row] {
	return func(yield func(row) bool) {
		reader := csv.NewReader(bytes.NewReader(s.text))
		reader.Comma = s.delimiter
		reader.FieldsPerRecord = -1
		reader.LazyQuotes = true
		reader.ReuseRecord = true
		reader.TrimLeadingSpace = s.delimiter != '\t'
		for {
			// With lazy quotes and any number of fields, text in memory can only end.
			cells, err := reader.Read()
			if err == io.EOF {
				return
			}
			end := 0
			for c := range cells {
				cells[c] = strings.TrimSpace(cells[c])
				if cells[c] != "" {
					end = c + 1
				}
			}
			line, _ := reader.FieldPos(0)
			if end > 0 && !yield(row{line, cells[:end]}) {
				return
			}
		}
	}
}

func (s sheet) sample() []row {
	var rows []row
	for r := range s.rows() {
		rows = append(rows, row{r.line, slices.Clone(r.cells)})
		if len(rows) == sampleRows {
			break
		}
	}
	return rows
}
