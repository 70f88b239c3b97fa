package roundoff

// Ball returns a centre and a radius that cover [lo, hi].
func Ball(lo, hi float64) (centre, radius float64) {
	if lo == hi {
		return lo, 0
	}
	centre = lo/2 + hi/2
	return centre, max(hi-centre, centre-lo) * (1 + Ops2)
}
