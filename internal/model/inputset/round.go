package inputset

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A round is a ball cut by a box, ready for questions about many vectors, laid out as [input][lane].
//
// Each input starts at its anchor, the point of its side that is nearest to the centre, and may step away from it.
// A step s, counted in axes, costs s in an L1 ball and s·(s + 2·offset) in an L2 ball, and all steps share a budget.
// What they can take from a·x is bounded by Lagrangian duality, so any price on the cost gives a true bound. The best
// gives the least value itself, which is the dual norm where the box does not cut in.
type round[T kernel.Float] struct {
	kernels   *kernel.Set[T]
	euclidean bool
	budget    float64
	empty     bool // the box misses the ball
	covers    bool // the ball holds the whole box
	offCentre bool // some offset is not zero

	sides, level []T // records for the kernels; those of level have no offsets
	// centre and radius are a box with each input of the ball at its anchor, and the free ones as they are.
	centre, radius []T

	precision float64 // of the search for a price
	largest   float64 // reach that keeps to the range of T
	searches  []search
	// The arguments and the results of a kernel, for each lane.
	at, taken, cost, slope []T
}

// The precisions. In an L2 ball the bound errs by about their squares.
const (
	roughPrecision = 3e-3 // in float32, which only proposes
	usualPrecision = 3e-4
	finePrecision  = 1e-9 // with up to fewInputs, where searches get down to ties
	fewInputs      = 128
)

// vast is the bound over a set with no points, for which any number would do.
const vast = 1e30

func (r *round[T]) load(b *Ball, s Set) {
	n := len(s.Lo)
	r.kernels = kernel.Active[T]()
	r.sides = kernel.Resize(r.sides, n*kernel.SideSize)
	r.centre, r.radius = kernel.Resize(r.centre, n), kernel.Resize(r.radius, n)
	r.offCentre = false
	spent, farthest := b.spent, 0.0
	for i, input := range s.Origin {
		lo, hi := s.Lo[i], s.Hi[i]
		axis := b.Axes[input.Index]
		side := (*[kernel.SideSize]T)(r.sides[i*kernel.SideSize:])
		if axis == 0 {
			centre, radius := roundoff.Ball(lo, hi)
			r.centre[i], r.radius[i] = T(centre), T(radius)
			*side = [...]T{0, 0, 0, 0, T(centre), T(radius)}
			continue
		}
		anchor, offset := b.anchor(int(input.Index), lo, hi)
		scale := (1 + roundoff.Ops4) / axis
		down, up := (anchor-lo)*scale, (hi-anchor)*scale
		r.centre[i], r.radius[i] = T(anchor), 0
		*side = [...]T{T(axis), T(offset), T(min(down, 1)), T(min(up, 1)), T(anchor), 0}
		r.offCentre = r.offCentre || offset > 0
		own := b.Power(offset)
		spent += own
		farthest += b.Power(offset+max(down, up)) - own
		if b.least != nil {
			spent -= b.least[input.Index]
		}
	}
	r.euclidean = b.Euclidean
	r.budget = max(1-spent, 0) + b.sumError()
	r.empty, r.covers = spent > 1+b.sumError(), farthest <= 1-spent
	r.tune(len(b.Axes))
}

// tune readies the search for a price, in a question of so many inputs.
func (r *round[T]) tune(inputs int) {
	r.precision, r.largest = finePrecision, 1e150
	if _, exact := any(r.centre).([]float64); !exact {
		r.precision, r.largest = roughPrecision, 1e18
	} else if inputs > fewInputs {
		r.precision = usualPrecision
	}
	if r.euclidean && r.offCentre {
		r.level = append(r.level[:0], r.sides...)
		for offset := 1; offset < len(r.level); offset += kernel.SideSize {
			r.level[offset] = 0
		}
	}
}

// A trial is the steps that are best at some price: what they take from a·x, and what they cost.
type trial struct{ price, taken, cost float64 }

// A search brackets the price at which one lane's steps cost the budget.
type search struct {
	cheap, dear trial // at which they cost more, and at which they do not
	last        trial
	done        bool
}

// mostTrials limits a search, which takes about 2 trials in an L2 ball and 7 in an L1 ball.
const mostTrials = 48

// solve searches in every lane.
func (r *round[T]) solve(a []T, width int) {
	r.searches = append(r.searches[:0], make([]search, width)...)
	for lane := range r.searches {
		r.searches[lane].dear.price = math.Inf(1)
	}
	r.at = kernel.Zeros(r.at, width)
	if r.euclidean {
		r.guessReach(a, width)
	}
	for trials, open := 1, true; open; trials++ {
		r.try(a, r.sides, width)
		open = false
		for lane := range r.searches {
			if s := &r.searches[lane]; !s.done {
				r.advance(s, lane, trials == mostTrials)
				open = open || !s.done
			}
		}
	}
}

// try runs a trial in each lane. In an L2 ball it is given by its reach, which is 1/(2·price).
func (r *round[T]) try(a, sides []T, width int) {
	r.taken, r.cost = kernel.Zeros(r.taken, width), kernel.Zeros(r.cost, width)
	r.slope = kernel.Zeros(r.slope, width)
	if r.euclidean {
		r.kernels.TryL2(a, r.at, r.taken, r.cost, r.slope, sides, width)
	} else {
		r.kernels.TryL1(a, r.at, r.taken, r.cost, sides, width)
	}
}

// guessReach starts each lane where it would end if no step met the box.
func (r *round[T]) guessReach(a []T, width int) {
	if r.offCentre {
		r.try(a, r.level, width)
	} else {
		r.try(a, r.sides, width)
	}
	for lane, squares := range r.slope {
		r.at[lane] = T(min(math.Sqrt(r.budget/float64(squares)), r.largest))
	}
}

// advance takes in a lane's trial, and chooses its next unless the search is done.
func (r *round[T]) advance(s *search, lane int, final bool) {
	t := trial{float64(r.at[lane]), float64(r.taken[lane]), float64(r.cost[lane])}
	if r.euclidean {
		t.price = 0.5 / t.price
	}
	s.last = t
	if t.cost > r.budget {
		s.cheap = t
	} else {
		s.dear = t
	}
	var next float64
	if r.euclidean {
		next, s.done = r.nextReach(s, float64(r.slope[lane]))
	} else {
		next, s.done = r.nextPrice(s)
	}
	s.done = s.done || final || T(next) == r.at[lane]
	if !s.done {
		r.at[lane] = T(next)
	}
}

// leap is how far the reach moves where there is no slope to follow.
const leap = 64

// nextReach is Newton's method within the bracket. The cost has the given slope in the square of the reach.
func (r *round[T]) nextReach(s *search, slope float64) (next float64, done bool) {
	reach, spare := 0.5/s.last.price, r.budget-s.last.cost
	short, long := 0.5/s.dear.price, 0.5/s.cheap.price
	next = math.Sqrt(reach*reach + spare/slope)
	switch {
	case short < next && next < long:
	case short == 0:
		next = long / leap
	default:
		next = min(math.Sqrt(short*long), short*leap)
	}
	return min(next, r.largest), !(2*math.Abs(spare)*s.last.price > r.precision*s.last.taken)
}

// tailShare is how much of the way to go that an exponential tail of pulls would call for. Most tails are thinner.
const tailShare = 0.7

// nextPrice returns the mean pull of the steps that the bracket leaves in doubt. A mix of its two ends spends the
// budget, and the search is done once that comes near the bound.
func (r *round[T]) nextPrice(s *search) (next float64, done bool) {
	if s.cheap.cost == 0 {
		return 0, true // even free steps fit the budget
	}
	next = (s.cheap.taken - s.dear.taken) / (s.cheap.cost - s.dear.cost)
	mixed := s.dear.taken + next*(r.budget-s.dear.cost)
	bound := s.last.taken + s.last.price*(r.budget-s.last.cost)
	done = !(bound-mixed > r.precision*mixed) || !(next > s.cheap.price && next < s.dear.price)
	if math.IsInf(s.dear.price, 1) { // as if the pulls had an exponential tail
		next += (next - s.cheap.price) * max(tailShare*math.Log(s.cheap.cost/r.budget)-1, 0)
	}
	return next, done
}

// gain returns, after solve, a lower bound in real arithmetic on what the steps add to a lane's a·x. It may be NaN.
func (r *round[T]) gain(lane int) float64 {
	if r.empty {
		return vast
	}
	s := &r.searches[lane]
	most := r.mostTaken(s.last)
	for _, end := range [...]trial{s.cheap, s.dear} {
		if other := r.mostTaken(end); end.price > 0 && other < most {
			most = other
		}
	}
	return -most
}

// mostTaken is the dual bound of a trial.
func (r *round[T]) mostTaken(t trial) float64 {
	rounding := float64(len(r.centre)+8) * roundoff.Ops2 * (t.taken + t.price*(r.budget+t.cost))
	return t.taken + t.price*(r.budget-t.cost) + rounding + roundoff.Underflow
}

// minimise replaces each lane of a by a point at which a·x is about least.
func (r *round[T]) minimise(a []T, width int) {
	r.solve(a, width)
	if r.euclidean {
		scale := r.cost
		for lane, s := range r.searches {
			ratio := min(r.budget/s.last.cost, 2)
			if ratio > 1 || !r.offCentre { // otherwise the cost may be linear in the steps
				ratio = math.Sqrt(ratio)
			}
			scale[lane] = T(ratio)
		}
		r.kernels.StepL2(a, r.at, scale, r.sides, width)
		return
	}
	cheap, dear := r.at, r.taken // whose storage is free by now
	share := r.cost
	for lane, s := range r.searches {
		cheap[lane], dear[lane] = T(s.cheap.price), T(s.dear.price)
		share[lane] = T(min((r.budget-s.dear.cost)/math.Abs(s.cheap.cost-s.dear.cost), 1))
	}
	r.kernels.StepL1(a, cheap, dear, share, r.sides, width)
}

// project moves a point of the box, whose entries lie a stride apart, towards the anchors until it is in the ball.
func (r *round[T]) project(x []T, stride int) {
	var squares, linear float64
	for i, anchor := range r.centre {
		axis, offset := float64(r.sides[i*kernel.SideSize]), float64(r.sides[i*kernel.SideSize+1])
		if axis == 0 {
			continue
		}
		step := math.Abs(float64(x[i*stride]-anchor)) / axis
		if r.euclidean {
			squares += step * step
			step *= 2 * offset
		}
		linear += step
	}
	scale := T(2 * r.budget / (linear + math.Sqrt(linear*linear+4*squares*r.budget)))
	for i := 0; i < len(r.centre) && scale < 1; i++ {
		if r.sides[i*kernel.SideSize] != 0 {
			x[i*stride] = r.centre[i] + scale*(x[i*stride]-r.centre[i])
		}
	}
}
