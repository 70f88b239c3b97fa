package branch

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/layered"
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
	coefficient float32 // in the node's bound, counting the part that its cut carries
	piece       *piece  // for a smooth neuron, the range to halve
}

// cutSlots returns, for each slot of n, the slot of the cut on it, or 0 for none.
func cutSlots(n *layered.Net) []int {
	slots, first := make([]int, n.Free()), n.Free()-len(n.Cuts)
	for i, c := range n.Cuts {
		l := &n.Layers[n.LayerOf(c.Neuron)]
		slots[l.Slot+c.Neuron-l.Start] = first + i
	}
	return slots
}

// nominate gives each optimised cell its candidates: none if all of its ReLUs are fixed.
func (b *Dual) nominate(cells []*cell) {
	a, w := &b.ascent, b.ascent.Width
	for slot, cut := range b.cuts {
		if cut > 0 {
			scale := a.Cuts[cut-a.Free()+len(a.Cuts)].Scale
			a.Kernels.Axpy(a.Rows(b.coefficients, slot, 1), a.Rows(a.Best, cut, 1), -float32(scale))
		}
	}
	for lane, c := range cells {
		c.candidates = make([]candidate, 0, b.rule.Trials+1)
		if slot := b.rule.Ranking.first(func(s int32) bool { return a.Lo[int(s)*w+lane] < 0 && a.Hi[int(s)*w+lane] > 0 }); slot >= 0 {
			c.candidates = append(c.candidates, candidate{slot: slot, coefficient: b.coefficients[int(slot)*w+lane]})
		}
	}
	if b.rule.Ranking == nil {
		b.score(cells)
		b.scorePieces(cells)
	}
}

// score keeps for each cell the free ReLUs with the highest gain.
func (b *Dual) score(cells []*cell) {
	a := &b.ascent
	floors := slices.Repeat([]float32{-1}, len(cells)) // the score to beat in each lane
	for k := range a.Layers {
		l := &a.Layers[k]
		for slot := l.Slot; slot < l.Slot+l.Free && l.IsReLU(); slot++ {
			lo, hi, mean := a.Rows(a.Lo, slot, 1), a.Rows(a.Hi, slot, 1), a.Rows(a.Mean, slot, 1)
			for lane, coefficient := range a.Rows(b.coefficients, slot, 1)[:len(cells)] {
				if lo[lane] == 0 || hi[lane] == 0 {
					continue
				}
				if score := gain(coefficient, lo[lane], hi[lane], mean[lane]); score > floors[lane] {
					floors[lane] = cells[lane].consider(candidate{slot: int32(slot), score: score, coefficient: coefficient}, b.rule.Trials)
				}
			}
		}
	}
}

// gain estimates what splitting a ReLU adds to the bound, from its coefficient, its bounds and its
// average z at the bound's minimisers. Only a chord, which a negative coefficient picks, loses
// anything. Its height at z must fall to 0 in one child and to z in the other, and the estimate is the
// geometric mean of those two drops. That halves the trees of the usual score, the chord's intercept.
func gain(coefficient, lo, hi, z float32) float32 {
	if coefficient < 0 && z > lo && z < hi {
		if score := -coefficient * float32(math.Sqrt(float64((z-lo)*(hi-z)*hi*-lo))) / (hi - lo); score > 0 {
			return score
		}
	}
	return 0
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
	pick := func(lane, rank int) candidate {
		return children[lane].candidates[min(rank, len(children[lane].candidates)-1)]
	}
	chosen, best := make([]int, len(children)/2), slices.Repeat([]float32{-math.MaxFloat32}, len(children)/2)
	for rank := 0; rank < b.rule.Trials && b.rule.Trials > 1 && b.rule.Ranking == nil; rank++ {
		trials := make([]*cell, len(children))
		for lane, c := range children {
			trial := *c
			trials[lane] = &trial
			b.try(lane, &trial, pick(lane, rank))
		}
		confine(&a.Pass, trials)
		a.Pass.Backward(a.SeedMixes(b.mixes))
		for p := range chosen {
			// One pass underrates the lower child, whose multiplier has had no steps yet.
			if off, on := a.Bounds[2*p], a.Bounds[2*p+1]; 0.3*min(off, on)+0.7*max(off, on) > best[p] {
				chosen[p], best[p] = rank, 0.3*min(off, on)+0.7*max(off, on)
			}
		}
		for _, was := range b.undo {
			*was.at = was.value
		}
		b.undo = b.undo[:0]
	}
	for lane, c := range children {
		b.try(lane, c, pick(lane, chosen[lane/2]))
		if pick := pick(lane, chosen[lane/2]); pick.piece == nil {
			c.phases = &split{c.phases, pick.slot, lane%2 == 1}
		}
	}
	confine(&a.Pass, children)
	b.undo = b.undo[:0]
}

// An overwrite records what a number was before a trial.
type overwrite struct {
	at    *float32
	value float32
}

// try splits a ReLU in a lane: off in an even one and on in an odd one. Its cut starts from nothing, and
// its multiplier from where the neuron's coefficient changes least.
func (b *Dual) try(lane int, c *cell, pick candidate) {
	a, at := &b.ascent, int(pick.slot)*b.ascent.Width+lane
	set := func(at *float32, value float32) { b.undo, *at = append(b.undo, overwrite{at, *at}), value }
	if pick.piece != nil {
		set(&a.Params[at], 0)
		c.halve(pick.piece, lane)
		return
	}
	end, share := &a.Hi[at], a.Params[at]
	if lane%2 == 1 {
		end, share = &a.Lo[at], 1-share
	}
	multiplier := float32(0)
	if scale := c.scales[a.LayerOfSlot(int(pick.slot))]; pick.coefficient > 0 && scale > 0 {
		multiplier = pick.coefficient * share / scale
	}
	set(end, 0)
	set(&a.Params[at], multiplier)
	if cut := b.cuts[pick.slot]; cut > 0 {
		set(&a.Params[cut*a.Width+lane], 0)
	}
}
