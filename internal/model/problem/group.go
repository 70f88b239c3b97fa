package problem

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// leastGroup is the fewest cases that a problem is cut down to.
const leastGroup = 128

// Grouped is [Set.GroupedBy] the size that suits the network.
//
// Every pass for one case goes through the margins of all, so a problem costs the square of its cases.
// Each group has its neurons bounded again, so a larger network gets larger groups.
func (s *Set) Grouped() *Set {
	neurons := 0
	for _, n := range s.Base.Nodes {
		if n.Kind == graph.Function || n.Kind == graph.Product {
			neurons += n.Size
		}
	}
	return s.GroupedBy(max(leastGroup, neurons/2))
}

// GroupedBy returns s with each box of more than so many cases repeated, once for each group of them.
// Zero leaves the boxes whole. Certificates and saved trees store that size and number the problems of
// the grouped set, so how a size cuts the cases is part of their formats.
func (s *Set) GroupedBy(most int) *Set {
	grouped := *s
	grouped.Group = max(most, 0)
	if most <= 0 || !slices.ContainsFunc(s.regions, func(r region) bool { return len(r.branches) > most }) {
		return &grouped
	}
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
