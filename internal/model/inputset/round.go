package inputset

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A round is a ball cut by a box, ready for questions about vectors whose entries lie a stride apart.
//
// Each input starts at its anchor, the point of its side that is nearest to the centre, and may step away from it.
// A step s, counted in axes, costs s in an L1 ball and s·(s + 2·offset) in an L2 ball, and all steps share a budget.
// What they can take from a·x is bounded by Lagrangian duality, so any multiplier gives a true bound, and the best
// gives the dual norm where the box does not cut in.
type round[T kernel.Float] struct {
	euclidean bool
	budget    float64
	empty     bool // the box misses the ball
	covers    bool // the ball holds the whole box
	sides     []side
	// centre and radius are a box with each input of the ball at its anchor, and the free ones as they are.
	centre, radius []T

	precision float64 // to which the cost of the steps should meet the budget
	moves     []move  // of the last vector
}

type side struct {
	axis, offset float64
	room         [2]float64 // the longest step down, and up; zero for a free input
}

// A move is a step that lowers a·x by pull for each axis of its length.
type move struct {
	pull, room, offset float64
	side               int32
	up                 bool
}

// The precisions. The bound errs by about their squares.
const (
	roughPrecision = 3e-2 // in float32, which only proposes
	usualPrecision = 3e-3
	finePrecision  = 1e-8 // with up to fewSides, where searches get down to ties
	fewSides       = 128
)

// vast is the bound over a set with no points, for which any number would do.
const vast = 1e30

func (r *round[T]) load(b *Ball, s Set) {
	n := len(s.Lo)
	r.sides, r.moves = slices.Grow(r.sides[:0], n)[:n], slices.Grow(r.moves[:0], n)
	r.centre, r.radius = kernel.Resize(r.centre, n), kernel.Resize(r.radius, n)
	spent, farthest := b.spent, 0.0
	for i, input := range s.Origin {
		lo, hi, axis := s.Lo[i], s.Hi[i], b.Axes[input.Index]
		if axis == 0 {
			centre, radius := roundoff.Ball(lo, hi)
			r.sides[i] = side{}
			r.centre[i], r.radius[i] = T(centre), T(radius)
			continue
		}
		anchor, offset := b.anchor(int(input.Index), lo, hi)
		scale := (1 + roundoff.Ops4) / axis
		down, up := min((anchor-lo)*scale, 1), min((hi-anchor)*scale, 1)
		r.sides[i] = side{axis: axis, offset: offset, room: [2]float64{down, up}}
		r.centre[i], r.radius[i] = T(anchor), 0
		own := b.Power(offset)
		spent += own
		farthest += b.Power(offset+max(anchor-lo, hi-anchor)*scale) - own
		if b.least != nil {
			spent -= b.least[input.Index]
		}
	}
	r.euclidean = b.Euclidean
	r.budget = max(1-spent, 0) + b.sumError()
	r.empty, r.covers = spent > 1+b.sumError(), farthest <= 1-spent || n == 0
	switch _, exact := any(r.centre).([]float64); {
	case !exact:
		r.precision = roughPrecision
	case n > fewSides:
		r.precision = usualPrecision
	default:
		r.precision = finePrecision
	}
}

// gain returns a lower bound, in real arithmetic, on what the steps add to a·x. It may be NaN.
func (r *round[T]) gain(a []T, stride int) float64 {
	var most, size float64
	switch {
	case r.empty:
		return vast
	case r.euclidean:
		at := r.solve(r.gather(a, stride))
		most = at.taken + (r.budget-at.cost)/(2*at.reach)
		size = at.taken + (r.budget+at.cost)/(2*at.reach)
	default:
		price := r.steepest(a, stride)
		most = price * r.budget
		for _, m := range r.moves {
			most += (m.pull - price) * m.room
		}
		size = most
	}
	return -(most + float64(len(r.moves)+8)*roundoff.Ops2*size + roundoff.Underflow)
}

// moveOf returns the move of side i for a coefficient.
func (r *round[T]) moveOf(i int, coefficient float64) move {
	s, direction := &r.sides[i], math.Float64bits(coefficient)>>63
	return move{math.Abs(coefficient) * s.axis, s.room[direction], s.offset, int32(i), direction == 1}
}

// gather lists the moves that gain anything, and returns the sum of the squares of their pulls.
func (r *round[T]) gather(a []T, stride int) (squares float64) {
	moves, count := r.moves[:len(r.sides)], 0
	for i := range moves {
		m := r.moveOf(i, float64(a[i*stride]))
		moves[count] = m
		// Signs cannot be predicted, so this must not branch on them.
		count += int((-math.Float64bits(m.pull) & -math.Float64bits(m.room)) >> 63)
	}
	r.moves = moves[:count]
	for i := range r.moves {
		squares += r.moves[i].pull * r.moves[i].pull
	}
	return squares
}

// A trial is the steps in an L2 ball that are best for the multiplier 1/(2·reach).
type trial struct {
	reach       float64
	taken, cost float64
	slope       float64 // of the cost, in the square of the reach
}

// step returns the length of m in a trial.
func (m *move) step(reach float64) float64 { return min(max(m.pull*reach-m.offset, 0), m.room) }

func (r *round[T]) try(reach float64) trial {
	var taken, cost, slope float64
	for i := range r.moves {
		m := &r.moves[i]
		step := m.pull*reach - m.offset
		switch {
		case step <= 0:
			continue
		case step >= m.room:
			step = m.room
		default:
			slope += m.pull * m.pull
		}
		taken += m.pull * step
		cost += step * (step + 2*m.offset)
	}
	return trial{reach, taken, cost, slope}
}

const (
	mostTrials = 40
	leap       = 64 // of the reach, where there is no slope to follow
)

// solve finds the reach at which the steps cost the budget, by Newton's method within a bracket.
func (r *round[T]) solve(squares float64) trial {
	at := r.try(math.Sqrt(r.budget / squares))
	short, long := 0.0, math.Inf(1)
	for range mostTrials {
		spare := r.budget - at.cost
		if !(math.Abs(spare)/at.reach > r.precision*at.taken) {
			break
		}
		if spare > 0 {
			short = at.reach
		} else {
			long = at.reach
		}
		next := math.Sqrt(at.reach*at.reach + spare/at.slope)
		switch {
		case short < next && next < long:
		case short == 0:
			next = long / leap
		default:
			next = min(math.Sqrt(short*long), short*leap)
		}
		at = r.try(next)
	}
	return at
}

// steepest lists the moves on which an L1 ball spends its budget, steepest first. It returns the multiplier: a pull
// that those moves reach, and that no other passes.
func (r *round[T]) steepest(a []T, stride int) (price float64) {
	const fewMoves = 8
	r.moves = r.moves[:0]
	full := fewMoves
	for i := range r.sides {
		coefficient := float64(a[i*stride])
		if math.Abs(coefficient)*r.sides[i].axis <= price {
			continue
		}
		if m := r.moveOf(i, coefficient); m.room > 0 {
			r.moves = append(r.moves, m)
		}
		if len(r.moves) == full {
			price = r.trim()
			full = 2*len(r.moves) + fewMoves
		}
	}
	return r.trim()
}

// trim sorts the moves, and drops those that come after the budget is spent. It returns the pull of the move that
// spends it, or zero.
func (r *round[T]) trim() float64 {
	slices.SortFunc(r.moves, func(m, n move) int { return cmp.Compare(n.pull, m.pull) })
	cost := 0.0
	for i, m := range r.moves {
		cost += m.room
		if cost >= r.budget {
			r.moves = r.moves[:i+1]
			return m.pull
		}
	}
	return 0
}

// minimise replaces a by a point at which a·x is about least.
func (r *round[T]) minimise(a []T, stride int) {
	if r.euclidean {
		r.fitSteps(r.solve(r.gather(a, stride)).reach)
	} else {
		r.steepest(a, stride)
		left := r.budget
		for i := range r.moves {
			r.moves[i].room = min(r.moves[i].room, left)
			left -= r.moves[i].room
		}
	}
	for i, x := range r.centre {
		if radius := r.radius[i]; radius != 0 {
			x -= T(math.Copysign(float64(radius), float64(a[i*stride])))
		}
		a[i*stride] = x
	}
	for i := range r.moves {
		if m := &r.moves[i]; m.room > 0 {
			a[int(m.side)*stride] += T(m.room * r.sides[m.side].axis * m.sign())
		}
	}
}

func (m *move) sign() float64 {
	direction := 0
	if m.up {
		direction = 1
	}
	return [2]float64{-1, 1}[direction]
}

// fitSteps leaves each move the room that it uses in a trial, scaled to meet the budget.
func (r *round[T]) fitSteps(reach float64) {
	var squares, linear float64
	for i := range r.moves {
		step := r.moves[i].step(reach)
		squares += step * step
		linear += 2 * step * r.moves[i].offset
	}
	scale := r.scaleFor(squares, linear)
	for i := range r.moves {
		m := &r.moves[i]
		m.room = min(m.step(reach)*scale, m.room)
	}
}

// scaleFor returns the s for which squares·s² + linear·s is the budget.
func (r *round[T]) scaleFor(squares, linear float64) float64 {
	return 2 * r.budget / (linear + math.Sqrt(linear*linear+4*squares*r.budget))
}

// project moves a point of the box towards the anchors, until it is in the ball.
func (r *round[T]) project(x []T, stride int) {
	var squares, linear float64
	for i := range r.sides {
		s := &r.sides[i]
		if s.axis == 0 {
			continue
		}
		step := math.Abs(float64(x[i*stride]-r.centre[i])) / s.axis
		if r.euclidean {
			squares += step * step
			step *= 2 * s.offset
		}
		linear += step
	}
	scale := T(r.scaleFor(squares, linear))
	for i := 0; i < len(r.sides) && scale < 1; i++ {
		if r.sides[i].axis != 0 {
			x[i*stride] = r.centre[i] + scale*(x[i*stride]-r.centre[i])
		}
	}
}
