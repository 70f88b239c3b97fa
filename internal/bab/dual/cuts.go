package dual

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

const (
	spareShare = 0.1    // of a layer's cost to the bound: the cheapest ReLUs that make up so much get no cut
	maxWeight  = 1e100  // of a ReLU that gets a cut, and of its reciprocal, so that scaling the cut is exact
	slopeGrid  = 0x1p20 // the slopes of cuts are multiples of its reciprocal
	cutPrice   = 0.1    // the share of the gap that a cut must close for each share of a pass's cost
	firstShare = 0.8    // of its ReLU's weight, that a cut below the root starts with
	stepShare  = 0.25   // of that weight, that is the unit of its multiplier
)

// A separator looks for cuts that raise the root bound of one case.
type separator struct {
	region *layered.Region
	tuning *branch.Tuning
	pull   []float64 // the bound's coefficient on each input, with the cuts so far
	weight []float64 // by neuron: how much of each ReLU the bound takes away
	input  map[int32]int32

	threads  int
	narrower crown.Narrower
}

// A trial is a cone with a cut on each of its outputs.
type trial struct {
	cone  *layered.Pruned
	cuts  []layered.Cut
	gains []float64
}

func newSeparator(g *branch.Goal, r *layered.Region) *separator {
	s := &separator{
		region: r, tuning: g.Tuning, threads: max(g.Threads, 1),
		weight: make([]float64, r.Size()), input: map[int32]int32{},
	}
	for i, origin := range r.Origin[:r.Inputs()] {
		s.input[origin.Index] = int32(i)
	}
	return s
}

// Separate returns the goal's region, which is pruned, with cuts aimed at its lowest case, or nil if
// none is worth its cost. It sets the goal's Aim and Threads.
func Separate(ctx context.Context, g *branch.Goal, threads int) *layered.Region {
	b := New(g, Scored{Trials: 1}, nil, nil)
	open := b.roots(ctx, math.Inf(-1))
	if len(open) == 0 || ctx.Err() != nil {
		return nil
	}
	lowest := slices.MinFunc(open, func(a, b *cell) int { return cmp.Compare(a.bound, b.bound) })
	g.Aim, g.Threads = lowest.index, threads
	cut, _ := b.separate(ctx, g.Region, lowest)
	return cut
}

// separate returns r with cuts aimed at a cell, in place of any that the cell has, and a parameter for each to start
// from. The region is nil if no cut is worth its cost.
func (b *Brancher) separate(ctx context.Context, r *layered.Region, c *cell) (*layered.Region, []float32) {
	s := newSeparator(b.goal, r)
	b.host.Prove(b.fill(&b.proved, []*cell{c}), nil)
	s.weigh(&b.host.Exact, c)
	cuts := s.pick(s.try(ctx, s.targets, s.aim), -c.bound)
	if len(cuts) == 0 {
		return nil, nil
	}
	params := make([]float32, len(cuts))
	for i, cut := range cuts {
		params[i] = float32(firstShare * s.weight[cut.Neuron] / cut.Scale)
	}
	return r.WithCuts(cuts), params
}

// weigh takes the pull and the weights from the first lane of a pass, which has bounded a cell. They are as
// if chords took the place of the cell's cuts.
func (s *separator) weigh(pass *crown.Pass[float64], c *cell) {
	r := s.region
	s.pull = pass.Point(pass.Values, 0)
	for slot, j := range r.Slots {
		s.weight[j] = -pass.Saved[slot*pass.Width]
	}
	for i := range c.region.Cuts {
		cut := &c.region.Cuts[i]
		share := cut.Scale * pass.Params[(r.Free()+i)*pass.Width]
		s.weight[cut.Neuron] += share
		for at, input := range cut.Inputs {
			s.pull[input] += share * cut.Tilt[at]
		}
	}
	for split := range c.path.All {
		_, j := branch.Neuron(r.Net, split.Slot)
		s.weight[j] = 0
	}
}

// try aims a cut at the targets of each layer, and proves their intercepts. It returns nil if ctx ends.
func (s *separator) try(
	ctx context.Context, targets func(k int) []int, aim func(cone *layered.Pruned, neurons []int) *trial,
) (trials []*trial) {
	var pruner reduce.Pruner
	for k := range s.region.Layers {
		for neurons := range slices.Chunk(targets(k), hostLanes/2) {
			if ctx.Err() != nil {
				return nil
			}
			trials = append(trials, aim(pruner.Cone(s.region, k, neurons), neurons))
		}
	}
	workers := make([]Brancher, s.threads)
	parallel.For(s.threads, len(trials), func(worker, i int) { s.lift(ctx, trials[i], &workers[worker]) })
	if ctx.Err() != nil {
		return nil
	}
	return trials
}

func onGrid(slope float64) float64 { return math.Round(slope*slopeGrid) / slopeGrid }

// powerOfTwo returns the one that is nearest to x.
func powerOfTwo(x float64) float64 { return math.Exp2(math.Round(math.Log2(x))) }

// targets returns the ReLUs of layer k whose chords cost the bound the most.
// Their order keeps neighbours together.
func (s *separator) targets(k int) (neurons []int) {
	r := s.region
	l := &r.Layers[k]
	costs := []float64{}
	spare := 0.0
	cost := func(j int) float64 { return s.weight[j] * relax.Chord(r.Lo[j], r.Hi[j]).Intercept }
	for j := l.Start; j < l.Start+l.Free && l.IsReLU(); j++ {
		if s.weight[j] > 1/maxWeight && s.weight[j] < maxWeight && r.State(l, j) == layered.Unstable {
			neurons = append(neurons, j)
			costs = append(costs, cost(j))
			spare = spare + spareShare*cost(j)
		}
	}
	slices.Sort(costs)
	for len(costs) > 1 && costs[0] < spare {
		costs, spare = costs[1:], spare-costs[0]
	}
	return slices.DeleteFunc(neurons, func(j int) bool { return cost(j) < costs[0] })
}

// aim gives each output of a cone a tilt, from the middle of its two linear bounds.
func (s *separator) aim(cone *layered.Pruned, neurons []int) *trial {
	t, pass := &trial{cone: cone}, &s.narrower.Exact
	outputs := make([]int, len(neurons))
	for i := range outputs {
		outputs[i] = cone.Output().Start + i
	}
	pass.Load(cone.Region)
	pass.RelaxAll(cone.Region)
	cone.Log = nil // the region will not get these bounds
	s.narrower.Narrow(cone.Region, len(cone.Layers)-1, outputs)
	cone.Log = s.region.Log
	for at, j := range neurons {
		r := s.region
		c := layered.Cut{
			Neuron: j,
			Slope:  onGrid(r.Hi[j] / (r.Hi[j] - r.Lo[j])),
			Scale:  powerOfTwo(stepShare * s.weight[j]),
		}
		for i := range cone.Inputs() {
			if both := pass.Values[i*pass.Width+2*at:]; both[0] != both[1] {
				c.Inputs, c.Tilt = append(c.Inputs, int32(i)), append(c.Tilt, (both[0]-both[1])/2)
			}
		}
		t.cuts, t.gains = append(t.cuts, c), append(t.gains, s.tilt(cone.Region, &c))
	}
	return t
}

// tilt turns c.Tilt from the gradient of z into a tilt, and returns what that adds to the bound if the
// plane stays as low as the chord at the centre of the box.
//
// The chord takes the share Slope of each input's part in z. Any other shares from 0 to 1 with the same
// total rise over the box need the same intercept, so give full shares to the inputs whose
// coefficients in the bound they most help to cancel.
func (s *separator) tilt(cone *layered.Region, c *layered.Cut) (gain float64) {
	type part struct {
		at        int
		pull      *float64
		key, rise float64
	}
	parts, height := make([]part, len(c.Inputs)), 0.0
	for at, i := range c.Inputs {
		pull := &s.pull[s.input[cone.Origin[i].Index]]
		parts[at] = part{at, pull, *pull / c.Tilt[at], math.Abs(c.Tilt[at]) * (cone.Hi[i] - cone.Lo[i])}
		height += c.Slope * parts[at].rise
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(b.key, a.key) })
	for _, p := range parts {
		share := 0.0
		if height > 0 && p.rise > 0 {
			share, height = min(height/p.rise, 1), height-p.rise
		}
		c.Tilt[p.at] *= share - c.Slope
		i, after := c.Inputs[p.at], *p.pull-s.weight[c.Neuron]*c.Tilt[p.at]
		gain += (math.Abs(*p.pull) - math.Abs(after)) * (cone.Hi[i] - cone.Lo[i]) / 2
		*p.pull = after
	}
	return gain
}

// lift proves the intercepts of a trial's cuts, corrects their gains, and renumbers their inputs.
func (s *separator) lift(ctx context.Context, t *trial, b *Brancher) {
	t.cone.Straddle(t.cuts)
	b.goal = everyOutput(t.cone.Region, s.tuning)
	cells := b.seeds(b.goal.Open, b.scales())
	b.load(cells)
	schedule := b.goal.Tuned().Lift
	if t.cone.Free() == 0 {
		schedule.Steps = 0
	}
	b.optimise(ctx, cells, schedule, math.Inf(1))
	proved := b.host.Prove(b.fill(&b.proved, cells), b.goal.Open) // cell i is case i
	for at := range t.cuts {
		c, r := &t.cuts[at], s.region
		offBound, onBound := proved[at], proved[len(t.cuts)+at]
		c.Intercept = -min(offBound, onBound)
		excess := c.Intercept + c.Slope*r.Lo[c.Neuron]
		for k, i := range c.Inputs {
			excess += c.Tilt[k] * (t.cone.Lo[i] + t.cone.Hi[i]) / 2
			c.Inputs[k] = s.input[t.cone.Origin[i].Index]
		}
		t.gains[at] -= s.weight[c.Neuron] * excess
		if !roundoff.Finite(offBound) || !roundoff.Finite(onBound) {
			t.gains[at] = 0
		} else if r.Log != nil && t.gains[at] > 0 {
			c.Fact = b.noteCut(r, c, at, len(t.cuts)+at)
		}
	}
}

// pick returns the cuts that are worth their price.
func (s *separator) pick(trials []*trial, gap float64) (cuts []layered.Cut) {
	price := cutPrice * gap / float64(s.region.Entries())
	for _, t := range trials {
		for at, c := range t.cuts {
			if t.gains[at] > price*float64(len(c.Inputs)) {
				cuts = append(cuts, c)
			}
		}
	}
	return cuts
}
