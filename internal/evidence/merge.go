package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/batch"
)

// ErrNoTable tells that a file does not start as those of [SaveTable] do.
var ErrNoTable = errors.New("it is not a table of robustness results; give only those, or only results of batch")

// Merge writes the rows of several tables to one, in order, and returns their totals. It refuses tables
// that have a sample in common.
func Merge(to string, paths []string) (Totals, error) {
	var merged lodestar.RobustnessReport
	sources := map[int]string{}
	for _, path := range paths {
		samples, err := ReadTable(path)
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
	slices.SortFunc(merged.Samples, func(a, b lodestar.Sample) int { return a.Index - b.Index })
	t := Totals{Samples: len(merged.Samples), Results: to}
	share := func(statuses ...lodestar.Status) float64 {
		return float64(merged.Count(statuses...)) / float64(max(t.Samples, 1))
	}
	t.Clean, t.Attacked = share(lodestar.Certified, lodestar.Undecided, lodestar.Attacked), share(lodestar.Certified, lodestar.Undecided)
	if t.Certified = share(lodestar.Certified); t.Samples > 0 {
		t.Gaps = merged.Samples[t.Samples-1].Index + 1 - t.Samples
	}
	return t, SaveTable(to, &merged)
}

// Totals describes merged tables.
type Totals struct {
	Samples   int     `json:"samples"`
	Gaps      int     `json:"gaps"` // samples before the last that have no row
	Results   string  `json:"results"`
	Clean     float64 `json:"clean_accuracy"`
	Attacked  float64 `json:"attacked_accuracy"`
	Certified float64 `json:"certified_accuracy"`
}

// Summary returns the totals in words.
func (t Totals) Summary() string {
	text := fmt.Sprintf("%d samples in %s: %.2f%% clean, %.2f%% attacked and %.2f%% certified accuracy", t.Samples, t.Results, 100*t.Clean, 100*t.Attacked, 100*t.Certified)
	if t.Gaps > 0 {
		text += fmt.Sprintf("\n%d samples before the last have no row: they are of the target class, or a shard is missing", t.Gaps)
	}
	return text
}

// WriteJSON writes the totals as one line of JSON.
func (t Totals) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(t) }

// ReadTable reads what [SaveTable] wrote.
func ReadTable(path string) (samples []lodestar.Sample, err error) {
	r, err := batch.OpenTable(path)
	if err != nil {
		return nil, err
	}
	header := rows(&lodestar.RobustnessReport{}, "")[0]
	if first, _ := r.Read(); len(first) < len(header) || !slices.Equal(first[:len(header)], header) {
		return nil, fmt.Errorf("%s: %w", path, ErrNoTable)
	}
	for {
		cells, err := r.Read()
		if err == io.EOF {
			return samples, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if strings.TrimSpace(strings.Join(cells, "")) == "" {
			continue
		}
		s, ok := parseSample(cells)
		if line, _ := r.FieldPos(0); !ok {
			return nil, fmt.Errorf("%s: line %d is not %s; run that shard again", path, line, strings.Join(header, ","))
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
