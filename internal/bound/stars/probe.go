package stars

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A prober bounds quantities over predicates.
type prober struct {
	tasks           []task
	sides           []interval
	objective, unit []float64
}

// least returns a lower bound on sign·q, or errEmpty. It may settle for a loose one once it has found
// a value below target. The predicate remembers the point found.
func (pr *prober) least(ctx context.Context, p *predicate, q quantity, sign, target float64) (float64, error) {
	pr.objective = pr.objective[:0]
	for _, w := range p.weights(q.form) {
		pr.objective = append(pr.objective, sign*w)
	}
	p.lp.SetObjective(pr.objective)
	res := p.lp.Decide(ctx, target-sign*q.form[0], math.Inf(1))
	switch res.Status {
	case lp.Infeasible:
		return 0, errEmpty
	case lp.Optimal, lp.Reached:
		p.remember()
	}
	return res.Bound + sign*q.form[0] - (p.box.margin(q) + math.Abs(res.Bound)*roundoff.Ops2), context.Cause(ctx)
}

// An interval bounds a quantity.
type interval struct{ lo, hi float64 }

func everything() interval { return interval{math.Inf(-1), math.Inf(1)} }

// narrow intersects v with [lo, hi], ignoring an end that is NaN.
func (v *interval) narrow(lo, hi float64) {
	if lo > v.lo {
		v.lo = lo
	}
	if hi < v.hi {
		v.hi = hi
	}
}

// straddles reports whether v reaches past blur on both sides of zero.
func (v interval) straddles(blur float64) bool { return v.lo < -blur && v.hi > blur }

// blur is how near to zero the bounds on q can be expected to come if it only touches zero. A ReLU
// that crosses zero by less counts as stable, and the difference goes into its error radius.
func blur(q quantity) float64 { return 3*q.err + 0x1p-40*q.size }

// A need tells how much must be known about a quantity.
type need uint8

const (
	needRange    need = iota // its exact range
	needTriangle             // its exact range, unless that lies on one side of zero
	needSign                 // whether it takes both signs
)

// A task is to narrow the bounds on a quantity as far as needed.
type task struct {
	quantity
	bounds *interval
	need   need
	blur   float64
	seen   interval // the values at known points
	solved [2]bool  // for the lower and the upper side
}

// queue adds a task, unless the known points settle it.
func (pr *prober) queue(p *predicate, t task) {
	enough := math.Inf(1)
	t.blur = blur(t.quantity)
	if t.need == needSign {
		enough = t.blur
	}
	t.seen.lo, t.seen.hi = p.seen(t.form, enough)
	if t.wants(0) || t.wants(1) {
		pr.tasks = append(pr.tasks, t)
	}
}

// side returns the proved bound on z, or on −z for side 1, and the least and greatest values seen.
func (t *task) side(side int) (bound, least, greatest float64) {
	if side == 0 {
		return t.bounds.lo, t.seen.lo, t.seen.hi
	}
	return -t.bounds.hi, -t.seen.hi, -t.seen.lo
}

// wants reports whether a side is worth solving now.
func (t *task) wants(side int) bool {
	bound, least, greatest := t.side(side)
	switch {
	case t.solved[side], least-bound <= t.blur:
		return false
	case t.need == needRange:
		return true
	case !t.bounds.straddles(t.blur), t.need == needSign && least < -t.blur:
		return false
	}
	// If only this sign has been seen, the other side may prove it, and make this solve needless.
	return !(least < -t.blur && greatest <= t.blur) || t.solved[1-side] || !t.wants(1-side)
}

// tighten carries out the queued tasks. The simplex takes fewest pivots to an optimum near the point
// where it stands, so each time it solves the side whose bound that point comes closest to.
func (pr *prober) tighten(ctx context.Context, p *predicate) error {
	defer func() { pr.tasks = pr.tasks[:0] }()
	for len(pr.tasks) > 0 {
		t, side := pr.nearest(p)
		if t == nil {
			break
		}
		sign, target := float64(1-2*side), math.Inf(-1)
		t.solved[side] = true
		if t.need == needSign {
			target = -t.blur
		}
		bound, err := pr.least(ctx, p, t.quantity, sign, target)
		if err != nil {
			return err
		}
		if side == 0 {
			t.bounds.narrow(bound, math.Inf(1))
		} else {
			t.bounds.narrow(math.Inf(-1), -bound)
		}
	}
	return nil
}

// nearest shows the tasks the latest point, drops those that are done, and picks the next side to solve.
func (pr *prober) nearest(p *predicate) (best *task, bestSide int) {
	k, least := kernel.Active[float64](), 0.0
	for i := 0; i < len(pr.tasks); {
		t := &pr.tasks[i]
		position := 0.5
		open := false
		if len(p.points) > 0 {
			at := k.Dot(t.form, p.points[len(p.points)-p.box.lanes():])
			t.seen = interval{min(t.seen.lo, at), max(t.seen.hi, at)}
			position = (at - t.bounds.lo) / (t.bounds.hi - t.bounds.lo)
		}
		for side, distance := range [...]float64{position, 1 - position} {
			if t.wants(side) {
				open = true
				if best == nil || distance < least {
					best = t
					bestSide = side
					least = distance
				}
			}
		}
		if last := len(pr.tasks) - 1; open {
			i++
		} else {
			*t, pr.tasks = pr.tasks[last], pr.tasks[:last]
		}
	}
	return best, bestSide
}

// shrink fits the predicate's box to its polytope.
func (pr *prober) shrink(ctx context.Context, p *predicate) error {
	b, lanes := &p.box, p.box.lanes()
	pr.unit = append(pr.unit[:0], make([]float64, 2*lanes)...)
	pr.unit[lanes] = 1
	pr.sides = append(pr.sides[:0], make([]interval, b.variables)...)
	for j := range pr.sides {
		q, v := quantity{pr.unit[lanes-1-j:][:lanes], 0, b.size[1+j]}, &pr.sides[j]
		v.lo, v.hi = b.enclose(q)
		pr.queue(p, task{quantity: q, bounds: v, need: needRange})
	}
	if err := pr.tighten(ctx, p); err != nil {
		return err
	}
	for j, v := range pr.sides {
		if v.lo > v.hi {
			return errEmpty
		}
		b.set(1+j, v.lo, v.hi)
	}
	return nil
}
