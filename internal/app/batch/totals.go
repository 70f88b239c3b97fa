package batch

import (
	"fmt"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Totals counts what a results file has of some instances.
type Totals struct {
	Instances int            `json:"instances"` // those without a row too
	Results   string         `json:"results"`
	Counts    map[string]int `json:"counts"`                  // of each of Words
	Empty     int            `json:"empty_regions,omitempty"` // among the unsat ones that this run solved
	// Unchecked counts the merged verdicts that came without a record of their files.
	Unchecked int `json:"unchecked,omitempty"`
}

func newTotals(results string) Totals {
	t := Totals{Results: results, Counts: map[string]int{}}
	for _, word := range Words() {
		t.Counts[word] = 0
	}
	return t
}

// String returns the totals in words.
func (t Totals) String() string {
	var parts []string
	done := 0
	for _, word := range Words() {
		parts, done = append(parts, fmt.Sprintf("%d %s", t.Counts[word], word)), done+t.Counts[word]
	}
	text := fmt.Sprintf("%s of %s in %s: %s",
		words.Whole(done), words.Count(t.Instances, "instance"), t.Results, strings.Join(parts, ", "))
	if t.Empty > 0 {
		text += fmt.Sprintf("; %d unsat only because the input region is empty", t.Empty)
	}
	return text
}
