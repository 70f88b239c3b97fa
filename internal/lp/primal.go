package lp

// primal runs the primal simplex method from a feasible point, with Devex pricing.
func (s *Solver) primal(target float64) Status {
	for q := range s.weights {
		s.weights[q] = 1
	}
	level, stalls := s.scaled(target), 0
	for {
		q := s.entering(stalls > stallLimit)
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
		if stalls++; step > primalTolerance {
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

// entering picks a nonbasic variable whose move lowers the objective, or returns -1.
// Picking at random leaves any cycle.
func (s *Solver) entering(random bool) int {
	way := s.way
	reduced, weights := s.reduced[:len(way)], s.weights[:len(way)]
	column, best := -1, 0.0
	for q, d := range reduced {
		if d*way[q] < -dualTolerance {
			score := d * d / weights[q]
			if random {
				score = s.noise()
			}
			if score >= best {
				column, best = q, score
			}
		}
	}
	return column
}

// blocking is Harris's ratio test for the gathered column q. It returns the basic variable that stops
// the move, or -1 if q reaches its other bound first, and the length of the move.
func (s *Solver) blocking(q int) (row int, step float64) {
	column, way := s.column, s.way[q]
	x, lo, hi := s.basic.x[:len(column)], s.basic.lo[:len(column)], s.basic.hi[:len(column)]
	step = s.free.hi[q] - s.free.lo[q]
	limit := step
	const slack = primalTolerance / 2
	for r, a := range column {
		a *= way
		if to := x[r] + a*limit; to > hi[r]+slack && a > pivotTolerance {
			limit = max(0, (hi[r]+slack-x[r])/a)
		} else if to < lo[r]-slack && a < -pivotTolerance {
			limit = max(0, (lo[r]-slack-x[r])/a)
		}
	}
	if limit == step {
		return -1, step
	}
	row, largest := -1, pivotTolerance
	for r, a := range column {
		a *= way
		if to := x[r] + a*limit; to >= hi[r] && a > largest {
			row, largest, step = r, a, (hi[r]-x[r])/a
		} else if to <= lo[r] && -a > largest {
			row, largest, step = r, -a, (lo[r]-x[r])/a
		}
	}
	return row, step
}

// reweigh updates the Devex weights after the pivot at (r, q).
func (s *Solver) reweigh(r, q int) {
	row := s.at(r)[:len(s.way)]
	weights, w := s.weights[:len(row)], s.weights[q]
	for j, a := range row {
		if a *= a * w; a > weights[j] {
			weights[j] = a
		}
	}
	weights[q] = max(w*row[q]*row[q], 1)
}
