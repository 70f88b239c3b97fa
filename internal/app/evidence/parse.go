package evidence

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// TableKind is that of the table of a [Log].
var TableKind = kind.Kind{Name: "a table of robustness results", Is: func(text []byte) bool {
	return readHeader(fileio.NewCSVReader(text)) != nil
}}

// IsTable reports whether a file starts as a table of a [Log] does.
func IsTable(path string) bool {
	r, err := fileio.ReadCSV(path)
	return err == nil && readHeader(r) != nil
}

// readHeader returns the names of the columns, or nil if they are not those of a table.
func readHeader(r *csv.Reader) []string {
	first, _ := r.Read()
	if len(first) < len(header()) || !slices.Equal(first[:len(header())], header()) {
		return nil
	}
	return slices.Clone(first)
}

func readTable(path string) ([]lodestar.Sample, error) {
	text, err := fileio.ReadText(path)
	if err != nil {
		return nil, err
	}
	samples, err := parseTable(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give only whole results of robustness, or only those of batch", path, err)
	}
	return samples, nil
}

func parseTable(text []byte) (samples []lodestar.Sample, _ error) {
	r := fileio.NewCSVReader(text)
	columns := readHeader(r)
	if columns == nil {
		return nil, errors.New("it is not a table of robustness results")
	}
	for {
		cells, err := r.Read()
		if err == io.EOF {
			return samples, nil
		} else if err != nil {
			return nil, err
		} else if strings.TrimSpace(strings.Join(cells, "")) == "" {
			continue
		}
		s, ok := parseSample(columns, cells)
		if !ok {
			line, _ := r.FieldPos(0)
			return nil, fmt.Errorf("line %d is not %s", line, strings.Join(columns, ","))
		}
		samples = append(samples, s)
	}
}

var (
	statuses    = []lodestar.Status{lodestar.Certified, lodestar.Attacked, lodestar.Undecided, lodestar.Misclassified}
	arithmetics = []lodestar.Arithmetic{
		"", lodestar.ArithmeticReal, lodestar.ArithmeticFloat32, lodestar.ArithmeticFloat64,
	}
)

func parseSample(columns, cells []string) (lodestar.Sample, bool) {
	text := func(column string) string {
		i := slices.Index(columns, column)
		if i < 0 || i >= len(cells) {
			return ""
		}
		return strings.TrimSpace(cells[i])
	}
	ok := true
	number := func(column string) float64 {
		x, err := strconv.ParseFloat(text(column), 64)
		ok = ok && err == nil && x >= 0
		return x
	}
	optional := func(column string, blank float64) float64 {
		if text(column) == "" {
			return blank
		}
		return number(column)
	}
	s := lodestar.Sample{
		Index: int(number("sample")), Label: int(number("label")), Predicted: int(number("predicted")),
		Status: lodestar.Status(text("status")), Rival: int(optional("rival", -1)),
		Nodes: int64(number("nodes")), Seconds: number("seconds"),
	}
	if text("safe")+text("unsafe") != "" {
		s.Bracket = &lodestar.Bracket{Safe: optional("safe", math.Inf(-1)), Unsafe: optional("unsafe", math.Inf(1))}
	}
	arithmetic := lodestar.Arithmetic(text(arithmeticColumn))
	ok = ok && slices.Contains(statuses, s.Status) && slices.Contains(arithmetics, arithmetic)
	return withArithmetic(s, arithmetic), ok
}

func hasProof(s lodestar.Sample) bool {
	return s.Status == lodestar.Certified || s.Bracket != nil && s.Bracket.Safe >= 0
}

// withArithmetic returns s with that of its proof, if it has a proof that names none.
func withArithmetic(s lodestar.Sample, a lodestar.Arithmetic) lodestar.Sample {
	if !hasProof(s) || s.Arithmetic != "" {
		return s
	}
	s.Arithmetic = a
	if s.Bracket != nil {
		s.Bracket.Arithmetic = a
	}
	return s
}
