package branch

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/tune"
)

// A Rule tells [Dual] which ReLU to split.
type Rule struct {
	// Ranking, if set, is a fixed order.
	Ranking Ranking
	// Trials is otherwise how many of the best-scoring ReLUs to try, with one backward pass for each
	// child. With 1 the score alone decides.
	Trials int
}

// A candidate is a ReLU that a node might split.
type candidate struct {
	slot        int32
	score       float32
	coefficient float32
}

// nominate gives each optimised cell its candidates: none if all of its ReLUs are fixed.
func (b *Dual) nominate(cells []*cell) {
	a, w := &b.ascent, b.ascent.Width
	if b.rule.Ranking != nil {
		for lane, c := range cells {
			c.candidates = nil
			if slot := b.rule.Ranking.first(func(s int32) bool { return a.Lo[int(s)*w+lane] < 0 && a.Hi[int(s)*w+lane] > 0 }); slot >= 0 {
				c.candidates = []candidate{{slot: slot, coefficient: b.coefficients[int(slot)*w+lane]}}
			}
		}
		return
	}
	floors := slices.Repeat([]float32{-1}, len(cells)) // the score to beat in each lane
	for _, c := range cells {
		c.candidates = make([]candidate, 0, b.rule.Trials+1)
	}
	for k := range a.Layers {
		l := &a.Layers[k]
		for slot := l.Slot; slot < l.Slot+l.Free && l.IsReLU(); slot++ {
			lo, hi, mean := a.Rows(a.Lo, slot, 1), a.Rows(a.Hi, slot, 1), a.Rows(a.Mean, slot, 1)
			for lane, coefficient := range a.Rows(b.coefficients, slot, 1)[:len(cells)] {
				if lo[lane] == 0 || hi[lane] == 0 {
					continue
				}
				if score := gain(coefficient, lo[lane], hi[lane], mean[lane]); score > floors[lane] {
					floors[lane] = cells[lane].consider(candidate{int32(slot), score, coefficient}, b.rule.Trials)
				}
			}
		}
	}
}

// gain estimates what splitting a ReLU adds to the bound, from its coefficient, its bounds and its
// average z at the bound's minimisers. Only a chord, which a negative coefficient picks, loses anything.
func gain(coefficient, lo, hi, z float32) float32 {
	if !(coefficient < 0) {
		return 0
	}
	z = min(max(z, lo), hi)
	// The chord's height h must fall to 0 in one child and to z in the other: take the geometric mean.
	score := -coefficient * float32(math.Sqrt(float64((z-lo)*(hi-z)*hi*-lo))) / (hi - lo)
	if !(score > 0) {
		return 0
	}
	return score
}

// consider keeps the best limit candidates, and returns the score that the next must beat.
func (c *cell) consider(next candidate, limit int) float32 {
	at := len(c.candidates)
	for at > 0 && c.candidates[at-1].score < next.score {
		at--
	}
	if c.candidates = slices.Insert(c.candidates, at, next); len(c.candidates) < limit {
		return -1
	}
	c.candidates = c.candidates[:limit]
	return c.candidates[limit-1].score
}

// split turns loaded pairs of copies of a parent into its off and on children.
func (b *Dual) split(children []*cell) {
	a := &b.ascent
	chosen, best := make([]int, len(children)/2), slices.Repeat([]float64{math.Inf(-1)}, len(children)/2)
	for trial := 0; trial < b.rule.Trials && b.rule.Trials > 1 && b.rule.Ranking == nil; trial++ {
		undo := make([]func(), len(children))
		for lane, c := range children {
			undo[lane] = b.try(lane, c, c.candidates[min(trial, len(c.candidates)-1)])
		}
		a.Pass.Backward(a.SeedMixes(b.mixes))
		for p := range chosen {
			off, on := float64(a.Bounds[2*p]), float64(a.Bounds[2*p+1])
			if worth := tune.DMin*min(off, on) + (1-tune.DMin)*max(off, on); worth > best[p] {
				chosen[p], best[p] = min(trial, len(children[2*p].candidates)-1), worth
			}
		}
		for _, f := range undo {
			f()
		}
	}
	for lane, c := range children {
		pick := c.candidates[chosen[lane/2]]
		b.try(lane, c, pick)
		c.phases = &split{c.phases, pick.slot, lane%2 == 1}
	}
}

// try splits a ReLU in a lane, off in an even one and on in an odd one, and returns how to undo it.
// The multiplier starts where the neuron's coefficient changes least.
func (b *Dual) try(lane int, c *cell, pick candidate) (undo func()) {
	a, on := &b.ascent, lane%2 == 1
	at := int(pick.slot)*a.Width + lane
	lo, hi, slope := a.Lo[at], a.Hi[at], a.Params[at]
	impose(&a.Pass, at, on)
	a.Params[at] = 0
	if scale := c.scales[a.LayerOfSlot(int(pick.slot))]; pick.coefficient > 0 && scale > 0 {
		if a.Params[at] = pick.coefficient * slope / scale; on {
			a.Params[at] = pick.coefficient * (1 - slope) / scale
		}
	}
	return func() { a.Lo[at], a.Hi[at], a.Params[at] = lo, hi, slope }
}
