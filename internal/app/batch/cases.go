package batch

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/dossier"
	"github.com/lodestar-verifier/lodestar/internal/app/gate"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

func (f finding) caseOf(word string, seconds float64) gate.Case {
	return gate.Case{Result: word, Seconds: seconds, Arithmetic: string(f.Proved), Empty: f.Empty}
}

// caseOf returns the result of an instance that was run.
func caseOf(out *run.Outcome) gate.Case {
	c := findingOf(out).caseOf(out.Word(), out.Elapsed.Seconds())
	if err := cmp.Or(out.Err, out.Unsaved); err != nil {
		c.Fault = err.Error()
	}
	return c
}

// caseOf returns the result that a row has.
func (l ledger) caseOf(row []string) gate.Case {
	seconds, _ := strconv.ParseFloat(row[secondsColumn], 64) // it only informs
	return l.finding(row).caseOf(row[wordColumn], seconds)
}

// named returns a result with the names of its instance, and what is expected of that.
func named(c gate.Case, category string, in *Instance, e *Expectations) gate.Case {
	c.Category, c.Model, c.Property = category, in.Model, in.Property
	var known bool
	if c.Expected, known = e.of(in); !known && c.Fault == "" {
		c.Fault = e.silentOn(in).Error()
	}
	return c
}

// Cases returns each instance of the list or its shard, with its result so far, from this run or an earlier one.
func (b *Batch) Cases() (cases []gate.Case) {
	for _, in := range b.instances {
		cases = append(cases, named(in.outcome, b.category, in, b.Expected))
	}
	return cases
}

// Cases returns each row, and then each instance that is known to have none. With a folder of proofs, an unsat
// that has no certificate there has a fault. So has an expected verdict that no entry vouches for, as it may be of
// other files or of an empty region.
func (m *Merged) Cases(e *Expectations, proofs *dossier.Folder) (cases []gate.Case) {
	var list []*Instance
	category := "lodestar"
	for _, row := range m.rows {
		in, c := instanceOf(row), m.entries.caseOf(row)
		if expected, _ := e.of(in); expected != "" && hasVerdict(row) && m.entries[claimOf(row)] == nil {
			c.Fault = "no .sources file vouches for its verdict; copy that with its shard, or resume the shard"
		}
		if proofs != nil && c.Result == "unsat" && !m.entries[claimOf(row)].certifiedIn(proofs, row) {
			c.Fault = fmt.Sprintf("%v in %s; resume its shard with --proofs", lodestar.ErrNoCertificate, proofs.Path)
		}
		category = fileio.FromText(row[categoryColumn])
		list, cases = append(list, in), append(cases, named(c, category, in, e))
	}
	for _, row := range e.absent(list) {
		cases = append(cases, named(gate.Case{}, category, row.Instance, e))
	}
	if n := m.Instances - len(cases); n > 0 {
		cases = append(cases, gate.Case{Category: category, Model: "shards", Property: fmt.Sprint(n, " more")})
	}
	return cases
}
