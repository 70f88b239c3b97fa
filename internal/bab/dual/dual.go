// Package dual is branch and bound on the neurons, with a node in each SIMD lane, bounded by β-CROWN. The same
// passes bound the root by α-CROWN, find cuts, and refine the bounds of neurons.
//
// A child starts from its parent's slopes and multipliers. A ReLU's score is its coefficient times the geometric mean
// of how far its chord must drop in each child, and the best few are tried with one backward pass each.
//
// A cut replaces a ReLU's chord by a plane that also depends on the inputs, relu(z) ≤ s·z + v·x + t. The vector v is
// chosen to cancel the input coefficients of the root's bound, and two backward passes prove t. On a first layer
// these are the cuts of Anderson et al. (2020). Refinement gives each bound of each unstable neuron a small tree on
// the layers before it, with budgets that grow until a round closes little of the root's gap.
package dual

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Brancher splits neurons and bounds a node in each SIMD lane by β-CROWN: gradient ascent on the slopes and on
// the multipliers of its splits (Wang et al., NeurIPS 2021). Each case has a tree of its own.
// A child starts from its parent's parameters, so a few steps suffice.
type Brancher struct {
	rule     Rule
	leaves   *Leaves
	mirrored bool // the cases are the sides of neurons; see [layered.Region.Mirror]

	batcher
	cutNet      *layered.Net
	cuts        []int   // of that net; see [crown.CutSlots]
	shortlisted []piece // see shortlist
	change      crown.Change
	lead        attack.Point
	made        []*cell // by the last call of children
	program     lpsplit.Program
}

// A cell is the state of a node of Brancher.
type cell struct {
	index      int // of its case
	path       *branch.Path
	pieces     []piece
	params     crown.Params
	weights    []float64 // of its mix
	scales     []float32
	candidates []candidate // the neurons most worth splitting, best first
	parent     int         // its place in the batch that made it
	bound      float64     // in float32, so not proved
	margin     float64     // the true one at the bound's minimiser
	point      []float64   // that minimiser, if it is wanted
}

// cellOverhead is about the bytes of a cell, its node and its candidates.
const cellOverhead = 384

func cellBytes(slots int) int { return cellOverhead + 4*slots }

func (c *cell) bytes() int { return cellBytes(len(c.params.Values)) }

// New returns one worker's brancher. All workers share leaves. The device may be nil.
func New(g *branch.Goal, rule Rule, leaves *Leaves, device crown.Device) *Brancher {
	if !rule.suitsDevice() {
		device = nil
	}
	return &Brancher{batcher: batcher{goal: g, device: device}, rule: rule, leaves: leaves}
}

// Batch implements [bab.Brancher].
func (b *Brancher) Batch() int { return b.place() / 2 }

// Roots implements [bab.Brancher].
func (b *Brancher) Roots(ctx context.Context, out *bab.Harvest) {
	out.Bounded += len(b.goal.Open)
	b.harvest(ctx, b.roots(ctx, 0), out)
}

// Branch implements [bab.Brancher].
func (b *Brancher) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	cells := make([]*cell, len(parents))
	for p, node := range parents {
		cells[p] = node.State.(*cell)
	}
	out.Bounded += 2 * len(parents)
	b.harvest(ctx, b.children(ctx, cells, b.threshold()), out)
}

// threshold returns the margin below which a point becomes the lead.
func (b *Brancher) threshold() float64 {
	if b.lead.X == nil {
		return math.Inf(1)
	}
	return b.lead.Margin
}

// Lead returns the minimiser that came nearest to a counterexample since the last call, as a start
// for the attack. Its X is nil if there was none.
func (b *Brancher) Lead() (p attack.Point) {
	p, b.lead = b.lead, attack.Point{}
	return p
}

// harvest offers the points of open cells, and keeps the cells that can be split.
func (b *Brancher) harvest(ctx context.Context, open []*cell, out *bab.Harvest) {
	for _, c := range open {
		if p := (attack.Point{X: c.point, Case: c.index, Margin: c.margin}); p.X != nil {
			c.point = nil
			if p.Margin <= 0 {
				b.goal.Referee.Offer(b.goal.Region, p)
			} else if p.Margin < b.threshold() {
				b.lead = p
			}
		}
		if len(c.candidates) > 0 {
			out.Keep(c.parent, &bab.Node{State: c, Bytes: c.bytes(), Bound: c.bound, Margin: c.margin})
		} else if !b.leaves.settle(ctx, &b.program, c.index, c.path) {
			out.Abandon()
		}
	}
}

// roots bounds each open case, and returns those that stay open. Here and in children, a cell has
// its point if its margin is at most below. Once ctx ends, further cases stay open with no bound.
func (b *Brancher) roots(ctx context.Context, below float64) (open []*cell) {
	scales := b.scales()
	for cases := range slices.Chunk(b.goal.Open, max(b.place(), hostLanes)) {
		cells := b.seeds(cases, scales)
		if ctx.Err() != nil && cases[0] != b.goal.Open[0] {
			for _, c := range cells {
				c.bound, c.margin = math.Inf(-1), math.NaN()
			}
			open = append(open, cells...)
			continue
		}
		open = append(open, b.bound(ctx, cells, b.goal.Tuned().Root, below)...)
	}
	return open
}

// seeds returns a cell with no splits for each case.
func (*Brancher) seeds(cases []int, scales []float32) []*cell {
	cells := make([]*cell, len(cases))
	for i, c := range cases {
		cells[i] = &cell{index: c, scales: scales}
	}
	return cells
}

// bound optimises cells as they are, and returns those that stay open.
func (b *Brancher) bound(ctx context.Context, cells []*cell, s crown.Schedule, below float64) []*cell {
	b.load(cells)
	b.optimise(ctx, cells, s, 0)
	return b.survivors(ctx, cells, below, b.bounder.Best)
}

// children splits up to Batch cells, and returns the parts that stay open.
func (b *Brancher) children(ctx context.Context, parents []*cell, below float64) []*cell {
	cells := make([]*cell, 0, 2*len(parents))
	for p, parent := range parents {
		for range 2 {
			child := *parent
			child.parent, cells = p, append(cells, &child)
		}
	}
	b.load(cells)
	b.split(cells)
	b.made = cells
	b.optimise(ctx, cells, b.scheduleFor(cells), 0)
	b.release()
	return b.survivors(ctx, cells, below, b.keep)
}

// scaleCases is how many cases the scales are measured on.
const scaleCases = 16

// scales returns, for each layer, the typical size of a neuron's coefficient, which is also that of
// the multiplier of a split. Parameters in those units all take steps of one size.
func (b *Brancher) scales() []float32 {
	r, a := b.goal.Region, &b.host.Ascent
	cells := b.seeds(b.goal.Open[:min(len(b.goal.Open), scaleCases)], make([]float32, len(r.Layers)))
	b.host.Load(b.fill(&b.loaded, cells))
	b.host.Backward()
	scales := make([]float32, len(r.Layers))
	for k, l := range r.Layers {
		sum := 0.0
		for _, v := range a.Rows(a.Saved, l.Slot, l.Free) {
			sum += float64(v) * float64(v)
		}
		if scale := 2 * math.Sqrt(sum/float64(l.Free*len(cells))); r.Cuts != nil && k == len(r.Layers)-2 {
			scales[k] = 1 // each cut is scaled already
		} else if scale < math.MaxFloat32 {
			scales[k] = float32(scale)
		}
	}
	return scales
}

// optimise raises the bounds of the loaded cells until all are above enough or the steps are spent.
func (b *Brancher) optimise(ctx context.Context, cells []*cell, s crown.Schedule, enough float64) {
	s.Run(func() bool {
		progress := b.bounder.Backward()
		for lane, c := range cells {
			c.bound = float64(progress.BestBounds[lane])
			if progress.Improved[lane] > 0 {
				c.weights = b.loaded.Mixes[lane].Keep()
			}
		}
		done := float64(slices.Min(progress.BestBounds[:len(cells)])) > enough
		return !done && ctx.Err() == nil
	}, b.bounder.Step)
}

// A keeper returns the best parameters of some lanes.
type keeper func(lanes []int) []crown.Params

// survivors returns the optimised cells that float64 does not prove empty, ready to be split, with the
// parameters that keep gives their lanes.
func (b *Brancher) survivors(ctx context.Context, cells []*cell, below float64, keep keeper) []*cell {
	b.close(cells)
	open, lanes := those(cells, func(c *cell) bool { return !(c.bound > 0) })
	if len(open) == 0 {
		return nil
	}
	give(open, keep(lanes))
	b.rule.nominate(b, open, lanes)
	margins := b.bounder.Margins()
	for i, c := range open {
		c.margin = float64(margins[lanes[i]])
	}
	b.keepPoints(open, lanes, below)
	if !b.failed() {
		return open
	}
	// Whatever splits the failed device led to, the cells still cover their parents. The CPU bounds them again.
	var again []*cell
	for some := range slices.Chunk(open, b.place()) {
		again = append(again, b.bound(ctx, some, b.goal.Tuned().Root, below)...)
	}
	return again
}

// close leaves a positive bound only to the cells for which float64 confirms it.
func (b *Brancher) close(cells []*cell) {
	hopeful, lanes := those(cells, func(c *cell) bool { return c.bound > 0 })
	b.proveBest(hopeful, lanes, func(lane int, c *cell, proved float64) {
		if !crown.Proves(proved) {
			c.bound = 0
		} else {
			b.note(lane, c)
		}
	})
}

// those returns the cells that pass a test, and their places.
func those(cells []*cell, test func(*cell) bool) (some []*cell, lanes []int) {
	some, lanes = make([]*cell, 0, len(cells)), make([]int, 0, len(cells))
	for lane, c := range cells {
		if test(c) {
			some, lanes = append(some, c), append(lanes, lane)
		}
	}
	return some, lanes
}

// keepPoints gives points to the cells whose margin is at most below: to those with the lowest
// margins, if there are more than a batch on the CPU could have.
func (b *Brancher) keepPoints(cells []*cell, lanes []int, below float64) {
	_, wanted := those(cells, func(c *cell) bool { return c.margin <= below })
	if len(wanted) > hostLanes {
		slices.SortFunc(wanted, func(i, j int) int { return cmp.Compare(cells[i].margin, cells[j].margin) })
		wanted = wanted[:hostLanes]
	}
	for _, i := range wanted {
		cells[i].point = b.bounder.Point(lanes[i])
	}
}
