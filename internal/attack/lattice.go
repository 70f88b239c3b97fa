package attack

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Gradient descent works on the convex hull of a lattice. Climb takes its result from there.

// The tuning of a climb.
const (
	climbLanes       = 32 // neighbours in each generation
	climbGenerations = 48
	climbPatience    = 6 // generations in a row that gain nothing, after which it ends
	mostNudges       = 3 // inputs or choices in which a neighbour differs
)

// The descents before and after a climb: on the hull, and on the real inputs alone.
var (
	beforeClimb = Plan{Lanes: 1, Steps: 12, First: 0.3, Last: 0.05}
	afterClimb  = Plan{Lanes: 1, Steps: 12, First: 0.3, Last: 0.01}
)

// Climb looks near a point for one of lower margin on the lattice of r. It tries ways to round the point, and then
// neighbours of the best so far. The result's X is nil if no margin was finite.
func (a *Attack) Climb(ctx context.Context, r *layered.Region, l *inputset.Lattice, cases [][]int, from Point) Point {
	if deeper := a.descend(ctx, r, cases, from, beforeClimb); deeper.X != nil {
		from = deeper
	}
	set := r.InputSet()
	var points inputset.Points
	points.Load(set)
	net := &a.climber
	net.Load(r.Net)
	net.SetLanes(climbLanes)
	best := Point{Case: from.Case, Margin: math.Inf(1)}
	candidates := make([][]float64, net.Width)
	for generation, gained := 0, 0; generation < min(climbGenerations, gained+climbPatience); generation++ {
		for lane := range candidates {
			if best.X == nil {
				candidates[lane] = a.round(set, l, from.X, float64(lane)/float64(net.Width))
			} else {
				candidates[lane] = append(candidates[lane][:0], best.X...)
				points.Nudge(candidates[lane], 1+lane%mostNudges, a.rng)
			}
			for i, x := range candidates[lane] {
				net.Values[i*net.Width+lane] = float32(x)
			}
		}
		net.Evaluate()
		for lane, x := range candidates {
			if margin, _ := net.Worst(lane, cases[from.Case]); float64(margin) < best.Margin {
				best.X, best.Margin = slices.Clone(x), float64(margin)
				gained = generation
			}
		}
		if best.Margin < clearMargin || ctx.Err() != nil {
			return best
		}
	}
	if points.Real == 0 || best.X == nil {
		return best
	}
	pinned := r.Clone()
	for i, input := range set.Origin {
		if l.Discrete(input) {
			pinned.Lo[i], pinned.Hi[i] = best.X[i], best.X[i]
		}
	}
	if better := a.descend(ctx, pinned, cases, best, afterClimb); better.Margin < best.Margin {
		return better
	}
	return best
}

func (a *Attack) descend(ctx context.Context, r *layered.Region, cases [][]int, from Point, plan Plan) Point {
	plan.From = []Point{from}
	return a.Run(ctx, r, cases, nil, plan)
}

// round returns the point of the lattice that is nearest to x, after some noise. That is at most 1, and for 1 an
// integer rounds up as often as its fraction says.
func (a *Attack) round(set inputset.Set, l *inputset.Lattice, x []float64, noise float64) []float64 {
	x = slices.Clone(x)
	for i, input := range set.Origin {
		if l.Discrete(input) {
			x[i] += noise * (a.rng.Float64() - 0.5) * min(set.Hi[i]-set.Lo[i], 1)
		}
	}
	l.Round(set, x)
	return x
}
