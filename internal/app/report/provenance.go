package report

import (
	"bytes"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/app/provenance"
)

// WithProvenance returns a page with a last section that says what its result is about.
func WithProvenance(text []byte, r provenance.Record) []byte {
	p := new(page)
	p.section("Provenance", func() {
		var facts []string
		for _, fact := range r.Facts() {
			facts = append(facts, fact[0]+": "+fact[1])
		}
		rows := [][]string{{"file", "SHA-256"}}
		for _, f := range r.Files {
			rows = append(rows, []string{f.Path, f.SHA256})
		}
		p.lines("The run", facts)
		p.table(rows)
	})
	end := bytes.LastIndex(text, []byte(footer))
	return slices.Concat(text[:end], p.text, text[end:])
}
