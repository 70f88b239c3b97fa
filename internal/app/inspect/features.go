package inspect

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// shownFeatures is the most inputs, and the most outputs, that are listed.
const shownFeatures = 100

// Features returns a table of features for people to read.
func Features(t *feature.Table) string {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "name\tmin\tmax\tkind\tepsilon\tunit")
	for _, in := range t.Inputs[:min(len(t.Inputs), shownFeatures)] {
		kind, epsilon := "real", ""
		if in.IsWhole() {
			kind = cmp.Or(in.Group, "integer")
		}
		if in.Epsilon != nil {
			epsilon = feature.Spell(*in.Epsilon)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", in.Name, feature.Spell(in.Min), feature.Spell(in.Max), kind,
			epsilon, in.Unit)
	}
	for _, out := range t.Outputs[:min(len(t.Outputs), shownFeatures)] {
		fmt.Fprintf(w, "%s\t\t\toutput\t\t%s\n", out.Name, out.Unit)
	}
	if more := max(len(t.Inputs)-shownFeatures, 0) + max(len(t.Outputs)-shownFeatures, 0); more > 0 {
		fmt.Fprintf(w, "and %s more\n", words.Whole(more))
	}
	w.Flush()
	var text strings.Builder
	for line := range strings.Lines(table.String()) {
		fmt.Fprintln(&text, strings.TrimRight(line, " \n"))
	}
	return text.String()
}
