package branch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
)

// Sift bounds each open case with optimised slopes and no split. For each that it cannot refute it
// returns the bound's minimiser, the lowest true margin first, and it returns the least bound.
func Sift(ctx context.Context, g *Goal) (leads []attack.Point, least float64) {
	b := NewDual(g, Rule{}, nil)
	least = math.Inf(1)
	for cells := range slices.Chunk(b.roots(), 2*b.Batch()) {
		b.load(cells)
		b.optimise(ctx, cells, rootSchedule)
		closed := b.confirm(cells)
		a := &b.ascent
		a.Corner()
		a.Evaluate()
		for lane, c := range cells {
			if !closed[lane] {
				leads = append(leads, attack.Point{X: a.Point(a.Values, lane), Case: c.index, Margin: b.probe(lane, c)})
				least = min(least, float64(a.BestBounds[lane]), 0)
			}
		}
	}
	slices.SortStableFunc(leads, func(a, b attack.Point) int { return cmp.Compare(a.Margin, b.Margin) })
	return leads, least
}
