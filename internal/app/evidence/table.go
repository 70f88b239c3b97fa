// Package evidence writes out a robustness report: as a table, as counterexamples to look at, and
// as a VNN-COMP suite that any verifier can check. It does the same for the output ranges of samples.
package evidence

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// arithmeticColumn is the last of a table. Those of version 0.1.0 lack it.
const arithmeticColumn = "arithmetic"

// header returns the columns with which every table starts.
func header() []string {
	return []string{"sample", "label", "predicted", "status", "rival", "nodes", "seconds"}
}

// rows returns a header and a row for each sample, with blank for what is missing.
func rows(samples []lodestar.Sample, brackets bool, blank string) [][]string {
	table := [][]string{header()}
	if brackets {
		table[0] = append(table[0], "safe", "unsafe")
	}
	table[0] = append(table[0], arithmeticColumn)
	for _, s := range samples {
		table = append(table, row(s, brackets, blank))
	}
	return table
}

func row(s lodestar.Sample, brackets bool, blank string) []string {
	number := func(x float64) string {
		if x < 0 || math.IsInf(x, 0) {
			return blank
		}
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	cells := []string{
		strconv.Itoa(s.Index), strconv.Itoa(s.Label), strconv.Itoa(s.Predicted), string(s.Status),
		number(float64(s.Rival)), strconv.FormatInt(s.Nodes, 10), fmt.Sprintf("%.3f", s.Seconds),
	}
	if s.Bracket != nil {
		cells = append(cells, number(s.Bracket.Safe), number(s.Bracket.Unsafe))
	} else if brackets {
		cells = append(cells, blank, blank)
	}
	return append(cells, cmp.Or(string(s.Arithmetic), blank))
}

// safeRadii returns the proved radius of each sample that has a bracket, in ascending order.
func safeRadii(r *lodestar.RobustnessReport) (radii []float64) {
	for _, s := range r.Samples {
		if s.Bracket != nil {
			radii = append(radii, max(s.Bracket.Safe, 0))
		}
	}
	slices.Sort(radii)
	return radii
}

// Print writes a row for each sample, and then the totals. Unless atEpsilon, it leaves out those
// that depend on the report's epsilon.
func Print(out io.Writer, r *lodestar.RobustnessReport, atEpsilon bool) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	radii := safeRadii(r)
	for _, row := range rows(r.Samples, radii != nil, "-") {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	printAttacks(w, r)
	fmt.Fprintf(w, "\n%s in %.2f s\n", words.Count(len(r.Samples), "sample"), r.Seconds)
	fmt.Fprintf(w, "clean accuracy\t%6.2f%%\n", 100*r.CleanAccuracy)
	if atEpsilon {
		fmt.Fprintf(w, "attacked accuracy\t%6.2f%%  no counterexample known within %s\n", 100*r.AttackedAccuracy,
			r.Within())
		fmt.Fprintf(w, "certified accuracy\t%6.2f%%  proved; %d more undecided\n", 100*r.CertifiedAccuracy,
			r.Count(lodestar.Undecided))
	}
	if radii != nil {
		fmt.Fprintf(w, "proved radius\tleast %v, median %v, largest %v among the correct samples\n", radii[0],
			radii[(len(radii)-1)/2], radii[len(radii)-1])
	}
	if len(r.Fixed) > 0 {
		fmt.Fprintf(w, "held fixed\t%s\n", strings.Join(r.Fixed, ", "))
	}
	if len(r.Proofs) > 0 {
		fmt.Fprintf(w, "proofs\t%s\n", run.Proofs(r.Proofs))
	}
	return w.Flush()
}

// shownAttacks is the most counterexamples that are printed.
const shownAttacks = 10

// printAttacks puts the first counterexamples in words.
func printAttacks(w io.Writer, r *lodestar.RobustnessReport) {
	attacked := slices.DeleteFunc(slices.Clone(r.Samples), func(s lodestar.Sample) bool { return s.Attack == nil })
	if len(attacked) > 0 {
		fmt.Fprintln(w)
	}
	for _, s := range attacked[:min(len(attacked), shownAttacks)] {
		fmt.Fprintln(w, describeAttack(r, s))
	}
	if len(attacked) > shownAttacks {
		fmt.Fprintf(w, "and %s more; --json and --counterexamples have them all\n",
			words.Whole(len(attacked)-shownAttacks))
	}
}

// saveTable sorts the samples, and writes a row for each as CSV.
func saveTable(path string, samples []lodestar.Sample, brackets bool) error {
	slices.SortFunc(samples, func(a, b lodestar.Sample) int { return a.Index - b.Index })
	return fileio.WriteCSV(path, rows(samples, brackets, ""))
}
