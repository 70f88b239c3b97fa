package inputsplit

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A clipper bounds the cases of one box. A counterexample keeps each linear bound that the optimiser
// meets at or below zero, so each of them also cuts the box: within a case the cuts intersect, and
// the node keeps the hull of its cases.
type clipper struct {
	ascent       *crown.Ascent[float64] // holds the region, relaxed, before each run
	schedule     crown.Schedule
	cases        [][]int
	mixes        []crown.Mix
	owner        []int     // each lane's place in open
	open         []outcome // the cases that it was given
	boxes        []float64 // of each of those: lower ends, then upper ends
	widths       []float64 // of the box before any cut
	coefficients []float64 // [slot][lane], at each lane's best bound
	corners      []float64 // [input][lane], likewise
	noted        []float64 // the box before the last hull, if there is a log
}

// An outcome is what a clipper learned of a case that it could not close.
type outcome struct {
	openCase
	closed        bool
	bound, margin float64
	lane          int // with the best bound
	nearest       int // the lane with the best margin
}

const (
	maxLanes = 32  // that go to single rows of conjunctions
	mixRate  = 0.5 // the step of the mixes, as a share of that of the slopes
)

// run returns the cases that stay open, valid until the next run, and shrinks the box of r to them.
func (c *clipper) run(ctx context.Context, r *layered.Region, cases [][]int, given []openCase) []outcome {
	if len(given) == 0 {
		return nil
	}
	c.start(r, cases, given)
	a, top := c.ascent, len(r.Layers)-1
	c.schedule.Run(func() bool {
		a.Backward(a.SeedMixes(c.mixes))
		a.Kernels.Blend(c.coefficients, a.Saved, a.Improved, a.Width)
		a.Kernels.Blend(c.corners, a.Values, a.Improved, a.Width)
		for lane, i := range c.owner {
			news := c.cut(r, lane, i)
			if news && r.Log != nil {
				c.note(r, lane, i)
			}
		}
		return c.hull(r) && ctx.Err() == nil
	}, func(rate float64) {
		a.Set.Load(r.InputSet())
		a.Step(top, rate)
		a.ClimbMixes(c.mixes, mixRate*rate)
	})
	return slices.DeleteFunc(c.open, func(o outcome) bool { return o.closed })
}

// start gives each case a lane for its mix and, while there is room, one for each of its rows.
func (c *clipper) start(r *layered.Region, cases [][]int, given []openCase) {
	n := r.Inputs()
	c.cases = cases
	c.mixes = c.mixes[:0]
	c.owner = c.owner[:0]
	c.open = c.open[:0]
	c.boxes = c.boxes[:0]
	c.widths = c.widths[:0]
	lane := func(owner int, rows []int, weights []float64) {
		c.mixes, c.owner = slices.Grow(c.mixes, 1)[:len(c.mixes)+1], append(c.owner, owner)
		c.mixes[len(c.mixes)-1].Reset(rows, weights)
	}
	for i, g := range given {
		lane(i, cases[g.index], g.weights)
		c.open = append(c.open, outcome{openCase: g, bound: math.Inf(-1), lane: i})
		c.boxes = append(append(c.boxes, r.Lo[:n]...), r.Hi[:n]...)
	}
	for i, g := range given {
		if rows := cases[g.index]; len(rows) > 1 && len(c.mixes)+len(rows) <= maxLanes {
			for k := range rows {
				lane(i, rows[k:k+1], nil)
			}
		}
	}
	for i := range n {
		c.widths = append(c.widths, r.Hi[i]-r.Lo[i])
	}
	a := c.ascent
	a.Start(crown.Slopes, len(c.mixes))
	c.coefficients, c.corners = kernel.Zeros(c.coefficients, len(a.Saved)), kernel.Zeros(c.corners, n*a.Width)
}

// cut takes what one lane's bound says about case i, and reports whether that was anything new.
func (c *clipper) cut(r *layered.Region, lane, i int) (news bool) {
	a := c.ascent
	o := &c.open[i]
	n := r.Inputs()
	b := a.Bounds[lane]
	if o.closed || !roundoff.Finite(b) {
		return false
	}
	o.closed = crown.Proves(b)
	if o.closed {
		return true
	}
	if b > o.bound {
		o.bound, o.lane = b, lane
	}
	if lane == i && a.Improved[lane] > 0 {
		o.weights = c.mixes[lane].Keep()
	}
	set := r.InputSet()
	b = a.Set.OverBox(a.Bounds)[lane]
	lo, hi := c.boxes[2*n*i:][:n], c.boxes[2*n*i+n:][:n]
	for k := range n {
		// The objective rises from b by |w| for each unit that input k moves from the corner.
		w := a.Values[k*a.Width+lane]
		if math.Abs(w)*(r.Hi[k]-r.Lo[k]) <= -b {
			continue
		}
		reach := -b/math.Abs(w)*(1+roundoff.Ops4) + (math.Abs(r.Lo[k])+math.Abs(r.Hi[k]))*roundoff.Ops2 + roundoff.Tiny
		if w > 0 && r.Lo[k]+reach < hi[k] {
			hi[k], news = r.Lo[k]+reach, true
		} else if w < 0 && r.Hi[k]-reach > lo[k] {
			lo[k], news = r.Hi[k]-reach, true
		}
		lo[k], hi[k] = set.Snap(k, lo[k], hi[k])
		o.closed = o.closed || lo[k] > hi[k]
	}
	return news
}

// hull shrinks the box of r to cover just the open cases, and reports whether there are any.
func (c *clipper) hull(r *layered.Region) (open bool) {
	n := r.Inputs()
	if r.Log != nil {
		c.noted = append(append(c.noted[:0], r.Lo[:n]...), r.Hi[:n]...)
		defer c.noteHull(r)
	}
	for i := range c.open {
		if c.open[i].closed {
			continue
		}
		lo, hi := c.boxes[2*n*i:][:n], c.boxes[2*n*i+n:][:n]
		for k := range n {
			if !open || lo[k] < r.Lo[k] {
				r.Lo[k] = lo[k]
			}
			if !open || hi[k] > r.Hi[k] {
				r.Hi[k] = hi[k]
			}
		}
		open = true
	}
	return open
}

// survived returns the fraction of side i that the cuts left.
func (c *clipper) survived(r *layered.Region, i int) float64 {
	return (r.Hi[i] - r.Lo[i]) / c.widths[i]
}

// cost returns what the relaxation of a slot, whose gap is widest at z, takes from the open cases' bounds.
func (c *clipper) cost(slot int, z float64, open []outcome) (cost float64) {
	for i := range open {
		cost += math.Abs(c.coefficients[slot*c.ascent.Width+open[i].lane])
	}
	return cost * c.ascent.Gap(slot, z)
}

// evaluate runs the network at the minimiser of each lane's best bound, and sets the margins.
func (c *clipper) evaluate(open []outcome) {
	a := c.ascent
	copy(a.Values, c.corners)
	a.Minimiser()
	a.Evaluate()
	for i := range open {
		o := &open[i]
		o.margin = math.Inf(1)
		for lane := range min(len(c.mixes), maxLanes) {
			if len(c.mixes) > maxLanes {
				lane = o.lane
			}
			if margin, _ := a.Worst(lane, c.cases[o.index]); margin < o.margin {
				o.margin, o.nearest = margin, lane
			}
		}
	}
}

// point returns where evaluate found a case's margin.
func (c *clipper) point(o outcome) []float64 { return c.ascent.Point(c.ascent.Values, o.nearest) }
