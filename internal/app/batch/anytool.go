package batch

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A Result is a row of any tool's results file.
type Result struct {
	Category, Model, Property string  // the category may be missing
	Word                      string  // one of Words
	Seconds                   float64 // NaN if an undecided row has none
}

// Solved reports whether the row has a verdict.
func (r Result) Solved() bool { return r.Word == "unsat" || r.Word == "sat" }

// Models returns the paths in the row's model cell, which may be a list.
func (r Result) Models() (paths []string) {
	models, err := ParseModels(r.Model)
	if err != nil {
		return []string{r.Model}
	}
	for _, m := range models {
		paths = append(paths, m.Path)
	}
	return paths
}

// places tells which cell holds each column, or -1.
type places [columns]int

// ReadResults reads VNN-COMP's six columns, or model,property,result,seconds, or any columns under a
// header that names those.
func ReadResults(path string) (results []Result, err error) {
	r, err := fileio.ReadCSV(path)
	if err != nil {
		return nil, err
	}
	for named := (*places)(nil); ; {
		cells, err := r.Read()
		if err == io.EOF && results == nil {
			return nil, fmt.Errorf("%s holds no results; give a file from lodestar batch or from VNN-COMP's scripts",
				path)
		} else if err == io.EOF {
			return results, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w; check its quotes, and that commas separate the columns", path, err)
		}
		cells = trim(cells)
		if len(cells) == 0 {
			continue
		}
		if at, ok := header(cells); ok {
			named = &at
			continue
		}
		result, err := parseResult(cells, named, r.Comma != ',')
		if err != nil {
			line, _ := r.FieldPos(0)
			return nil, fmt.Errorf("%s: line %d: %w", path, line, err)
		}
		results = append(results, result)
	}
}

// header returns the places that a row gives the columns, if it names all that are needed.
func header(cells []string) (at places, ok bool) {
	at = places{-1, -1, -1, -1, -1, -1}
	for i, cell := range slices.Backward(cells) {
		switch strings.ToLower(cell) {
		case "category", "benchmark":
			at[categoryColumn] = i
		case "model", "network", "onnx", "onnx_path":
			at[modelColumn] = i
		case "property", "spec", "vnnlib", "vnnlib_path":
			at[propertyColumn] = i
		case "result", "verdict", "status":
			at[wordColumn] = i
		case "seconds", "time", "runtime", "run_time":
			at[secondsColumn] = i
		}
	}
	return at, min(at[modelColumn], at[propertyColumn], at[wordColumn], at[secondsColumn]) >= 0
}

func parseResult(cells []string, at *places, decimalComma bool) (r Result, err error) {
	switch {
	case at != nil:
	case len(cells) == columns || len(cells) == columns-1 && wordOf(cells[wordColumn]) != "":
		at = &places{0, 1, 2, 3, 4, 5}
	case len(cells) == 4 || len(cells) == 3:
		at = &places{-1, 0, 1, -1, 2, 3}
	default:
		return r, fmt.Errorf("expected category,model,property,preparation,result,seconds, found %.200q; other "+
			"columns need a header", strings.Join(cells, ","))
	}
	cell := func(column int) string {
		if at[column] < 0 || at[column] >= len(cells) {
			return ""
		}
		return strings.TrimPrefix(cells[at[column]], "'")
	}
	r = Result{
		Category: cell(categoryColumn), Model: cell(modelColumn), Property: cell(propertyColumn),
		Word: wordOf(cell(wordColumn)),
	}
	if r.Word == "" {
		return r, fmt.Errorf("%.200q is not a result; write one of %v", cell(wordColumn), Words())
	}
	seconds := cell(secondsColumn)
	if decimalComma {
		seconds = strings.Replace(seconds, ",", ".", 1)
	}
	if r.Seconds, err = strconv.ParseFloat(seconds, 64); err != nil || !(r.Seconds >= 0 && r.Seconds < 1e12) {
		r.Seconds = math.NaN()
		if r.Solved() {
			return r, fmt.Errorf("%.200q is not a time; give a number of seconds, such as 0.5", cell(secondsColumn))
		}
	}
	return r, nil
}

// wordOf reads the spellings of each year of VNN-COMP and of its harness. It returns "" for others.
func wordOf(cell string) string {
	switch cell = strings.ToLower(cell); {
	case cell == "unsat" || cell == "holds":
		return "unsat"
	case cell == "sat" || cell == "violated":
		return "sat"
	case cell == "unknown":
		return cell
	case strings.Contains(cell, "timeout") || strings.HasPrefix(cell, "timed"):
		return "timeout"
	case strings.Contains(cell, "error") || strings.HasPrefix(cell, "no_result"):
		return "error"
	}
	return ""
}
