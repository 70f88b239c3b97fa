package dual

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// This file lets [Brancher] halve the range of a smooth neuron as it fixes the phase of a ReLU (Shi et al.,
// "Neural Network Verification with Branch-and-Bound for General Nonlinearities", TACAS 2025). The
// squares that make up a product are such neurons, so their splits cut across both factors.

// A piece is a smooth neuron's range in a cell, and what splitting it could gain.
type piece struct {
	*crown.Piece
	f    relax.Func
	gaps [2]float32 // between the function and its lower and upper lines
}

func newPiece(f relax.Func, part *crown.Piece) piece {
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
func (b *Brancher) shortlist(cells int) []piece {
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
			for _, coefficient := range b.host.Ascent.Rows(b.host.Coefficients, l.Slot+i, 1)[:cells] {
				e.cost = max(e.cost, gapCost(gaps, coefficient))
			}
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(b.cost, a.cost) })
	list := []piece{}
	for _, e := range entries[:min(len(entries), shortlistSize)] {
		j := e.layer.Start + e.index
		list = append(list, newPiece(e.layer.Func, crown.NewPiece(e.layer.Func, e.layer.Slot+e.index, r.Lo[j], r.Hi[j])))
	}
	return list
}

// scorePieces adds smooth neurons to the candidates of the cells in some lanes.
func (b *Brancher) scorePieces(cells []*cell, lanes []int) {
	if b.leaves == nil || b.goal.Region.PiecewiseLinear() {
		return // nothing will be split, or nothing is smooth
	}
	if b.smooth == nil {
		b.smooth = b.shortlist(len(b.loaded.Mixes))
	}
	for at, c := range cells {
		floor := float32(0)
		for k, list := range [...][]piece{c.pieces, b.smooth} {
			for i := range list {
				p := &list[i]
				score := gapCost(p.gaps, b.host.Coefficients[p.Slot*b.host.Ascent.Width+lanes[at]])
				if score > floor && (k == 0 || !c.confines(p.Slot)) {
					floor = c.consider(candidate{crown.Pick{Slot: int32(p.Slot), Score: score}, p}, b.rule.trials())
				}
			}
		}
		// New lines can lower a trial's bound at first, and a split that changes nothing would then win.
		for len(c.candidates) > 1 && 4*c.candidates[len(c.candidates)-1].Score < c.candidates[0].Score {
			c.candidates = c.candidates[:len(c.candidates)-1]
		}
	}
}

// consider keeps the best limit candidates, and returns the score that the next must beat.
func (c *cell) consider(next candidate, limit int) float32 {
	c.candidates = append(c.candidates, next)
	slices.SortStableFunc(c.candidates, func(a, b candidate) int { return cmp.Compare(b.Score, a.Score) })
	if len(c.candidates) < limit {
		return 0
	}
	c.candidates = c.candidates[:limit]
	return c.candidates[limit-1].Score
}

// confines reports whether the cell has split the neuron in a slot.
func (c *cell) confines(slot int) bool {
	return slices.ContainsFunc(c.pieces, func(p piece) bool { return p.Slot == slot })
}

// halve returns pieces with one half of p for its neuron.
func halve(pieces []piece, p *piece, upper bool) []piece {
	lo, hi := p.Lo, p.Lo/2+p.Hi/2
	if upper {
		lo, hi = hi, p.Hi
	}
	others := slices.DeleteFunc(slices.Clone(pieces), func(q piece) bool { return q.Slot == p.Slot })
	return append(others, newPiece(p.f, p.Part(p.f, lo, hi)))
}

// scheduleFor returns how to optimise some children. A new piece has new lines, so its cell starts
// further from its optimum than after the split of a ReLU, and long steps overshoot that.
func scheduleFor(cells []*cell) crown.Schedule {
	confined := 0
	for _, c := range cells {
		confined += min(len(c.pieces), 1)
	}
	if 2*confined > len(cells) {
		return crown.Schedule{Steps: 20, Rate: 0.1, Decay: 0.85}
	}
	return childSchedule
}

func appendPieces(list []crown.LanePiece, lane int, pieces []piece) []crown.LanePiece {
	for _, p := range pieces {
		list = append(list, crown.LanePiece{Lane: lane, Piece: p.Piece})
	}
	return list
}
