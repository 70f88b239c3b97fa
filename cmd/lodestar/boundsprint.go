package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/evidence"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// outputNames returns the name of each output of a network, or nil if they have none.
func outputNames(net *network.Network) (names []string) {
	if t := net.Features(); t != nil {
		for _, out := range t.Outputs {
			names = append(names, out.Name)
		}
	}
	return names
}

func writeBoundsTable(out io.Writer, ranges []lodestar.Range, names []string) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "entry\tlower\tupper")
	for _, r := range ranges {
		for i := range r.Lower {
			name := fmt.Sprintf("Y_%d", i)
			if r.Layer != nil {
				name = fmt.Sprintf("%q[%d]", r.Layer.Label(), i)
			} else if names != nil {
				name = names[i]
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", name, evidence.Outward(r.Lower[i], -1), evidence.Outward(r.Upper[i], 1))
		}
	}
	return w.Flush()
}

type jsonRange struct {
	Layer    string     `json:"layer,omitempty"`
	Operator string     `json:"operator,omitempty"`
	Lower    []*float64 `json:"lower"`
	Upper    []*float64 `json:"upper"`
	Least    []*float64 `json:"least,omitempty"`
	Greatest []*float64 `json:"greatest,omitempty"`
}

func boundsObject(domain lodestar.Domain, ranges []lodestar.Range, names []string) any {
	object := struct {
		Domain  lodestar.Domain `json:"domain"`
		Gap     *float64        `json:"gap,omitempty"`
		Names   []string        `json:"names,omitempty"`
		Outputs jsonRange       `json:"outputs"`
		Layers  []jsonRange     `json:"layers,omitempty"`
	}{Domain: domain, Names: names, Gap: nullUnlessFinite(widestGap(ranges))[0]}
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
