package batch

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// The columns of VNN-COMP's results, which have no header.
const (
	categoryColumn = iota
	modelColumn
	propertyColumn
	preparationColumn
	wordColumn
	secondsColumn
	columns
)

// ResultsKind is that of a results file, from any verifier.
var ResultsKind = kind.Kind{Name: "a batch's results file", Is: func(text []byte) bool {
	cells, _ := fileio.NewCSVReader(text).Read()
	_, named := header(trim(cells))
	_, err := parseResult(trim(cells), nil, true)
	return named || err == nil
}}

// Words returns the results that a row can have: the two verdicts first.
func Words() []string { return []string{"unsat", "sat", "unknown", "timeout", "error"} }

func resultRow(category string, in *Instance, word string, elapsed time.Duration) []string {
	return []string{
		categoryColumn: fileio.AsText(category), modelColumn: fileio.AsText(in.Model),
		propertyColumn:    fileio.AsText(in.Property),
		preparationColumn: "0", wordColumn: word, secondsColumn: strconv.FormatFloat(elapsed.Seconds(), 'f', 6, 64),
	}
}

// parseResults returns the rows of a results file, without a last one that was cut short.
func parseResults(data []byte) ([][]string, error) {
	rows, err := fileio.NewCSVReader(data).ReadAll()
	whole := bytes.LastIndexByte(data, '\n') + 1
	if err == nil {
		for i, row := range rows {
			rows[i] = trim(row)
		}
		rows = slices.DeleteFunc(rows, func(row []string) bool { return len(row) == 0 })
		err = checkRows(rows)
	}
	if err != nil && 0 < whole && whole < len(data) {
		return parseResults(data[:whole])
	}
	return rows, err
}

func checkRows(rows [][]string) error {
	for i, row := range rows {
		if len(row) != columns || !slices.Contains(Words(), row[wordColumn]) || row[secondsColumn] == "" {
			return fmt.Errorf("row %d is not category,model,property,preparation,result,seconds", i+1)
		}
	}
	return nil
}
