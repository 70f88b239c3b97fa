// Package dual is branch and bound on the neurons, with a node in each SIMD lane, bounded by β-CROWN. The same
// passes bound the root by α-CROWN, find cuts, and refine the bounds of neurons.
//
// A child starts from its parent's slopes and multipliers. A ReLU's score is its coefficient times the geometric mean
// of how far its chord must drop in each child, and the best few are tried with one backward pass each. Most children
// that close do so in that pass, and only the others are optimised.
//
// A cut replaces a ReLU's chord by a plane that also depends on the inputs, relu(z) ≤ s·z + v·x + t. The vector v is
// chosen to cancel the input coefficients of the root's bound, and two backward passes prove t. On a first layer
// these are the cuts of Anderson et al. (2020). Refinement gives each bound of each unstable neuron a small tree on
// the layers before it, with budgets that grow until a round closes little of the root's gap.
//
// Cuts do most for the bound that they are aimed at, so a case, or a node with a large subtree, gets its own. With a
// [Memo], each leaf leaves its parameters as a hint, which a search of a changed network tries before any others.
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
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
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
	made        [][2]*cell // the children of each parent of the last Branch
	program     lpsplit.Program

	memo   *Memo     // nil for none
	closed []*cell   // with a hint, since the list was last emptied
	values []float32 // of one hint
}

// A cell is the state of a node of Brancher.
type cell struct {
	index   int // of its case
	path    *branch.Path
	pieces  []piece
	params  crown.Params
	weights []float64 // of its mix
	*relaxation
	sinceCuts  int          // the splits since its cuts were aimed
	hint       *splits.Hint // to try first; once it is closed, the one that closed it
	passing    bool         // on the way to leaves with hints, and so not to be bounded
	candidates []candidate  // the neurons most worth splitting, best first
	due        bool         // for cuts of its own, before it is split
	parent     int          // its place in the batch that made it
	bound      float64      // in float32, so not proved
	margin     float64      // the true one at the bound's minimiser
	point      []float64    // that minimiser, if it is wanted
}

// cellOverhead is about the bytes of a cell, its node and its candidates.
const cellOverhead = 384

func cellBytes(slots int) int { return cellOverhead + 4*slots }

func (c *cell) bytes() int { return cellBytes(len(c.params.Values)) }

// node returns the node of an open cell. One that is due for cuts will share them with no other.
func (c *cell) node() *bab.Node {
	n := &bab.Node{State: c, Group: c.relaxation, Shared: c.shared, Bytes: c.bytes(), Bound: c.bound, Margin: c.margin}
	if c.due {
		n.Group, n.Shared = c, 0
	}
	return n
}

// New returns one worker's brancher. All workers share leaves. The device may be nil.
func New(g *branch.Goal, rule Rule, leaves *Leaves, device crown.Device) *Brancher {
	if !rule.suitsDevice() {
		device = nil
	}
	return &Brancher{batcher: batcher{goal: g, device: device}, rule: rule, leaves: leaves}
}

// Remember makes b write and read hints through a memo.
func (b *Brancher) Remember(m *Memo) { b.memo = m }

// Batch implements [bab.Brancher].
func (b *Brancher) Batch() int {
	lanes := b.place()
	if b.onDevice || lanes == 0 || b.rule.trials() == 1 {
		return lanes / 2
	}
	return b.goal.Tuned().Parents
}

// Roots implements [bab.Brancher].
func (b *Brancher) Roots(ctx context.Context, out *bab.Harvest) {
	out.Bounded += len(b.goal.Open)
	b.closed = nil
	b.harvest(ctx, b.roots(ctx, 0), out)
}

// Branch implements [bab.Brancher].
func (b *Brancher) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	cells := make([]*cell, len(parents))
	for p, node := range parents {
		cells[p] = node.State.(*cell)
		cells[p].parent = p
		if cells[p].due {
			b.recut(ctx, cells[p])
		}
	}
	out.Bounded += 2 * len(parents)
	b.closed = nil
	b.made = slices.Grow(b.made[:0], len(parents))[:len(parents)]
	for some := range byRelaxation(cells) {
		b.harvest(ctx, b.children(ctx, some, b.threshold()), out)
	}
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
			c.due = b.deservesCuts(c)
			out.Keep(c.parent, c.node())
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
func (b *Brancher) seeds(cases []int, scales []float32) []*cell {
	cells := make([]*cell, len(cases))
	shared := newRelaxation(b.goal.Region, scales)
	for i, c := range cases {
		cells[i] = &cell{index: c, relaxation: shared}
		if c != b.goal.Aim || shared.region.Cuts == nil {
			cells[i].sinceCuts = b.goal.Tuned().CutInterval
		}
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
	for _, parent := range parents {
		for range 2 {
			child := *parent
			child.sinceCuts++
			cells = append(cells, &child)
		}
		if b.made != nil {
			b.made[parent.parent] = [2]*cell(cells[len(cells)-2:])
		}
	}
	if b.onDevice || b.rule.trials() == 1 {
		b.load(cells)
		b.split(cells)
		b.bounder.Apply(&b.change)
		b.optimise(ctx, cells, b.scheduleFor(cells), 0)
		b.release()
		return b.survivors(ctx, cells, below, b.keep)
	}
	for some := range slices.Chunk(cells, hostLanes) {
		b.load(some)
		b.split(some)
		b.adopt(some)
	}
	cells = b.dropClosed(cells)
	if len(cells) == 0 {
		return nil
	}
	return b.bound(ctx, cells, b.scheduleFor(cells), below)
}

// adopt gives the loaded cells parameters of their own, with the settings of the change.
func (b *Brancher) adopt(cells []*cell) {
	for _, c := range cells {
		if c.params.Values == nil {
			c.params.Values = c.starting()
		}
		c.params = crown.Params{Values: slices.Clone(c.params.Values)}
	}
	for _, s := range b.change.Settings {
		cells[s.Lane].params.Values[s.Slot] = s.Value
	}
}

// dropClosed returns the cells but for those whose bound is positive, if float64 confirms that with their own
// parameters.
func (b *Brancher) dropClosed(cells []*cell) []*cell {
	hopeful, _ := those(cells, func(c *cell) bool { return c.bound > 0 })
	b.prove(hopeful, b.confirm)
	return slices.DeleteFunc(cells, func(c *cell) bool { return c.bound > 0 })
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
	b.proveBest(hopeful, lanes, b.confirm)
}

// confirm is the [verdict] on a cell whose float32 bound is positive.
func (b *Brancher) confirm(lane int, c *cell, proved float64) {
	if !crown.Proves(proved) {
		c.bound = 0
		return
	}
	b.record(lane, c)
}

// record makes the cell in a lane of the last proof a leaf: of the certificate, and of the tree to be saved.
func (b *Brancher) record(lane int, c *cell) {
	b.note(lane, c)
	if b.memo.Saves() && !b.onDevice {
		c.hint, c.params = b.hint(lane, c), crown.Params{}
		b.closed = append(b.closed, c)
	}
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
