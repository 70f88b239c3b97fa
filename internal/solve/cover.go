package solve

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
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
		whole, unsealed := j.reduced(ctx, lo, hi, log != nil)
		whole.Log = log
		j.enter(whole)
		j.goal.Open, j.round = j.goal.Open[:0], 0
		if j.admit(ctx); len(j.goal.Open) == 0 {
			return
		}
		j.retry(j.guide.lead())
		j.referee.screen(whole, j.goal.Open[0], whole.Size() < j.net.Size())
		open := slices.Clone(j.goal.Open)
		more := j.prepare(ctx, unsealed)
		fault := whole.Fault(p.Graph, true)
		if fault == nil || ctx.Err() != nil {
			if more {
				j.search(ctx)
			}
			continue
		}
		j.enter(whole)
		j.goal.Open, j.result.Margin, j.guide = open, math.Inf(-1), fresh{} // any other guide is for the box as one piece
		j.attack(ctx, j.Threads, 1, max(200/(i+1), 10))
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

// reduced is over, in a smaller net where one is quick to find; the second result is nil unless that is
// still fresh. Thinning is for input splits alone, since it
// drops neurons that are unstable, and a certificate cannot tell of it.
func (j *job) reduced(ctx context.Context, lo, hi []float64, logged bool) (*layered.Region, *layered.Fresh) {
	r := j.over(lo, hi)
	if j.net.HasProducts() && 16*r.Moving() <= r.Inputs() {
		if small := j.still(r.Region); small != nil {
			return small, nil
		}
		r = j.over(lo, hi)
		return r.Region, r
	}
	if !logged && !r.Dense() && (j.Split == SplitInputs || j.Split == SplitAuto && r.Moving() <= fewInputs) {
		r = cmp.Or(reduce.Thin(ctx, r, j.tolerance()), r)
	}
	return r.Region, r
}

// tolerance returns the most slack that a neuron may gather while the net is made smaller. A tentative proof
// takes the way that one in real arithmetic would, and gives way if that costs it the margin.
func (j *job) tolerance() float64 {
	if j.referee.problem.Tentative() {
		return math.MaxFloat64
	}
	return 1e-6
}

// over returns a fresh region of a box.
func (j *job) over(lo, hi []float64) *layered.Fresh {
	r := j.compile(j.referee.problem).Over(lo, hi)
	r.Floor(j.referee.problem.Graph)
	return r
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

// still returns a smaller region for r, fresh from its box, if most of r reads only pinned inputs.
// Where a mask multiplies activations, that is known only from their values. r is spent either way.
func (j *job) still(r *layered.Region) *layered.Region {
	for k := 1; k < len(r.Layers); k++ {
		j.encloser.Enclose(r, k)
	}
	if r.Fault(j.referee.problem.Graph, true) != nil {
		return nil
	}
	blurs := func(slack float64) bool { return !(slack < j.tolerance()) }
	// Slack grows with the magnitudes, which intervals may overstate.
	if small := j.restrictor.Prune(r); 4*small.Size() < r.Size() && !slices.ContainsFunc(small.Slack, blurs) {
		return small.Region
	}
	return nil
}
