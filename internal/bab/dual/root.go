package dual

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
)

// AlphaCROWN bounds each open case with optimised slopes and no split (Xu et al., ICLR 2021). For each that it
// cannot refute it returns the bound's minimiser, the lowest true margin first, and it returns the least bound.
// The device may be nil.
func AlphaCROWN(ctx context.Context, g *branch.Goal, device crown.Device) (leads []attack.Point, least float64) {
	least = math.Inf(1)
	for _, c := range New(g, Scored{Trials: 1}, nil, device).roots(ctx, math.Inf(1)) {
		if c.point == nil { // its margin is NaN, or among the highest of many
			c.point = make([]float64, g.Region.Inputs())
		}
		lead := attack.Point{X: c.point, Case: c.index, Margin: c.margin}
		leads, least = append(leads, lead), min(least, c.bound)
		if c.margin <= 0 {
			g.Referee.Offer(g.Region, lead)
		}
	}
	slices.SortStableFunc(leads, func(a, b attack.Point) int { return cmp.Compare(a.Margin, b.Margin) })
	return leads, least
}
