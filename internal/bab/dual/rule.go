package dual

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Rule chooses the neuron to split: [Scored] or [Fixed].
type Rule interface {
	// nominate gives the optimised cells in some lanes their candidates: none if nothing is left to split.
	nominate(b *Brancher, cells []*cell, lanes []int)
	// trials returns the most candidates that a cell may have.
	trials() int
	suitsDevice() bool
}

// Scored is the rule that shortlists neurons by what their relaxations cost the bound, as BaBSR does, and tries
// each with one backward pass for each child, as FSB does.
type Scored struct {
	Trials int // the length of the shortlist; with 1 the score alone decides
}

func (s Scored) trials() int     { return s.Trials }
func (Scored) suitsDevice() bool { return true }

// Fixed is the rule that splits the first ReLU of a ranking that is still free.
type Fixed struct{ Ranking branch.Ranking }

func (Fixed) trials() int       { return 1 }
func (Fixed) suitsDevice() bool { return false }

// A candidate is a neuron that a node might split.
type candidate struct {
	crown.Pick
	piece *piece // its range, unless it is a ReLU
}

func (c *candidate) split() branch.Split {
	if c.piece == nil {
		return branch.Phase(c.Slot)
	}
	return branch.Split{Slot: c.Slot, Break: c.piece.next}
}

func (s Scored) nominate(b *Brancher, cells []*cell, lanes []int) {
	picks := b.bounder.Shortlist(s.Trials)
	for i, c := range cells {
		c.candidates = make([]candidate, len(picks[lanes[i]]))
		for rank, pick := range picks[lanes[i]] {
			c.candidates[rank].Pick = pick
		}
	}
	b.scorePieces(cells, lanes)
}

func (f Fixed) nominate(b *Brancher, cells []*cell, lanes []int) {
	a := &b.host.Ascent
	for i, c := range cells {
		at := func(slot int32) int { return int(slot)*a.Width + lanes[i] }
		slot := f.Ranking.First(func(s int32) bool { return a.Lo[at(s)] < 0 && a.Hi[at(s)] > 0 })
		c.candidates = nil
		if slot >= 0 {
			pick := crown.Pick{Slot: slot, Coefficient: b.host.Coefficients[at(slot)], Slope: a.Best[at(slot)]}
			c.candidates = []candidate{{Pick: pick}}
		}
	}
}

// split turns loaded pairs of copies of a parent into its children, below the split and above it. It
// leaves what the bounder has yet to apply in the change, and in each child the bound of its trial, if it had one.
func (b *Brancher) split(children []*cell) {
	ranks := b.bestRanks(children)
	b.begin()
	for lane, c := range children {
		pick := c.candidate(ranks[lane/2])
		c.pieces = b.try(lane, c, pick)
		c.path = c.path.Then(pick.split(), lane%2 == 1)
	}
}

// A trial's score weighs the bounds of its children. One pass underrates the lower, whose multiplier has had no
// steps yet.
const lowerWeight, higherWeight = 0.3, 0.7

// bestRanks returns, for each pair of children, which of their candidates does best in a trial.
func (b *Brancher) bestRanks(children []*cell) []int {
	ranks := make([]int, len(children)/2)
	if b.rule.trials() == 1 {
		return ranks
	}
	best := slices.Repeat([]float32{-math.MaxFloat32}, len(ranks))
	for rank := range b.rule.trials() {
		b.begin()
		for lane, c := range children {
			b.try(lane, c, c.candidate(rank))
		}
		bounds := b.bounder.Try(&b.change)
		for p := range ranks {
			below, above := bounds[2*p], bounds[2*p+1]
			score := lowerWeight*min(below, above) + higherWeight*max(below, above)
			if score > best[p] {
				ranks[p], best[p] = rank, score
				children[2*p].bound, children[2*p+1].bound = float64(below), float64(above)
			}
		}
	}
	return ranks
}

// candidate returns the one of a rank, or the last.
func (c *cell) candidate(rank int) *candidate { return &c.candidates[min(rank, len(c.candidates)-1)] }

// begin empties the change.
func (b *Brancher) begin() {
	c := &b.change
	c.Splits = c.Splits[:0]
	c.Pieces = c.Pieces[:0]
	c.Settings = c.Settings[:0]
}

// try adds a lane's split to the change, and returns the pieces that its cell would have. An even lane is below
// the split and an odd one above. A ReLU's cut starts from nothing, and its multiplier from where the neuron's
// coefficient changes least.
func (b *Brancher) try(lane int, c *cell, pick *candidate) []piece {
	change := &b.change
	set := func(slot int32, value float32) {
		change.Settings = append(change.Settings, crown.Setting{Lane: int32(lane), Slot: slot, Value: value})
	}
	pieces, above := c.pieces, lane%2 == 1
	change.Splits = append(change.Splits, crown.Split{Lane: int32(lane), Slot: pick.Slot, On: above})
	set(pick.Slot, b.multiplier(c, pick, above))
	if cut := b.cutOn(c.region.Net, pick.Slot); cut > 0 {
		set(cut, 0)
	}
	if pick.piece != nil {
		pieces = withSide(pieces, pick.piece, above)
	}
	change.Pieces = appendPieces(change.Pieces, lane, pieces)
	return pieces
}

func (b *Brancher) multiplier(c *cell, pick *candidate, on bool) float32 {
	if pick.Coefficient <= 0 {
		return 0
	}
	share, scale := pick.Slope, c.scaleOf(pick.Slot)
	if on {
		share = 1 - share
	}
	if scale > 0 {
		return pick.Coefficient * share / scale
	}
	return 0
}

// cutOn returns the slot of the cut on a slot, or 0 for none.
func (b *Brancher) cutOn(n *layered.Net, slot int32) int32 {
	if n.Cuts == nil {
		return 0
	}
	if b.cutNet != n {
		b.cutNet, b.cuts = n, crown.CutSlots(n)
	}
	return int32(b.cuts[slot])
}
