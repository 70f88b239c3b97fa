package evidence

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// Ranges is the bounds on the outputs around each sample of a data set.
type Ranges struct {
	*lodestar.SampleBoundsReport
	Network *network.Network
}

const rangesHeader = "sample,output,value,lower,upper,target"

// RangesKind is that of the file of [Ranges.Save].
var RangesKind = kind.Kind{Name: "a table of output ranges", Is: func(text []byte) bool {
	return bytes.HasPrefix(text, []byte(rangesHeader))
}}

// Outward spells x to nine digits, moved the way of sign so that it is still a bound.
func Outward(x, sign float64) string {
	if x != math.Trunc(x) || math.Abs(x) >= 1e9 {
		x += sign * math.Abs(x) * 1e-8
	}
	return strconv.FormatFloat(x, 'g', 9, 64)
}

// Rows returns a header, and a row for each output of each sample, up to a limit.
func (r Ranges) Rows(limit int) [][]string {
	names := r.Network.Features()
	rows := [][]string{strings.Split(rangesHeader, ",")}
	for _, s := range r.Samples {
		for j := 0; j < len(s.Outputs) && len(rows) <= limit; j++ {
			target := ""
			if s.Targets != nil {
				target = feature.Spell(s.Targets[j])
			}
			rows = append(rows, []string{
				strconv.Itoa(s.Index), names.OutputName(j), feature.Spell(s.Outputs[j]),
				Outward(s.Lower[j], -1), Outward(s.Upper[j], 1), target,
			})
		}
	}
	return rows
}

// Save writes all the rows as CSV.
func (r Ranges) Save(path string) error {
	rows := r.Rows(math.MaxInt)
	for _, row := range rows {
		row[1] = fileio.AsText(row[1])
	}
	return fileio.WriteCSV(path, rows)
}

// Widths returns the width of each sample's widest range, and the sample and output of the widest of all.
func (r Ranges) Widths() (widths []float64, sample, output int) {
	widest := math.Inf(-1)
	for _, s := range r.Samples {
		most := 0.0
		for j := range s.Lower {
			most = max(most, s.Upper[j]-s.Lower[j])
			if most > widest {
				widest = most
				sample, output = s.Index, j
			}
		}
		widths = append(widths, most)
	}
	return widths, sample, output
}

// Loose returns how many samples have bounds that are looser than was asked.
func (r Ranges) Loose() (n int) {
	for _, s := range r.Samples {
		if s.Loose {
			n++
		}
	}
	return n
}

// printedRanges is the most rows that are printed.
const printedRanges = 1000

// Print writes the first rows, and then a summary.
func (r Ranges) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	hasTargets := len(r.Samples) > 0 && r.Samples[0].Targets != nil
	for _, row := range r.Rows(printedRanges) {
		if !hasTargets {
			row = row[:len(row)-1]
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	if left := len(r.Samples)*r.Network.Outputs() - printedRanges; left > 0 {
		fmt.Fprintf(w, "and %s; --results and --json have them all\n", words.Count(left, "more row"))
	}
	fmt.Fprintf(w, "\n%s within %s, in %.2f s\n", words.Count(len(r.Samples), "sample"), r.Within(), r.Seconds)
	if widths, sample, output := r.Widths(); widths != nil {
		slices.Sort(widths)
		fmt.Fprintf(w, "widest range\t%.6g, of %s at sample %d; the median over the samples is %.6g\n",
			widths[len(widths)-1], r.Network.Features().OutputName(output), sample, widths[(len(widths)-1)/2])
	}
	if len(r.Fixed) > 0 {
		fmt.Fprintf(w, "held fixed\t%s\n", strings.Join(r.Fixed, ", "))
	}
	return w.Flush()
}

// SaveRegions writes the model into a new folder, and the region of each sample as VNN-LIB. A region that is
// about another network has that beside it.
func (r Ranges) SaveRegions(folder string) error {
	if err := onnx.WriteFile(filepath.Join(folder, suiteModel), r.Network); err != nil {
		return err
	}
	for _, s := range r.Samples {
		net, q, err := r.Query(s.Index)
		if err != nil {
			return fmt.Errorf("sample %d: %w", s.Index, err)
		}
		path := filepath.Join(folder, fmt.Sprint("sample_", s.Index))
		if err := saveQuery(path, net, net != r.Network, q); err != nil {
			return err
		}
	}
	return nil
}

// saveQuery writes a query, and the network if it is to have its own, under a path with no ending.
func saveQuery(path string, net *network.Network, own bool, q *property.Query) error {
	if own {
		if err := onnx.WriteFile(path+".onnx", net); err != nil {
			return err
		}
	}
	return vnnlib.WriteFile(path+".vnnlib", q)
}
