package solve

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/record"
	"github.com/lodestar-verifier/lodestar/internal/relax"
)

// A box on which some function may be undefined is halved, in case that is only the looseness of its
// bounds, up to these limits on the boxes and on the inputs that move.
const (
	maxPieces      = 256
	maxPieceInputs = 16
)

// cover decides the problem's box, in pieces if it must. No piece counts as proved until every
// function is known to be defined and finite on all of it.
func (j *job) cover(ctx context.Context, log *record.Log) {
	p := j.referee.problem
	pieces := [][2][]float64{{p.Lo, p.Hi}}
	for i := 0; i < len(pieces) && ctx.Err() == nil; i++ {
		lo, hi := pieces[i][0], pieces[i][1]
		whole := j.over(lo, hi)
		whole.Log = log
		j.enter(whole)
		j.goal.Open, j.round, j.ascends, j.halves = j.goal.Open[:0], 0, false, false
		if j.admit(ctx); len(j.goal.Open) == 0 {
			return
		}
		open := slices.Clone(j.goal.Open)
		more := j.prepare(ctx)
		fault := j.undefined(whole)
		if fault == nil || ctx.Err() != nil {
			if more {
				j.search(ctx)
			}
			continue
		}
		j.enter(whole)
		j.goal.Open, j.result.Margin = open, math.Inf(-1)
		j.attack(ctx, j.Threads, 16, max(200/(i+1), 10))
		input := widest(lo, hi, p.Lo, p.Hi)
		if input < 0 || len(pieces) >= maxPieces || whole.Moving() > maxPieceInputs {
			j.result.Doubt = fault
			continue
		}
		lower, upper := slices.Clone(hi), slices.Clone(lo)
		lower[input] = lo[input]/2 + hi[input]/2
		upper[input] = lower[input]
		pieces = append(pieces, [2][]float64{lo, lower}, [2][]float64{upper, hi})
	}
}

// widest returns the side of a piece that is the largest part of the box's, or −1 if none can be halved.
func widest(lo, hi, boxLo, boxHi []float64) int {
	best, top := -1, 0.0
	for i := range lo {
		middle := lo[i]/2 + hi[i]/2
		if share := (hi[i]/2 - lo[i]/2) / (boxHi[i]/2 - boxLo[i]/2); share > top && lo[i] < middle && middle < hi[i] {
			best, top = i, share
		}
	}
	return best
}

// over returns the region of a box, with what signs alone tell of the arguments of partial functions.
func (j *job) over(lo, hi []float64) *layered.Region {
	g := j.referee.problem.Graph
	r := j.compile(j.referee.problem).Over(lo, hi)
	for _, l := range r.Layers {
		if _, partial := l.Func.(relax.Partial); partial && l.Size > 0 {
			for i, floor := range g.Floors(g.Nodes[r.Origin[l.Start].Node].Args[0], lo) {
				r.Narrow(l.Start+i, floor, math.Inf(1))
			}
		}
	}
	return r
}

// undefined describes the first function that the bounds of r do not keep defined and finite.
func (j *job) undefined(r *layered.Region) error {
	for k := range r.Layers {
		l := &r.Layers[k]
		partial, isPartial := l.Func.(relax.Partial)
		if !isPartial && l.Func != (relax.Exp{}) {
			continue
		}
		for n := l.Start; n < l.Start+l.Free; n++ {
			fault := "may be undefined"
			if !isPartial || partial.Defined(r.Lo[n], r.Hi[n]) {
				if lo, hi := r.Range(l, n); hi-lo <= math.MaxFloat64 {
					continue
				}
				fault = "may overflow"
			}
			origin := r.Origin[n]
			return fmt.Errorf("node %q %s in the region: entry %d takes the %s of a value bounded only by [%.6g, %.6g]; narrow the region, or keep that value in range in the model",
				j.referee.problem.Graph.Nodes[origin.Node].Name, fault, origin.Index, l.Func.Name(), r.Lo[n], r.Hi[n])
		}
	}
	return nil
}
