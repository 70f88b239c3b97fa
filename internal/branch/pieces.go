package branch

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound"
	"github.com/lodestar-verifier/lodestar/internal/kernel"
	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/relax"
)

// This file lets [Dual] halve the range of a smooth neuron as it fixes the phase of a ReLU (Shi et al.,
// "Neural Network Verification with Branch-and-Bound for General Nonlinearities", TACAS 2025). The
// squares that make up a product are such neurons, so their splits cut across both factors.

// A piece is a smooth neuron's range in a cell, and what splitting it could gain.
type piece struct {
	*bound.Piece
	f    relax.Func
	gaps [2]float32 // between the function and its lower and upper lines
}

func newPiece(f relax.Func, part *bound.Piece) piece {
	p := piece{Piece: part, f: f}
	if middle := p.Lo/2 + p.Hi/2; p.Lo < middle && middle < p.Hi {
		p.gaps = gaps(f, p.Lo, p.Hi)
	}
	return p
}

// gaps returns about how far the best lines on [lo, hi] are from f. A side that follows the curve by
// its tangents loses nothing that a split could win back.
func gaps(f relax.Func, lo, hi float64) (gaps [2]float32) {
	lines := f.Relax(lo, hi)
	for _, share := range [...]float64{0.25, 0.5, 0.75} {
		z := lo*(1-share) + hi*share
		value, _ := f.Eval(z)
		for side, p := range [...]relax.Pencil{lines.Lower, lines.Upper} {
			alpha := p.Start
			if p.Bend != 0 {
				alpha = max(0, min(-(p.DSlope*z+p.DIntercept)/(2*p.Bend), 1))
			}
			line := p.At(alpha)
			if gap := math.Abs(value - line.Slope*z - line.Intercept); gap > 1e-9*(1+math.Abs(value)) {
				gaps[side] = max(gaps[side], float32(gap))
			}
		}
	}
	return gaps
}

func gapCost(gaps [2]float32, coefficient float32) float32 {
	return max(coefficient*gaps[0], -coefficient*gaps[1])
}

// shortlistSize limits the smooth neurons that are scored at each node.
const shortlistSize = 512

// shortlist returns the smooth neurons that cost the loaded cells the most.
func (b *Dual) shortlist(cells int) []piece {
	type entry struct {
		layer *layered.Layer
		index int
		cost  float32
	}
	r, entries := b.goal.Region, []entry{}
	for k := range r.Layers {
		l := &r.Layers[k]
		for i := 0; i < l.Free && !l.IsReLU(); i++ {
			e, gaps := entry{layer: l, index: i}, gaps(l.Func, r.Lo[l.Start+i], r.Hi[l.Start+i])
			for _, coefficient := range b.ascent.Rows(b.coefficients, l.Slot+i, 1)[:cells] {
				e.cost = max(e.cost, gapCost(gaps, coefficient))
			}
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(b.cost, a.cost) })
	list := []piece{}
	for _, e := range entries[:min(len(entries), shortlistSize)] {
		j := e.layer.Start + e.index
		list = append(list, newPiece(e.layer.Func, bound.NewPiece(e.layer.Func, e.layer.Slot+e.index, r.Lo[j], r.Hi[j])))
	}
	return list
}

// scorePieces adds smooth neurons to the candidates of each open cell.
func (b *Dual) scorePieces(cells []*cell) {
	if b.leaves == nil || b.goal.Region.PiecewiseLinear() {
		return // nothing will be split, or nothing is smooth
	}
	if b.smooth == nil {
		b.smooth = b.shortlist(len(cells))
	}
	for lane, c := range cells {
		floor := float32(0)
		for k, list := range [...][]piece{c.pieces, b.smooth} {
			for i := range list {
				p := &list[i]
				score := gapCost(p.gaps, b.coefficients[p.Slot*b.ascent.Width+lane])
				if score > floor && (k == 0 || !c.confines(p.Slot)) {
					floor = max(c.consider(candidate{slot: int32(p.Slot), score: score, piece: p}, b.rule.Trials), 0)
				}
			}
		}
		// New lines can lower a trial's bound at first, and a split that changes nothing would then win.
		for len(c.candidates) > 1 && 4*c.candidates[len(c.candidates)-1].score < c.candidates[0].score {
			c.candidates = c.candidates[:len(c.candidates)-1]
		}
	}
}

// confines reports whether the cell has split the neuron in a slot.
func (c *cell) confines(slot int) bool {
	return slices.ContainsFunc(c.pieces, func(p piece) bool { return p.Slot == slot })
}

// halve gives a cell the lower half of p in an even lane, and the upper half in an odd one.
func (c *cell) halve(p *piece, lane int) {
	lo, hi := p.Lo, p.Lo/2+p.Hi/2
	if lane%2 == 1 {
		lo, hi = hi, p.Hi
	}
	others := slices.DeleteFunc(slices.Clone(c.pieces), func(q piece) bool { return q.Slot == p.Slot })
	c.pieces = append(others, newPiece(p.f, p.Part(p.f, lo, hi)))
}

// scheduleFor returns how to optimise some children. A new piece has new lines, so its cell starts
// further from its optimum than after the split of a ReLU, and long steps overshoot that.
func scheduleFor(cells []*cell) bound.Schedule {
	confined := 0
	for _, c := range cells {
		confined += min(len(c.pieces), 1)
	}
	if 2*confined > len(cells) {
		return bound.Schedule{Steps: 20, Rate: 0.1, Decay: 0.85}
	}
	return childSchedule
}

// confine gives each lane of a pass the pieces of its cell.
func confine[T kernel.Float](p *bound.Pass[T], cells []*cell) {
	p.Release()
	for lane, c := range cells {
		for _, piece := range c.pieces {
			p.Confine(lane, piece.Piece)
		}
	}
}
