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
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Merge writes the rows of several tables to one, in order, and adds the tables to u. It refuses tables
// that have a sample in common, or that are of different studies.
func Merge(to string, paths []string, u *shard.Union) (Totals, error) {
	if err := TableKind.Check(to); err != nil {
		return Totals{}, err
	}
	var merged lodestar.RobustnessReport
	sources := map[int]string{}
	for _, path := range paths {
		samples, err := readTable(path)
		if err == nil {
			err = u.Add(path, len(samples))
		}
		if err != nil {
			return Totals{}, err
		}
		for _, s := range samples {
			if first, seen := sources[s.Index]; seen {
				return Totals{}, fmt.Errorf("%s and %s both have sample %d; give each shard of one run once", first, path, s.Index)
			}
			sources[s.Index], merged.Samples = path, append(merged.Samples, s)
		}
	}
	if runs := u.Runs(); len(runs) > 1 {
		return Totals{}, fmt.Errorf("some shards are of %s, and some of %s; give those of one run", runs[0], runs[1])
	}
	if !u.OneQuestion() {
		return Totals{}, errors.New("the shards differ in their weights, data, normalisation, precision or arithmetic; give those of one run")
	}
	t := Totals{Samples: len(merged.Samples), Results: to}
	share := func(statuses ...lodestar.Status) float64 {
		return float64(merged.Count(statuses...)) / float64(max(t.Samples, 1))
	}
	t.Clean, t.Attacked = share(lodestar.Certified, lodestar.Undecided, lodestar.Attacked), share(lodestar.Certified, lodestar.Undecided)
	t.Certified = share(lodestar.Certified)
	t.Missing, _ = u.Missing()
	return t, saveTable(to, merged.Samples, safeRadii(&merged) != nil)
}

// Totals describes merged tables.
type Totals struct {
	Samples   int     `json:"samples"`
	Missing   int     `json:"missing"` // further samples, which have no row
	Results   string  `json:"results"`
	Clean     float64 `json:"clean_accuracy"`
	Attacked  float64 `json:"attacked_accuracy"`
	Certified float64 `json:"certified_accuracy"`
}

// String returns the totals in words.
func (t Totals) String() string {
	return fmt.Sprintf("%s of %s in %s: %.2f%% clean, %.2f%% attacked and %.2f%% certified accuracy",
		words.Whole(t.Samples), words.Count(t.Samples+t.Missing, "sample"), t.Results, 100*t.Clean, 100*t.Attacked, 100*t.Certified)
}

// TableKind is that of the table of a [Log].
var TableKind = kind.Kind{Name: "a table of robustness results", Is: func(text []byte) bool {
	return skipHeader(fileio.NewCSVReader(text))
}}

// IsTable reports whether a file starts as a table of a [Log] does.
func IsTable(path string) bool {
	r, err := fileio.ReadCSV(path)
	return err == nil && skipHeader(r)
}

func skipHeader(r *csv.Reader) bool {
	first, _ := r.Read()
	return len(first) >= len(header()) && slices.Equal(first[:len(header())], header())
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
	if !skipHeader(r) {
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
		s, ok := parseSample(cells)
		if line, _ := r.FieldPos(0); !ok {
			return nil, fmt.Errorf("line %d is not %s", line, strings.Join(header(), ","))
		}
		samples = append(samples, s)
	}
}

func parseSample(cells []string) (s lodestar.Sample, ok bool) {
	cells, ok = append(cells, make([]string, 9)...), true
	number := func(column int, blank float64) float64 {
		x, err := strconv.ParseFloat(strings.TrimSpace(cells[column]), 64)
		if strings.TrimSpace(cells[column]) == "" && blank != 0 {
			return blank
		}
		ok = ok && err == nil && x >= 0
		return x
	}
	s = lodestar.Sample{
		Index: int(number(0, 0)), Label: int(number(1, 0)), Predicted: int(number(2, 0)), Status: lodestar.Status(strings.TrimSpace(cells[3])),
		Rival: int(number(4, -1)), Nodes: int64(number(5, 0)), Seconds: number(6, 0),
	}
	if cells[7]+cells[8] != "" {
		s.Bracket = &lodestar.Bracket{Safe: number(7, math.Inf(-1)), Unsafe: number(8, math.Inf(1))}
	}
	return s, ok && slices.Contains([]lodestar.Status{lodestar.Certified, lodestar.Attacked, lodestar.Undecided, lodestar.Misclassified}, s.Status)
}
