package attack

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Gradients see a quantised net as ramps, and leave each rounding to chance. Yet most inputs matter so little that
// they can be spent on making neurons round the harmful way. Simulated annealing finds how, one input at a time.
//
// The roundings of a late layer are few and coarse, and would drown the many small gains in an early one. So it works
// in stages: each runs the net as far as one more layer of stairs, and takes the rest to be linear.

// The tuning of that. Within a stage, the heat and the ramp fall from their first values to their last.
const (
	firstHeat, lastHeat = 0.05, 0.005 // as shares of the mean change that a move makes
	firstRamp, lastRamp = 0.5, 0.03   // in levels; see [annealing.credit]
	longestMove         = 0.75        // as a share of the box
	refreshSweeps       = 4           // after which the gradient is taken again
	grazing             = 0x1p-13     // in levels: another runtime may round a sum so near a step the other way
)

// An annealing is the state of one run.
type annealing struct {
	*Attack
	net           *ripple
	r             *layered.Region
	rows          []int
	best          Point
	offer         func(Point)
	tails, slopes []float64
	heat, ramp    float64
	typical       float64 // the size of a move's change, as a running mean
}

// Anneal lowers the margin of a point's case in a net with stairs, whose input set is a box. It tries to move each
// input about so many times. It offers each point that meets the case by more than any before, and returns the best.
func (a *Attack) Anneal(
	ctx context.Context, r *layered.Region, cases [][]int, from Point, sweeps int, offer func(Point),
) Point {
	a.ripple.load(r.Net)
	a.ripple.evaluate(from.X)
	run := annealing{Attack: a, net: &a.ripple, r: r, rows: cases[from.Case], best: from, offer: offer}
	run.best.Margin = math.Inf(1)
	depths := stages(r.Net)
	for stage, depth := range depths {
		last, count := depth, max(sweeps/len(depths), 1)
		if stage == len(depths)-1 {
			last = len(r.Layers) - 1
		}
		run.typical = 0
		for sweep := 0; sweep < count && ctx.Err() == nil; sweep++ {
			if sweep%refreshSweeps == 0 {
				run.refresh(depth)
			}
			done := float64(sweep+1) / float64(count)
			run.heat = firstHeat * math.Pow(lastHeat/firstHeat, done)
			run.ramp = firstRamp * math.Pow(lastRamp/firstRamp, done)
			run.sweep(depth, last)
		}
	}
	return run.best
}

// stages returns the layers of stairs that mix inputs. It leaves out those that round the outputs, on whose plateaus
// no gain would show, unless there are no others.
func stages(n *layered.Net) (depths []int) {
	for k := range n.Layers {
		if stairs, ok := n.Layers[k].Func.(relax.Stairs); ok && !stairs.Apart && n.Layers[k].Free > 0 {
			depths = append(depths, k)
		}
	}
	if len(depths) == 0 {
		return []int{len(n.Layers) - 2}
	}
	if last := depths[len(depths)-1]; len(depths) > 1 && !mixesAfter(n, last) {
		return depths[:len(depths)-1]
	}
	return depths
}

// mixesAfter reports whether some hidden layer after layer k has more than one weight for each of its neurons.
func mixesAfter(n *layered.Net, k int) bool {
	return slices.ContainsFunc(n.Layers[k+1:len(n.Layers)-1], func(l layered.Layer) bool {
		return slices.ContainsFunc(l.Terms, func(t layered.Term) bool { return t.Matrix.Entries() > l.Size })
	})
}

func (a *annealing) point() []float64 { return slices.Clone(a.net.z[:a.r.Inputs()]) }

// refresh runs the whole net, and makes it linear after a layer.
func (a *annealing) refresh(depth int) {
	a.net.evaluate(a.point())
	margin, row := a.net.worst(a.rows)
	a.note(margin)
	a.tails, a.slopes = a.net.differentiate(row, depth, a.tails, a.slopes)
}

// note keeps the current point if its margin is the best so far.
func (a *annealing) note(margin float64) {
	if !(margin < a.best.Margin) {
		return
	}
	a.best.X, a.best.Margin = a.point(), margin
	if margin <= 0 {
		a.offer(a.best)
	}
}

// sweep tries to move each input, and follows that as far as layer last.
func (a *annealing) sweep(depth, last int) {
	const memory = 1.0 / 256 // the share of each move in the running mean
	net, whole := a.net, last == len(a.net.Layers)-1
	for i := 0; i < a.r.Inputs(); i++ {
		change := net.try(i, a.move(i), last, a.tails)
		change -= a.credit(depth)
		if change != 0 {
			a.typical += memory * (math.Abs(change) - a.typical)
		}
		margin := math.Inf(1)
		if whole {
			margin, _ = net.worst(a.rows)
		}
		wanted := margin <= 0 && margin < a.best.Margin || change <= a.heat*a.typical*a.rng.ExpFloat64()
		if !wanted || net.grazes(grazing) {
			net.drop()
			continue
		}
		net.keep()
		a.note(margin)
	}
}

// credit returns what the change that is being tried gains by bringing the neurons of layer k nearer to their next
// harmful steps. Without it nothing would lead across a plateau.
func (a *annealing) credit(k int) (gain float64) {
	net, l := a.net, &a.net.Layers[k]
	stairs, ok := l.Func.(relax.Stairs)
	if !ok {
		return 0
	}
	nearness := func(z, tail float64) float64 {
		plateau, _ := stairs.Plateau(z)
		distance := plateau.Hi - z
		if tail > 0 {
			distance = z - plateau.Lo
		}
		if distance >= a.ramp {
			return 0
		}
		return 1 - distance/a.ramp
	}
	for _, j := range net.reached[k] {
		if tail, z := a.tails[j], net.z[j]; tail != 0 && int(j) < l.Start+l.Free {
			gain += math.Abs(tail) * (nearness(z+net.shifts[j], tail) - nearness(z, tail))
		}
	}
	return gain
}

// move returns a random shift of input i, within the box.
func (a *annealing) move(i int) float64 {
	x, lo, hi := a.net.z[i], a.r.Lo[i], a.r.Hi[i]
	shift := (hi - lo) * (2*a.rng.Float64() - 1) * longestMove
	if x <= lo && shift < 0 || x >= hi && shift > 0 {
		shift = -shift
	}
	return min(max(x+shift, lo), hi) - x
}
