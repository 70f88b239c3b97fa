package dual

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// This file splits the neurons that the kernels of ReLU do not serve (Shi et al., "Neural Network Verification
// with Branch-and-Bound for General Nonlinearities", TACAS 2025). The squares that make up a product are such
// neurons, so their splits cut across both factors.

const (
	shortlistSize = 512  // the most such neurons that are scored at each node
	noiseGap      = 1e-9 // the share of a value below which a gap is rounding
	fewSteps      = 1    // of stairs, up to which splits can win their whole gap
	// New lines can lower a trial's bound at first, and a split that changes nothing would then win. So a
	// candidate is tried only if it has this share of the best score.
	trialShare = 0.25
)

// A piece is a neuron's range in a cell, where to split it, and what that could gain.
type piece struct {
	*crown.Piece
	f    relax.Func
	next relax.Break
	gaps [2]float32 // between the function and its lower and upper lines; zero if it cannot be split
}

func newPiece(f relax.Func, part *crown.Piece) piece {
	next, _ := relax.Divide(f, part.Interval)
	return piece{Piece: part, f: f, next: next, gaps: gaps(f, part.Interval)}
}

// gaps returns about how far the best lines on an interval are from f, a quarter of the way from each end and at
// its split. A side that follows the curve by its tangents loses nothing that a split could win back.
func gaps(f relax.Func, in relax.Interval) (gaps [2]float32) {
	split, ok := relax.Divide(f, in)
	if !ok {
		return gaps
	}
	stairs, isStairs := f.(relax.Stairs)
	f = relax.Within(f, in)
	least, greatest := f.Range(in.Lo, in.Hi)
	lines := f.Relax(in.Lo, in.Hi)
	points := append(make([]float64, 0, 5), 0.75*in.Lo+0.25*in.Hi, split.At, 0.25*in.Lo+0.75*in.Hi)
	if split.Strict != relax.Closed { // either side of a jump may be too short to hold one of those
		points = append(points, in.Lo, in.Hi)
	}
	for _, z := range points {
		value, _ := f.Eval(z)
		for side, p := range [...]relax.Pencil{lines.Lower, lines.Upper} {
			alpha := p.Start
			if p.Bend != 0 {
				alpha = max(0, min(-(p.DSlope*z+p.DIntercept)/(2*p.Bend), 1))
			}
			line := p.At(alpha)
			gap := math.Abs(value - line.Slope*z - line.Intercept)
			if steps := greatest - least; isStairs && steps > fewSteps {
				gap = max(cornerGap(stairs, line, z, side == 1), gap/steps)
			}
			if gap > noiseGap*(1+math.Abs(value)) {
				gaps[side] = max(gaps[side], float32(gap))
			}
		}
	}
	return gaps
}

// cornerGap returns how far a line is from the nearest corner of the stair at z. That much comes from a bend in the
// stairs, and one split can win it. The rest is the rounding, which stays until a piece is a single stair.
func cornerGap(f relax.Stairs, line relax.Line, z float64, upper bool) float64 {
	plateau, value := f.Plateau(z)
	if upper {
		return line.Slope*max(plateau.Lo, z-1) + line.Intercept - value
	}
	return value - line.Slope*min(plateau.Hi, z+1) - line.Intercept
}

func gapCost(gaps [2]float32, coefficient float32) float32 {
	return max(coefficient*gaps[0], -coefficient*gaps[1])
}

// shortlist returns the neurons other than ReLUs that cost the loaded cells the most.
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
			e, gaps := entry{layer: l, index: i}, gaps(l.Func, branch.Interval(r, l.Start+i))
			for _, coefficient := range b.host.Ascent.Rows(b.host.Coefficients, l.Slot+i, 1)[:cells] {
				e.cost = max(e.cost, gapCost(gaps, coefficient))
			}
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(b.cost, a.cost) })
	list := []piece{}
	for _, e := range entries[:min(len(entries), shortlistSize)] {
		l := e.layer
		whole := crown.NewPiece(l.Func, l.Slot+e.index, branch.Interval(r, l.Start+e.index))
		list = append(list, newPiece(l.Func, whole))
	}
	return list
}

// scorePieces adds neurons other than ReLUs to the candidates of the cells in some lanes.
func (b *Brancher) scorePieces(cells []*cell, lanes []int) {
	if b.leaves == nil || b.goal.Region.PiecewiseLinear() {
		return // nothing will be split, or the kernels have scored every neuron
	}
	if b.shortlisted == nil {
		b.shortlisted = b.shortlist(len(b.loaded.Mixes))
	}
	for at, c := range cells {
		floor := float32(0)
		for k, list := range [...][]piece{c.pieces, b.shortlisted} {
			for i := range list {
				p := &list[i]
				score := gapCost(p.gaps, b.host.Coefficients[p.Slot*b.host.Ascent.Width+lanes[at]])
				if score > floor && (k == 0 || !c.confines(p.Slot)) {
					floor = c.consider(candidate{crown.Pick{Slot: int32(p.Slot), Score: score}, p}, b.rule.trials())
				}
			}
		}
		for len(c.candidates) > 1 && c.candidates[len(c.candidates)-1].Score < trialShare*c.candidates[0].Score {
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

// withSide returns pieces with one side of p's split for its neuron.
func withSide(pieces []piece, p *piece, above bool) []piece {
	others := slices.DeleteFunc(slices.Clone(pieces), func(q piece) bool { return q.Slot == p.Slot })
	return append(others, newPiece(p.f, p.Part(p.f, p.Side(p.next, above))))
}

// scheduleFor returns how to optimise some children, by whether most of them have pieces.
func (b *Brancher) scheduleFor(cells []*cell) crown.Schedule {
	confined := 0
	for _, c := range cells {
		confined += min(len(c.pieces), 1)
	}
	if 2*confined > len(cells) {
		return b.goal.Tuned().Piece
	}
	if b.mirrored {
		return b.goal.Tuned().Side
	}
	return b.goal.Tuned().Child
}

func appendPieces(list []crown.LanePiece, lane int, pieces []piece) []crown.LanePiece {
	for _, p := range pieces {
		list = append(list, crown.LanePiece{Lane: lane, Piece: p.Piece})
	}
	return list
}
