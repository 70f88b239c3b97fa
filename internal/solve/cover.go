package solve

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A piece is a part of a problem's box.
type piece struct {
	lo, hi []float64
	share  float64     // of the box
	log    *record.Log // nil for none
}

// cover decides the problem's box. That is one piece, unless some function may be undefined on it: then it is
// halved, in case that is only the looseness of its bounds. So is a piece that is [search.blurred].
func (s *search) cover(ctx context.Context) Outcome {
	whole := piece{s.problem.Lo, s.problem.Hi, 1, s.log}
	pieces := []piece{whole}
	unrefuted, proved := 1, 0.0
	for i := 0; i < len(pieces) && ctx.Err() == nil; i++ {
		s.lo, s.hi = pieces[i].lo, pieces[i].hi
		s.log = pieces[i].log
		s.undefined, s.round = nil, 0
		s.margin, s.proved = math.Inf(-1), 0
		halves := pieces[i].halve(whole)
		s.mayHalve = halves != nil && len(pieces) < mostPieces
		s.referee.blur = 0
		outcome := s.run(ctx)
		if outcome == Stopped && s.blurred() && s.doubt == nil {
			s.guide = fresh{}
			pieces = append(pieces, s.noteHalves(halves)...)
			unrefuted++
			continue
		}
		if outcome == Refuted {
			unrefuted--
			s.proved = 1
		}
		proved += s.proved * pieces[i].share
		if s.undefined == nil {
			continue
		}
		s.enter(s.initial)
		s.guide = fresh{} // any other is for the box as one piece
		s.attack(ctx, s.Threads, 1, max(longestAttack/(i+1), shortestAttack))
		if !s.mayHalve || s.initial.Moving() > pieceInputs {
			s.doubt = s.undefined
			continue
		}
		pieces = append(pieces, s.noteHalves(halves)...)
		unrefuted++
	}
	s.proved = proved
	if len(pieces) > 1 {
		s.margin = math.Inf(-1) // it is that of one piece
	}
	if unrefuted == 0 {
		return Refuted
	}
	return Stopped
}

// noteHalves gives the halves of the current piece their logs.
func (s *search) noteHalves(halves []piece) []piece {
	halves[0].log, halves[1].log = halveLog(s.log, halves[0].hi, halves[1].lo, s.hi)
	return halves
}

// halveLog returns the logs of two parts of a box, given the upper ends of the lower part, the lower ends of the
// upper part, and the upper ends of the box.
func halveLog(log *record.Log, ends, starts, whole []float64) (lower, upper *record.Log) {
	for i, end := range ends {
		if end < whole[i] {
			return log.Halve(i, record.Between(end, starts[i]))
		}
	}
	return log.Copy(), log
}

// blurred reports whether the slack of the net takes up the margin at some point, and halving the piece may mend that.
// Slack is a share of the largest values in the piece, and no split within a tree lowers it. That matters only
// where values range over many orders of magnitude, as those of exp do.
func (s *search) blurred() bool { return s.referee.blur > leastBlur }

// mayBlur reports whether the attack should look out for that.
func (s *search) mayBlur() bool {
	r := s.goal.Region
	return s.mayHalve && s.problem.Arithmetic == problem.Real && r.Inputs() <= pieceInputs && !r.PiecewiseLinear()
}

// measureBlur notes the slack at a point of r, if that is about as large as its margin.
func (f *referee) measureBlur(r *layered.Region, p attack.Point) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p.X != nil && f.tight(r, p) {
		f.blur = max(f.blur, f.allowance)
	}
}

// halve cuts p across the side that is the largest part of the whole's. It returns nil if none can be cut.
func (p piece) halve(whole piece) []piece {
	middle := centre(p.lo, p.hi)
	widest, top := -1, 0.0
	for i, x := range middle {
		share := (p.hi[i]/2 - p.lo[i]/2) / (whole.hi[i]/2 - whole.lo[i]/2)
		if share > top && p.lo[i] < x && x < p.hi[i] {
			widest, top = i, share
		}
	}
	if widest < 0 {
		return nil
	}
	lower, upper := piece{p.lo, slices.Clone(p.hi), p.share / 2, nil}, piece{slices.Clone(p.lo), p.hi, p.share / 2, nil}
	lower.hi[widest], upper.lo[widest] = middle[widest], middle[widest]
	return []piece{lower, upper}
}
