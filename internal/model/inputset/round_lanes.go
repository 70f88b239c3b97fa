package inputset

// addLeastInBall is [Lanes.AddLeast] for a ball, once the bounds over the box are known.
func (l *Lanes[T]) addLeastInBall(bounds, a []T, width int) {
	l.kernels.Collect(a, bounds, l.round.centre, l.round.radius, width)
	for lane, box := range l.overBox[:width] {
		bounds[lane] = raised(box, float64(bounds[lane]), l.round.gain(a[lane:], width))
	}
}

func (l *Lanes[T]) minimiseInBall(a []T, width int) {
	for lane := range width {
		l.round.minimise(a[lane:], width)
	}
}

func (l *Lanes[T]) projectIntoBall(x []T, width int) {
	for lane := range width {
		l.round.project(x[lane:], width)
	}
}

// Approach moves each lane's point of a convex set by a share of the way to where a·x is least, as in the method of
// Frank and Wolfe. It overwrites a.
func (l *Lanes[T]) Approach(x, a, shares []T, width int) {
	l.Minimise(a, width)
	for i := range l.set.Lo {
		from, to := x[i*width:][:width], a[i*width:][:width]
		for lane, share := range shares[:width] {
			from[lane] += share * (to[lane] - from[lane])
		}
	}
}

// IsRound reports whether the set is a ball that does not hold its whole box.
func (l *Lanes[T]) IsRound() bool { return l.set.IsRound() }
