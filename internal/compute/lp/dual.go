package lp

import "math"

// dual runs the dual simplex method. Optimal means that the point is feasible.
func (s *Solver) dual(cutoff float64) Status {
	s.flipAll(s.misplaced()) // which makes the basis dual feasible
	level, stalls := s.scaled(cutoff), 0
	for {
		if value := dot(s.reduced, s.free.x); value > level {
			if s.cutsOff(cutoff) {
				return CutOff
			}
			level = value + 2*(value-level) + gapTolerance
		}
		r, gap := s.leaving()
		if r < 0 {
			return Optimal
		}
		if !s.spend() {
			return Stopped
		}
		q, passed := s.longStep(r, gap)
		if q < 0 {
			if s.proveEmpty(r, math.Copysign(1, gap)) {
				return Infeasible
			}
			return Failed
		}
		stalls++
		if s.reduced[q]*s.way[q] > dualTolerance {
			stalls = 0
		} else if s.reduced[q]*s.way[q] < 0 { // never step backwards
			s.reduced[q], s.repriced = 0, true
		}
		s.flipAll(passed)
		s.gather(q)
		s.pivot(r, q, gap < 0)
		if stalls > stallLimit {
			s.perturb()
			stalls = 0
		}
	}
}

// cutsOff reports whether the basis proves a bound above cutoff.
func (s *Solver) cutsOff(cutoff float64) bool {
	if s.repriced { // the proof must come from the true costs
		copy(s.weights, s.reduced)
		s.price()
		if s.proveBound() > cutoff {
			return true
		}
		copy(s.reduced, s.weights)
		s.repriced = true
		return false
	}
	return s.proveBound() > cutoff
}

// misplaced lists the nonbasic variables that are not at the bound that their reduced costs prefer.
func (s *Solver) misplaced() []breakpoint {
	wrong := s.breaks[:0]
	for q, way := range s.way {
		if s.reduced[q]*way < -dualTolerance {
			wrong = append(wrong, breakpoint{column: q})
		}
	}
	return wrong
}

const (
	flipCost        = 32   // of flipping one column alone, in columns of a whole evaluation
	perturbation    = 1e-7 // of the reduced costs, where they tie
	leastPivotShare = 1e-3 // of the largest pivot passed, that the chosen one must have
)

func (s *Solver) flipAll(list []breakpoint) {
	if len(list) <= 1+len(s.way)/flipCost {
		for _, b := range list {
			s.gather(b.column)
			s.flip(b.column)
		}
		return
	}
	for _, b := range list {
		s.rest(b.column, s.way[b.column] > 0)
	}
	s.evaluate()
}

// perturb breaks the ties among reduced costs, on which the method could cycle.
func (s *Solver) perturb() {
	for q, way := range s.way {
		s.reduced[q] += way * perturbation * s.noise()
	}
	s.repriced = true
}

// leaving picks the basic variable that is farthest from its bounds by the steepest-edge measure, and
// returns how much it must rise. It returns -1 if all are within their bounds.
func (s *Solver) leaving() (row int, gap float64) {
	x := s.basic.x
	lo, hi := s.basic.lo[:len(x)], s.basic.hi[:len(x)]
	row, best := -1, 0.0
	for r, v := range x {
		g := lo[r] - v
		if g <= primalTolerance {
			g = hi[r] - v
			if g >= -primalTolerance {
				continue
			}
		}
		if g*g > best { // else no norm can help
			if score := g * g / (1 + dot(s.at(r), s.at(r))); score > best {
				row = r
				gap = g
				best = score
			}
		}
	}
	return row, gap
}

// A breakpoint is where a nonbasic variable's reduced cost changes sign as the dual step grows.
type breakpoint struct {
	step   float64
	pivot  float64 // in magnitude
	drop   float64 // how much of the gap flipping the variable closes
	column int
}

// longStep is the bound-flipping ratio test for row r. It returns the entering column and the variables
// to flip first, or -1 if even flipping all of them leaves a gap.
func (s *Solver) longStep(r int, gap float64) (column int, passed []breakpoint) {
	list := s.breakpoints(r, gap)
	k := firstToClose(list, math.Abs(gap)-primalTolerance/2)
	if k == len(list) {
		return -1, nil
	}
	// Of the breakpoints that tie within the tolerance, take the largest pivot (Harris).
	limit, best := list[k].step+dualTolerance/list[k].pivot, list[k]
	for _, b := range list[k+1:] {
		if b.step < limit {
			limit = min(limit, b.step+dualTolerance/b.pivot)
		}
	}
	for _, b := range list[k+1:] {
		if b.step <= limit && b.pivot > best.pivot {
			best = b
		}
	}
	return backOff(list[:k], best)
}

// breakpoints lists the nonbasic variables that can move row r the way of gap.
func (s *Solver) breakpoints(r int, gap float64) []breakpoint {
	row := s.at(r)[:len(s.way)]
	sign := math.Copysign(1, gap)
	n := 0
	list := s.breaks[:len(row)]
	way := s.way[:len(row)]
	reduced := s.reduced[:len(row)]
	for q, a := range row {
		a *= sign * way[q]
		list[n].pivot, list[n].column = a, q
		if a > pivotTolerance {
			n++
		}
	}
	for i := range list[:n] {
		b := &list[i]
		b.step = reduced[b.column] * way[b.column] / b.pivot
		b.drop = b.pivot * (s.free.hi[b.column] - s.free.lo[b.column])
	}
	return list[:n]
}

// firstToClose partitions list by step around the breakpoint at which the drops first add up to gap,
// and returns its index, or len(list) if they never do. It takes linear time on average.
func firstToClose(list []breakpoint, gap float64) int {
	lo, hi := 0, len(list)
	for first := true; lo < hi; first = false {
		p := (lo + hi) / 2
		if first { // most often the nearest is the one
			for i := range list {
				if list[i].step < list[p].step {
					p = i
				}
			}
		}
		list[p], list[hi-1] = list[hi-1], list[p]
		at := list[hi-1].step
		k := lo
		sum := 0.0
		for i := lo; i < hi-1; i++ {
			if step := list[i].step; step < at || step == at && i%2 == 1 && !first {
				sum += list[i].drop
				list[i], list[k] = list[k], list[i]
				k++
			}
		}
		list[k], list[hi-1] = list[hi-1], list[k]
		switch {
		case sum >= gap && k > lo:
			hi = k
		case sum+list[k].drop >= gap:
			return k
		default:
			gap -= sum + list[k].drop
			lo = k + 1
		}
	}
	return lo
}

// backOff gives up part of the step if that avoids a pivot much smaller than one that was passed.
func backOff(passed []breakpoint, best breakpoint) (int, []breakpoint) {
	enough := 0.0
	for _, b := range passed {
		enough = max(enough, b.pivot*leastPivotShare)
	}
	if best.pivot >= enough {
		return best.column, passed
	}
	best.step = math.Inf(-1)
	for _, b := range passed {
		if b.pivot >= enough && b.step > best.step {
			best = b
		}
	}
	before := passed[:0]
	for _, b := range passed {
		if b.step < best.step {
			before = append(before, b)
		}
	}
	return best.column, before
}
