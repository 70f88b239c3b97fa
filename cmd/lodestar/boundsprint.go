package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"text/tabwriter"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

func writeBoundsTable(out io.Writer, ranges []lodestar.Range) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "entry\tlower\tupper")
	for _, r := range ranges {
		for i := range r.Lower {
			name := fmt.Sprintf("Y_%d", i)
			if r.Layer != nil {
				name = fmt.Sprintf("%q[%d]", r.Layer.Label(), i)
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", name, outward(r.Lower[i], -1), outward(r.Upper[i], 1))
		}
	}
	return w.Flush()
}

// outward spells x to nine digits, moved the way of sign so that it is still a bound.
func outward(x, sign float64) string {
	if x != math.Trunc(x) || math.Abs(x) >= 1e9 {
		x += sign * math.Abs(x) * 1e-8
	}
	return strconv.FormatFloat(x, 'g', 9, 64)
}

type jsonRange struct {
	Layer    string     `json:"layer,omitempty"`
	Operator string     `json:"operator,omitempty"`
	Lower    []*float64 `json:"lower"`
	Upper    []*float64 `json:"upper"`
	Least    []*float64 `json:"least,omitempty"`
	Greatest []*float64 `json:"greatest,omitempty"`
}

func boundsObject(domain lodestar.Domain, ranges []lodestar.Range) any {
	object := struct {
		Domain  lodestar.Domain `json:"domain"`
		Gap     *float64        `json:"gap,omitempty"`
		Outputs jsonRange       `json:"outputs"`
		Layers  []jsonRange     `json:"layers,omitempty"`
	}{Domain: domain, Gap: nullUnlessFinite(widestGap(ranges))[0]}
	for _, r := range ranges {
		object.Outputs = jsonRange{
			Lower: nullUnlessFinite(r.Lower...), Upper: nullUnlessFinite(r.Upper...),
			Least: nullUnlessFinite(r.Least...), Greatest: nullUnlessFinite(r.Greatest...),
		}
		if r.Layer != nil {
			object.Outputs.Layer, object.Outputs.Operator = r.Layer.Label(), r.Layer.Op.String()
			object.Layers = append(object.Layers, object.Outputs)
		}
	}
	return object
}

func nullUnlessFinite(values ...float64) []*float64 {
	list := make([]*float64, len(values))
	for i, x := range values {
		if roundoff.Finite(x) {
			list[i] = &values[i]
		}
	}
	return list
}
