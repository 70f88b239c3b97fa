package lp

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// primal runs the primal simplex method from a feasible point, with Devex pricing.
func (s *Solver) primal(target float64) Status {
	s.resetWeights()
	level, stalls := s.scaled(target), 0
	for {
		for q := 0; stalls > stallLimit && q < len(s.weights); q++ { // picking at random leaves any cycle
			s.weights[q] = (s.reduced[q]*s.reduced[q] + roundoff.Underflow) * s.noise()
		}
		q := s.entering()
		if q < 0 {
			return Optimal
		}
		if dot(s.reduced, s.free.x) < level && s.objective() < target {
			return Reached
		}
		if !s.spend() {
			return Stopped
		}
		s.gather(q)
		r, step := s.blocking(q)
		stalls++
		if step > primalTolerance {
			if stalls > stallLimit {
				s.resetWeights()
			}
			stalls = 0
		}
		if r < 0 {
			s.flip(q)
			continue
		}
		s.pivot(r, q, s.column[r]*s.way[q] > 0)
		s.reweigh(r, q)
	}
}

// entering picks the nonbasic variable whose move lowers the objective most steeply, or returns -1.
func (s *Solver) entering() int {
	way := s.way
	reduced, weights := s.reduced[:len(way)], s.weights[:len(way)]
	column, best := -1, 0.0
	for q, d := range reduced {
		// The first test fails for nearly all, so the processor predicts it.
		if gain := -d * way[q]; gain*math.Abs(d) > best*weights[q] && gain > dualTolerance {
			column, best = q, d*d/weights[q]
		}
	}
	return column
}

// blocking is Harris's ratio test for the gathered column q. It returns the basic variable that stops
// the move, or -1 if q reaches its other bound first, and the length of the move.
func (s *Solver) blocking(q int) (row int, step float64) {
	column := s.column
	way := s.way[q]
	near := s.blockers[:0]
	x := s.basic.x[:len(column)]
	lo := s.basic.lo[:len(column)]
	hi := s.basic.hi[:len(column)]
	step = s.free.hi[q] - s.free.lo[q]
	limit := step * way
	for r, a := range column {
		if to := x[r] + a*limit; (to-lo[r])*(hi[r]-to) > 0 || math.Abs(a) <= pivotTolerance {
			continue
		}
		room := hi[r] - x[r]
		if a*way < 0 {
			room = x[r] - lo[r]
		}
		b := blocker{room / math.Abs(a), math.Abs(a), r}
		near = append(near, b)
		if loose := max(0, room+primalTolerance/2) / b.pivot; loose < limit*way {
			limit = loose * way
		}
	}
	s.blockers = near
	row = -1
	limit = limit * way
	if limit == step {
		return -1, step
	}
	largest := 0.0
	for _, b := range near {
		if b.step <= limit && b.pivot > largest {
			row = b.row
			largest = b.pivot
			step = b.step
		}
	}
	return row, step
}

// A blocker is a basic variable that reaches a bound after a step.
type blocker struct {
	step, pivot float64
	row         int
}

func (s *Solver) resetWeights() {
	for q := range s.weights {
		s.weights[q] = 1
	}
}

// maxWeight keeps the Devex weights finite.
const maxWeight = 1e30

// reweigh updates the Devex weights after the pivot at (r, q).
func (s *Solver) reweigh(r, q int) {
	row := s.at(r)[:len(s.way)]
	weights, w := s.weights[:len(row)], min(s.weights[q], maxWeight)
	for j, a := range row {
		// Positive numbers order as their bits do, and the integer maximum takes no branch.
		weights[j] = math.Float64frombits(max(math.Float64bits(a*a*w), math.Float64bits(weights[j])))
	}
	weights[q] = max(w*row[q]*row[q], 1)
}
