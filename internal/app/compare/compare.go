// Package compare lines up the results files of several verifiers, instance by instance.
package compare

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
)

// MaxFiles is the most files in a comparison.
const MaxFiles = 16

// A Comparison covers the instances that every file has.
type Comparison struct {
	Instances     int            `json:"instances"`
	Tools         []*Tool        `json:"tools"` // the first is the baseline
	Disagreements []Disagreement `json:"disagreements"`
}

// A Tool is one file's part in a comparison.
type Tool struct {
	Name    string         `json:"name"`
	Counts  map[string]int `json:"counts"` // of each of batch.Words
	Solved  int            `json:"solved"`
	Alone   int            `json:"solved_alone"`
	Seconds float64        `json:"seconds"`  // on the instances that it solved
	LeftOut int            `json:"left_out"` // rows that some other file lacks
	// Speedup is the geometric mean of the baseline's time over this tool's, on the instances that both
	// solved. It is 0 for the baseline, or if there are none.
	Speedup float64 `json:"speedup,omitempty"`

	Results []batch.Result `json:"-"` // in the same order for all tools
}

// A Disagreement is an instance that one tool calls sat and another unsat.
type Disagreement struct {
	Model    string   `json:"model"`
	Property string   `json:"property"`
	Words    []string `json:"results"` // of each tool
}

// Files compares results files, which may be one alone.
func Files(paths ...string) (*Comparison, error) {
	c := &Comparison{Disagreements: []Disagreement{}}
	for i, name := range names(paths) {
		results, err := batch.ReadResults(paths[i])
		if err != nil {
			return nil, err
		}
		c.Tools = append(c.Tools, &Tool{Name: name, Results: results, Counts: map[string]int{}})
	}
	c.align()
	if c.Instances == 0 {
		return nil, fmt.Errorf("no instance is in all of %s; give results for one benchmark, with paths that agree "+
			"from its folder on", strings.Join(paths, ", "))
	}
	for _, t := range c.Tools {
		t.total(c.Tools[0])
	}
	for i := range c.Instances {
		c.judge(i)
	}
	return c, nil
}

// names calls tools after their files, or else their folders, or else their whole paths.
func names(paths []string) (list []string) {
	stem := func(p string) string {
		p = strings.TrimSuffix(filepath.Base(p), ".gz")
		return strings.TrimSuffix(p, filepath.Ext(p))
	}
	folder := func(p string) string { return filepath.Base(filepath.Dir(p)) }
	for _, name := range []func(string) string{stem, folder} {
		list = nil
		for _, p := range paths {
			if n := name(p); n != "" && n != "." && !slices.Contains(list, n) {
				list = append(list, n)
			}
		}
		if len(list) == len(paths) {
			return list
		}
	}
	return paths
}

// Time returns a row's seconds for ratios and logarithmic axes: at least a microsecond.
func Time(r batch.Result) float64 { return max(r.Seconds, 1e-6) }

func (t *Tool) total(baseline *Tool) {
	for _, word := range batch.Words() {
		t.Counts[word] = 0
	}
	both, logs := 0.0, 0.0
	for i, r := range t.Results {
		t.Counts[r.Word]++
		if !r.Solved() {
			continue
		}
		t.Solved, t.Seconds = t.Solved+1, t.Seconds+r.Seconds
		if base := baseline.Results[i]; base.Solved() && t != baseline {
			both, logs = both+1, logs+math.Log(Time(base)/Time(r))
		}
	}
	if both > 0 {
		t.Speedup = math.Exp(logs / both)
	}
}

// judge looks at what all tools say of instance i.
func (c *Comparison) judge(i int) {
	var words []string
	var solvers []*Tool
	for _, t := range c.Tools {
		words = append(words, t.Results[i].Word)
		if t.Results[i].Solved() {
			solvers = append(solvers, t)
		}
	}
	if len(solvers) == 1 {
		solvers[0].Alone++
	}
	if slices.Contains(words, "sat") && slices.Contains(words, "unsat") {
		r := c.Tools[0].Results[i]
		c.Disagreements = append(c.Disagreements, Disagreement{r.Model, r.Property, words})
	}
}
