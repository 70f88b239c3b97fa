package inputset

// addLeastInBall is [Lanes.AddLeast] for a ball, once the bounds over the box are known.
func (l *Lanes[T]) addLeastInBall(bounds, a []T, width int) {
	l.kernels.Collect(a, bounds, l.round.centre, l.round.radius, width)
	l.round.solve(a, width)
	for lane, box := range l.overBox[:width] {
		bounds[lane] = raised(box, float64(bounds[lane]), l.round.gain(lane))
	}
}

func (l *Lanes[T]) projectIntoBall(x []T, width int) {
	for lane := 0; lane < width && len(x) > 0; lane++ {
		l.round.project(x[lane:], width)
	}
}

// IsRound reports whether the set is a ball that does not hold its whole box.
func (l *Lanes[T]) IsRound() bool { return l.set.IsRound() }
