// Package quadsplit is branch and bound on a small net of smooth functions, with the second-order bounds of package
// quadratic. It splits inputs and neurons alike. A node costs as much as hundreds with lines, so it pays where those
// would need millions: with more than a few inputs. Its trees cannot be saved, and it writes no certificate.
package quadsplit

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/quadratic"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// The brancher's tuning.
const (
	leastGain    = 0.2 // the share of a node's gap that a bound must close, for the node to be bounded again
	mixRate      = 0.3 // the first step of a mix; the n-th is that over √n
	middleShare  = 0.6 // of the way from a neuron's mean to the middle of its range, at which it is split
	mostFailures = 3   // nodes in a row that get no bound, before the last is abandoned
)

// A Brancher gives each case a tree of its own.
type Brancher struct {
	goal      *branch.Goal
	bounder   quadratic.Bounder
	narrower  crown.Narrower
	intervals forward.Intervals
	blames    []float64 // of each input and free neuron
	outputs   []float64 // of one case
	work      float64
}

// A cell is the state of a node. The bounds of its region hold for the points in it that meet its case.
type cell struct {
	region   *layered.Region
	index    int // of its case
	mix      crown.Mix
	guesses  []quadratic.Guess
	bound    float64 // the last that it or an ancestor had
	bounds   int     // how many those were
	failures int     // nodes in a row that had none

	neuron int // to split
	at     float64
}

func (c *cell) clone() *cell {
	twin := *c
	twin.region, twin.guesses = c.region.Clone(), slices.Clone(c.guesses)
	twin.mix.Weights = slices.Clone(c.mix.Weights)
	return &twin
}

func (c *cell) bytes() int {
	const nodeBytes, neuronBytes = 384, 40
	return nodeBytes + neuronBytes*c.region.Size()
}

// New returns one worker's brancher, for a goal whose region is folded and suits package quadratic.
func New(g *branch.Goal) *Brancher {
	return &Brancher{goal: g, blames: make([]float64, g.Region.Output().Start)}
}

// Batch implements [bab.Brancher].
func (b *Brancher) Batch() int { return 1 }

// Work implements [branch.Meter].
func (b *Brancher) Work() float64 { return b.work }

// Roots implements [bab.Brancher]. Of many cases it leaves all but the first to be bounded in later turns.
func (b *Brancher) Roots(ctx context.Context, out *bab.Harvest) {
	for i, index := range b.goal.Open {
		r := b.goal.Region.Clone()
		c := &cell{region: r, index: index, guesses: quadratic.FirstGuesses(r), bound: math.Inf(-1), neuron: -1}
		c.mix.Reset(b.goal.Cases[index], nil)
		if i == 0 {
			b.visit(ctx, c, out, 0)
		} else {
			out.Keep(0, &bab.Node{State: c, Bytes: c.bytes(), Bound: c.bound})
		}
	}
}

// Branch implements [bab.Brancher].
func (b *Brancher) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	for p, parent := range parents {
		upper := parent.State.(*cell)
		if upper.neuron >= 0 {
			upper.guesses[upper.neuron].Held = true
			lower := upper.clone()
			lower.region.Hi[upper.neuron], upper.region.Lo[upper.neuron] = upper.at, upper.at
			b.visit(ctx, lower, out, p)
		}
		b.visit(ctx, upper, out, p)
	}
}

// visit bounds a cell and narrows it, in turns, for as long as that pays. It keeps the cell if it stays open.
func (b *Brancher) visit(ctx context.Context, c *cell, out *bab.Harvest, parent int) {
	out.Bounded++
	r, margin := c.region, math.Inf(1)
	for gaining := true; gaining && ctx.Err() == nil; {
		if !b.tighten(r) {
			return
		}
		bound := b.bounder.Bound(ctx, r.AsFolded(), c.mix, c.guesses)
		b.work += branch.BoxWork(r) + branch.QuadraticWork(b.bounder.Effort())
		if crown.Proves(bound) {
			return
		}
		if ctx.Err() != nil {
			break
		}
		if math.IsInf(bound, -1) {
			c.failures++
			break
		}
		b.bounder.Revise(c.guesses, b.blames)
		if !b.bounder.Narrow(r) {
			return
		}
		gaining = bound > (1-leastGain)*c.bound
		c.bound, c.failures = bound, 0
		c.bounds++
		margin = b.try(c)
	}
	if c.failures >= mostFailures || !b.choose(c) {
		out.Abandon()
		return
	}
	out.Keep(parent, &bab.Node{State: c, Bytes: c.bytes(), Bound: c.bound, Margin: margin})
}

// tighten bounds the free neurons again by intervals and by lines. It reports false if the region is empty.
func (b *Brancher) tighten(r *layered.Region) bool {
	pass, last := &b.narrower.Exact, len(r.Layers)-2
	pass.Load(r)
	for k := 1; k <= last; k++ {
		if !b.intervals.Enclose(r, k) || k > 1 && !b.narrower.NarrowDense(r, k, nil) {
			return false
		}
		if k < last {
			pass.Relax(r, k)
		}
	}
	return true
}

// try runs the net where the inputs are guessed to be, and returns the margin there. It offers the point if that seems
// to meet the case, and shifts the mix towards the highest outputs.
func (b *Brancher) try(c *cell) float64 {
	r, net := c.region, &b.narrower.Exact.Lanes
	net.SetLanes(1)
	clear(net.Values)
	for i, x := range b.bounder.Point() {
		net.Values[i*net.Width] = min(max(x, r.Lo[i]), r.Hi[i])
	}
	net.Evaluate()
	b.outputs = b.outputs[:0]
	for _, row := range c.mix.Rows {
		b.outputs = append(b.outputs, net.Values[(r.Output().Start+row)*net.Width])
	}
	c.mix.Climb(b.outputs, mixRate/math.Sqrt(float64(c.bounds)))
	margin := slices.Max(b.outputs)
	if margin <= 0 {
		b.goal.Referee.Offer(r, attack.Point{X: net.Point(net.Values, 0), Case: c.index, Margin: margin})
	}
	return margin
}

// choose gives a cell the split of what is most to blame, or of the widest range if it got no bound. It reports false
// if no range can be divided.
func (b *Brancher) choose(c *cell) bool {
	r, top := c.region, math.Inf(-1)
	c.neuron = -1
	for j, blame := range b.blames {
		lo, hi := r.Lo[j], r.Hi[j]
		if c.failures > 0 {
			blame = hi - lo
		}
		at := (1-middleShare)*min(max(c.guesses[j].Mean, lo), hi) + middleShare*(lo/2+hi/2)
		if blame > top && lo < at && at < hi {
			top = blame
			c.neuron, c.at = j, at
		}
	}
	return c.neuron >= 0
}
