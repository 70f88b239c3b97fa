package proof

import "math"

// A ball says that the counterexamples of a task have Σ |(x − centre) / axis|ᵖ ≤ 1, over the inputs whose axis is
// not zero. Each term of that sum is the cost of its input.
type ball struct {
	squares      bool // p is 2, and otherwise 1
	centre, axes []float64
}

// costOf returns the cost of an input that is u axes from the centre.
func (b *ball) costOf(u float64) float64 {
	if b.squares {
		return u * u
	}
	return math.Abs(u)
}

// inAxes encloses the range of input i, in axes from the centre.
func (b *ball) inAxes(i int, x interval) interval {
	lo, hi := (x.lo-b.centre[i])/b.axes[i], (x.hi-b.centre[i])/b.axes[i]
	return interval{lo - 2*unit*math.Abs(lo) - tiny, hi + 2*unit*math.Abs(hi) + tiny}
}

func (b interval) nearest(z float64) float64 {
	switch {
	case z < b.lo:
		return b.lo
	case z > b.hi:
		return b.hi
	}
	return z
}

// misses reports whether no point of a box is in the ball, which may be nil.
func (b *ball) misses(box []interval) bool {
	if b == nil {
		return false
	}
	t := tally{terms: 4}
	for i, axis := range b.axes {
		if axis != 0 {
			t.add(b.costOf(b.inAxes(i, box[i]).nearest(0)))
		}
	}
	return t.floor(tiny) > 1
}

// A slope is the coefficient of an input of the ball for each axis of its distance, and its range in axes.
type slope struct {
	perAxis float64
	interval
}

// place returns where in its range slope·u + price·cost(u) is least.
func (b *ball) place(s slope, price float64) float64 {
	switch {
	case b.squares:
		return s.nearest(-s.perAxis / (2 * price))
	case s.perAxis > price:
		return s.lo
	case s.perAxis < -price:
		return s.hi
	}
	return s.nearest(0)
}

// addLeast adds to t a lower bound on a·x for the x of a box that are in the ball. For any price ≥ 0 those have
//
//	a·x ≥ a·x + price·(Σ cost − 1)
//
// and the right side is least where each input is at its own best place. The slopes are scratch space.
func (b *ball) addLeast(t *tally, a []float64, box []interval, slopes []slope) []slope {
	slopes = slopes[:0]
	idle := tally{terms: 4} // the least cost of the inputs that have no coefficient
	for i, axis := range b.axes {
		switch {
		case axis == 0:
			t.add(least(a[i], box[i]))
		case a[i] != 0:
			t.add(a[i] * b.centre[i])
			slopes = append(slopes, slope{a[i] * axis, b.inAxes(i, box[i])})
		case box[i].nearest(b.centre[i]) != b.centre[i]:
			idle.add(b.costOf(b.inAxes(i, box[i]).nearest(0)))
		}
	}
	spent := max(idle.floor(tiny), 0)
	price := b.bestPrice(slopes, 1-spent)
	t.add(price * spent)
	t.add(-price)
	for _, s := range slopes {
		// A rounded place raises a square by the square of its error, which the tally covers. No point of the
		// ball is more than one axis away, so a rounded slope loses at most its own error.
		u := b.place(s, price)
		t.add(s.perAxis * u)
		t.add(price * b.costOf(u))
		t.slack += unit*math.Abs(s.perAxis) + tiny*(1+price)
	}
	return slopes
}

// bestPrice bisects, over all positive floats, for the price at which the best places just fit the budget.
func (b *ball) bestPrice(slopes []slope, budget float64) float64 {
	cheap, dear := math.Float64bits(tiny), math.Float64bits(1/tiny)
	enough := uint64(1)
	if b.squares {
		enough = 1 << 24 // the bound is smooth there, and errs by the square of the price's error
	}
	for dear-cheap > enough {
		middle, cost := cheap+(dear-cheap)/2, 0.0
		for _, s := range slopes {
			cost += b.costOf(b.place(s, math.Float64frombits(middle)))
		}
		if cost > budget {
			cheap = middle
		} else {
			dear = middle
		}
	}
	return math.Float64frombits(dear)
}
