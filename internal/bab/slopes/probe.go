package slopes

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/jacobian"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// lanes is how many points a probe takes at once.
const lanes = 8

// A Probe evaluates a goal's net at points, in float64. It is for one goroutine.
type Probe struct {
	goal      *Goal
	net       layered.Lanes[float64]
	gradients []float64
	leaks     [lanes]float64
	intervals forward.Intervals
}

func (p *Probe) evaluate(points [][]float64) {
	p.net.Load(p.goal.net)
	p.net.SetLanes(lanes)
	for lane := range lanes {
		for i, x := range points[min(lane, len(points)-1)] {
			p.net.Values[i*lanes+lane] = x
		}
	}
	p.net.Evaluate()
}

// Values returns one of the goal's sums at each point.
func (p *Probe) Values(sum int, points [][]float64) (values []float64) {
	for some := range slices.Chunk(points, lanes) {
		p.evaluate(some)
		outputs := p.net.Values[p.net.Output().Start*lanes:]
		for lane := range some {
			value := 0.0
			for j, w := range p.goal.Sums[sum] {
				value += w * outputs[j*lanes+lane]
			}
			values = append(values, value)
		}
	}
	return values
}

// LeastChange returns a lower bound on how far one of the goal's sums differs between two points. Unlike the
// difference of their Values, it holds however much cancels within the net.
func (p *Probe) LeastChange(sum int, a, b []float64) float64 {
	first, second := p.enclose(sum, a), p.enclose(sum, b)
	change := max(first.Lo-second.Hi, second.Lo-first.Hi)
	if !(change > 0) {
		return 0
	}
	return change * (1 - roundoff.Ops2)
}

// enclose bounds one of the goal's sums at a point.
func (p *Probe) enclose(sum int, x []float64) (s jacobian.Span) {
	r := p.goal.over(x, x)
	if p.intervals.EncloseAll(context.Background(), r) != layered.Open {
		return jacobian.Span{Lo: math.Inf(-1), Hi: math.Inf(1)}
	}
	size := 0.0
	for j, w := range p.goal.Sums[sum] {
		if w != 0 {
			lo, hi := w*r.Lo[r.Output().Start+j], w*r.Hi[r.Output().Start+j]
			s = jacobian.Span{Lo: s.Lo + min(lo, hi), Hi: s.Hi + max(lo, hi)}
			size += max(math.Abs(lo), math.Abs(hi))
		}
	}
	pad := size*float64(len(p.goal.Sums[sum]))*roundoff.Ops2 + roundoff.Underflow
	return jacobian.Span{Lo: s.Lo - pad, Hi: s.Hi + pad}
}

// steepest returns which of some points has the greatest measure of the gradient of its sum, with that gradient.
func (p *Probe) steepest(points [][]float64, sums []int) (best int, gradient []float64, measure float64) {
	p.evaluate(points)
	p.gradients = kernel.Zeros(p.gradients, len(p.net.Values))
	for lane, sum := range sums {
		for j, w := range p.goal.Sums[sum] {
			p.gradients[(p.net.Output().Start+j)*lanes+lane] = w
		}
	}
	p.net.Differentiate(p.gradients, p.leaks[:])
	measure = math.Inf(-1)
	own := make([]float64, len(p.goal.Inputs))
	for lane := range points {
		for at, i := range p.goal.Inputs {
			own[at] = p.gradients[i*lanes+lane]
		}
		if value := p.goal.Measure.Of(own); value > measure {
			best, measure = lane, value
			gradient = slices.Clone(own)
		}
	}
	return best, gradient, measure
}

// sample offers the steepest of a point and some others, which lie within a share of the region's box from it.
// With a sum of −1 each has another. It returns the steepest, with its sum and its measure.
func (b *brancher) sample(r *layered.Region, x []float64, share float64, sum int) ([]float64, int, float64) {
	points, sums := make([][]float64, lanes), slices.Repeat([]int{sum}, lanes)
	for lane := range points {
		points[lane] = slices.Clone(x)
		reach := share * float64(lane) / (lanes - 1)
		for _, i := range b.sides {
			points[lane][i] += reach * (r.Lo[i] + b.random.Float64()*(r.Hi[i]-r.Lo[i]) - x[i])
		}
		if sum < 0 {
			sums[lane] = b.turn % len(b.Sums)
			b.turn++
		}
	}
	best, gradient, measure := b.probe.steepest(points, sums)
	if measure > b.Referee.Notable() {
		b.Referee.Offer(b.probe, sums[best], points[best], gradient)
	}
	return points[best], sums[best], measure
}

// The first search for a steep point takes so many multiply-adds, within these numbers of steps.
const (
	climbWork   = 1 << 23
	fewestSteps = 2
	mostSteps   = 128
)

// climb looks for a steep point in the whole box: at random for each sum, and then ever nearer to the best so far.
func (b *brancher) climb(ctx context.Context) {
	steps := min(max(climbWork/lanes/max(b.net.Entries(), 1), fewestSteps), mostSteps)
	centre, _ := new(cell).point(ctx, b.root)
	x, sum := centre, 0
	best := math.Inf(-1)
	for step := 0; step < steps && ctx.Err() == nil; step++ {
		from, asked := centre, -1
		share := 1.0
		if 2*step >= steps && step >= fewestSteps {
			from, asked = x, sum
			share = 2 * float64(steps-step) / float64(steps)
		}
		point, its, measure := b.sample(b.root, from, share, asked)
		if measure > best {
			x, sum = point, its
			best = measure
		}
	}
}
