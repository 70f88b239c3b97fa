package pairwise

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// mostListed is the most inputs, and the most outputs, that a table of a pair shows.
const mostListed = 20

// Table returns a heading, and a row for each input and output of a pair. Of very many it has some that differ.
func (q *Question) Table(p Pair) [][]string {
	rows := [][]string{{"", "first input", "second input"}}
	if q.Kind == Equivalent {
		rows[0] = []string{"", "first model", "second model"}
	}
	names := q.names
	if names == nil {
		names = new(feature.Table)
		for i := range p.Runs[0].Inputs {
			names.Inputs = append(names.Inputs, feature.Input{Name: q.names.InputName(i)})
		}
	}
	first, second := p.Runs[0], p.Runs[1]
	before, after := names.Values(first.Inputs), names.Values(second.Inputs)
	sameName := func(a, b feature.Value) bool { return a.Name == b.Name }
	if !slices.EqualFunc(before, after, sameName) { // a group is one-hot at only one of the points
		before, after = singly(names, first.Inputs), singly(names, second.Inputs)
	}
	return slices.Concat(rows, sideBySide(before, after),
		sideBySide(names.OutputValues(first.Outputs), names.OutputValues(second.Outputs)))
}

func singly(names *feature.Table, inputs []float64) (values []feature.Value) {
	for i, x := range inputs {
		values = append(values, feature.Value{Name: names.InputName(i), Number: x})
	}
	return values
}

func sideBySide(first, second []feature.Value) (rows [][]string) {
	differ := !slices.Equal(first, second)
	for i, v := range first {
		if len(rows) < mostListed && (len(first) <= mostListed || !differ || v != second[i]) {
			rows = append(rows, []string{v.Name, v.Text(), second[i].Text()})
		}
	}
	if more := len(first) - len(rows); more > 0 {
		rows = append(rows, []string{"and " + words.Whole(more) + " more", "", ""})
	}
	return rows
}

// WritePairs prints the pairs of an answer.
func (q *Question) WritePairs(w io.Writer, a *Answer) error {
	for _, p := range a.Pairs {
		if err := WriteTable(w, q.Table(p)); err != nil {
			return err
		}
	}
	return nil
}

// WriteTable prints rows in columns.
func WriteTable(out io.Writer, rows [][]string) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cell != "" {
				cells[i] = words.Printable(cell)
			}
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	return w.Flush()
}

// A Study is the answers on the regions round some samples.
type Study struct {
	Verdict  string         `json:"verdict"` // the worst of them
	Sentence string         `json:"sentence"`
	Counts   map[string]int `json:"counts"` // of each verdict
	Samples  []*Answer      `json:"samples"`
}

// NewStudy sums up some answers, of which there is at least one.
func NewStudy(answers []*Answer) *Study {
	s := &Study{Samples: answers, Counts: map[string]int{}}
	var parts []string
	for _, a := range answers {
		s.Counts[a.Verdict]++
	}
	for _, verdict := range [...]string{Bracketed, Holds, Unknown, TimedOut, Fails} {
		if n := s.Counts[verdict]; n > 0 {
			s.Verdict, parts = verdict, append(parts, fmt.Sprintf("%q for %s", verdict, words.Whole(n)))
		}
	}
	s.Sentence = fmt.Sprintf("Of %s, the verdict is %s.", words.Count(len(answers), "sample"), words.List(parts, "and"))
	if answers[0].Lower == nil {
		return s
	}
	lower, upper := 0.0, 0.0
	for _, a := range answers {
		if a.Upper == nil {
			return s
		}
		lower, upper = max(lower, min(*a.Lower, *a.Upper)), max(upper, *a.Upper)
	}
	s.Sentence += fmt.Sprintf(" The largest value lies between %s and %s.", Outward(lower, -1), Outward(upper, 1))
	return s
}

// Table returns a heading, and a row for each sample.
func (s *Study) Table() [][]string {
	rows := [][]string{{"sample", "verdict", "arithmetic", "seconds", "finding"}}
	for _, a := range s.Samples {
		finding := string(a.Direction)
		switch {
		case a.Upper != nil:
			finding = "from " + Outward(min(*a.Lower, *a.Upper), -1) + " to " + Outward(*a.Upper, 1)
		case a.Lower != nil:
			finding = "at least " + Outward(*a.Lower, -1)
		case len(a.Pairs) > 0:
			finding = a.Pairs[0].Shows
		}
		rows = append(rows,
			[]string{fmt.Sprint(*a.Sample), a.Verdict, string(a.Arithmetic), fmt.Sprintf("%.3f", a.Seconds), finding})
	}
	return rows
}
