package batch

import (
	"fmt"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Totals counts what a results file has of some instances.
type Totals struct {
	Instances int            `json:"instances"` // those without a row too
	Results   string         `json:"results"`
	Counts    map[string]int `json:"counts"` // of each of Words
	// Each unsat is among the Proofs, or is Empty because its input region is, unless nothing records which.
	Proofs run.Proofs `json:"proofs"`
	Empty  int        `json:"empty_regions,omitempty"`
	// Unchecked counts the merged verdicts that came without a record of their files.
	Unchecked int `json:"unchecked,omitempty"`
}

func newTotals(results string) Totals {
	t := Totals{Results: results, Counts: map[string]int{}, Proofs: run.Proofs{}}
	for _, word := range Words() {
		t.Counts[word] = 0
	}
	return t
}

// add counts a row.
func (t *Totals) add(word string, f finding) {
	t.Counts[word]++
	if f.Empty {
		t.Empty++
	} else if f.Proved != "" {
		t.Proofs[f.Proved]++
	}
}

// String returns the totals in words.
func (t Totals) String() string {
	var parts []string
	done := 0
	for _, word := range Words() {
		parts = append(parts, fmt.Sprintf("%d %s", t.Counts[word], word))
		done += t.Counts[word]
	}
	text := fmt.Sprintf("%s of %s in %s: %s",
		words.Whole(done), words.Count(t.Instances, "instance"), t.Results, strings.Join(parts, ", "))
	if len(t.Proofs) > 0 {
		text += "; proofs: " + t.Proofs.String()
	}
	if t.Empty > 0 {
		text += fmt.Sprintf("; %d unsat only because the input region is empty", t.Empty)
	}
	return text
}
