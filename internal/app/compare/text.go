package compare

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
)

// Totals returns a heading, and a row for each tool.
func (c *Comparison) Totals() [][]string {
	rows := [][]string{
		slices.Concat([]string{"tool", "solved"}, batch.Words(), []string{"alone", "seconds", "speed-up"}),
	}
	for _, t := range c.Tools {
		row, speedup := []string{t.Name, strconv.Itoa(t.Solved)}, "-"
		for _, word := range batch.Words() {
			row = append(row, strconv.Itoa(t.Counts[word]))
		}
		if t.Speedup > 0 {
			speedup = fmt.Sprintf("%.2f", t.Speedup)
		}
		rows = append(rows, append(row, strconv.Itoa(t.Alone), fmt.Sprintf("%.3f", t.Seconds), speedup))
	}
	return rows
}

// Conflicts returns a heading, and a row for each disagreement.
func (c *Comparison) Conflicts() [][]string {
	rows := [][]string{{"model", "property"}}
	for _, t := range c.Tools {
		rows[0] = append(rows[0], t.Name)
	}
	for _, d := range c.Disagreements {
		rows = append(rows, append([]string{d.Model, d.Property}, d.Words...))
	}
	return rows
}

// Scope says which instances are compared.
func (c *Comparison) Scope() string {
	text := fmt.Sprintf("Instances in all files: %d.", c.Instances)
	for _, t := range c.Tools {
		if t.LeftOut > 0 {
			text += fmt.Sprintf(" Left out of %s: %d.", t.Name, t.LeftOut)
		}
	}
	return text
}

// WriteText prints the totals and the disagreements.
func (c *Comparison) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	table := func(rows [][]string) {
		for _, row := range rows {
			fmt.Fprintln(w, strings.Join(row, "\t"))
		}
	}
	table(c.Totals())
	fmt.Fprintf(w, "\n%s\nDisagreements: %d.\n", c.Scope(), len(c.Disagreements))
	if len(c.Disagreements) > 0 {
		table(c.Conflicts())
	}
	return w.Flush()
}
