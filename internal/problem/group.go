package problem

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/graph"
)

// leastGroup is the fewest cases that a problem is cut down to.
const leastGroup = 128

// Grouped returns s with each box of very many cases repeated, once for each group of them.
//
// Every pass for one case goes through the margins of all, so a problem costs the square of its cases.
// Each group has its neurons bounded again, so a larger network gets larger groups. Certificates and saved
// trees number the problems of the grouped set.
func (s *Set) Grouped() *Set {
	neurons := 0
	for _, n := range s.Base.Nodes {
		if n.Kind == graph.Function || n.Kind == graph.Product {
			neurons += n.Size
		}
	}
	most := max(leastGroup, neurons/2)
	if !slices.ContainsFunc(s.regions, func(r region) bool { return len(r.branches) > most }) {
		return s
	}
	grouped := *s
	grouped.regions = nil
	for _, r := range s.regions {
		groups := (len(r.branches) + most - 1) / most
		for branches := range slices.Chunk(r.branches, (len(r.branches)+groups-1)/groups) {
			grouped.regions = append(grouped.regions, region{bounds: r.bounds, bounded: r.bounded, branches: branches})
		}
	}
	shareMargins(grouped.regions)
	return &grouped
}
