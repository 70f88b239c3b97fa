package branch

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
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
	crown.Pick
	piece *piece // for a smooth neuron, the range to halve
}

// nominate gives the optimised cells in some lanes their candidates: none if all of their ReLUs are fixed.
func (b *Dual) nominate(cells []*cell, lanes []int) {
	if b.rule.Ranking != nil {
		for i, c := range cells {
			c.candidates = b.firstRanked(lanes[i])
		}
		return
	}
	picks := b.bounder.Shortlist(b.rule.Trials)
	for i, c := range cells {
		c.candidates = make([]candidate, len(picks[lanes[i]]))
		for rank, pick := range picks[lanes[i]] {
			c.candidates[rank].Pick = pick
		}
	}
	b.scorePieces(cells, lanes)
}

// firstRanked returns the first ReLU of the ranking that a lane has not fixed, if there is one.
func (b *Dual) firstRanked(lane int) []candidate {
	a := &b.host.Ascent
	slot := b.rule.Ranking.first(func(s int32) bool { return a.Lo[int(s)*a.Width+lane] < 0 && a.Hi[int(s)*a.Width+lane] > 0 })
	if slot < 0 {
		return nil
	}
	at := int(slot)*a.Width + lane
	return []candidate{{Pick: crown.Pick{Slot: slot, Coefficient: b.host.Coefficients[at], Slope: a.Best[at]}}}
}

// split turns loaded pairs of copies of a parent into its off and on children.
func (b *Dual) split(children []*cell) {
	ranks, best := make([]int, len(children)/2), slices.Repeat([]float32{-math.MaxFloat32}, len(children)/2)
	for rank := 0; rank < b.rule.Trials && b.rule.Trials > 1 && b.rule.Ranking == nil; rank++ {
		b.begin()
		for lane, c := range children {
			b.try(lane, c, c.candidate(rank))
		}
		bounds := b.bounder.Try(&b.change)
		for p := range ranks {
			// One pass underrates the lower child, whose multiplier has had no steps yet.
			if off, on := bounds[2*p], bounds[2*p+1]; 0.3*min(off, on)+0.7*max(off, on) > best[p] {
				ranks[p], best[p] = rank, 0.3*min(off, on)+0.7*max(off, on)
			}
		}
	}
	b.begin()
	for lane, c := range children {
		pick := c.candidate(ranks[lane/2])
		if c.pieces = b.try(lane, c, pick); pick.piece == nil {
			c.phases = &split{c.phases, pick.Slot, lane%2 == 1}
		}
	}
	b.bounder.Apply(&b.change)
}

// candidate returns the one of a rank, or the last.
func (c *cell) candidate(rank int) *candidate { return &c.candidates[min(rank, len(c.candidates)-1)] }

// begin empties the change.
func (b *Dual) begin() {
	c := &b.change
	c.Splits, c.Pieces, c.Settings = c.Splits[:0], c.Pieces[:0], c.Settings[:0]
}

// try adds a lane's split to the change, and returns the pieces that its cell would have. A ReLU is off
// in an even lane and on in an odd one. Its cut starts from nothing, and its multiplier from where the
// neuron's coefficient changes least.
func (b *Dual) try(lane int, c *cell, pick *candidate) []piece {
	change, pieces, on := &b.change, c.pieces, lane%2 == 1
	set := func(slot int32, value float32) {
		change.Settings = append(change.Settings, crown.Setting{Lane: int32(lane), Slot: slot, Value: value})
	}
	if pick.piece != nil {
		set(pick.Slot, 0)
		pieces = halve(pieces, pick.piece, on)
	} else {
		change.Splits = append(change.Splits, crown.Split{Lane: int32(lane), Slot: pick.Slot, On: on})
		set(pick.Slot, b.multiplier(c, pick, on))
		if cut := b.cutOn(pick.Slot); cut > 0 {
			set(cut, 0)
		}
	}
	change.Pieces = appendPieces(change.Pieces, lane, pieces)
	return pieces
}

func (b *Dual) multiplier(c *cell, pick *candidate, on bool) float32 {
	if pick.Coefficient <= 0 {
		return 0
	}
	share, scale := pick.Slope, c.scales[b.goal.Region.LayerOfSlot(int(pick.Slot))]
	if on {
		share = 1 - share
	}
	if scale > 0 {
		return pick.Coefficient * share / scale
	}
	return 0
}

// cutOn returns the slot of the cut on a slot, or 0 for none.
func (b *Dual) cutOn(slot int32) int32 {
	n := b.goal.Region.Net
	if n.Cuts == nil {
		return 0
	}
	if b.cutNet != n {
		b.cutNet, b.cuts = n, crown.CutSlots(n)
	}
	return int32(b.cuts[slot])
}
