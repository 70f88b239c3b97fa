package branch

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bound"
	"github.com/lodestar-verifier/lodestar/internal/kernel"
	"github.com/lodestar-verifier/lodestar/internal/search"
)

// Dual is the brancher that splits ReLUs and bounds a node in each SIMD lane, by ascent on the
// slopes and the multipliers of its splits (Wang et al., "Beta-CROWN", NeurIPS 2021). Each case has a
// tree of its own. A child starts from its parent's parameters, so a few steps suffice.
type Dual struct {
	goal   *Goal
	rule   Rule
	leaves *Leaves

	ascent       bound.Ascent[float32]
	exact        bound.Pass[float64]
	mixes        []bound.Mix
	coefficients []float32 // [slot][lane], at each lane's best bound
	cuts         []int     // see cutSlots
	smooth       []piece   // see shortlist
	undo         []overwrite
	lead         attack.Point
	made         []*cell // by the last call of children
	program      triangles
}

// A cell is the state of a node of Dual.
type cell struct {
	index      int // of its case
	phases     *split
	pieces     []piece
	params     []float32 // by slot; nil for the starting slopes
	weights    []float64 // of its mix
	scales     []float32
	candidates []candidate // the ReLUs most worth splitting, best first
	parent     int         // its place in the batch that made it
	bound      float64     // in float32, so not proved
	margin     float64     // the true one at the bound's minimiser
	point      []float64   // that minimiser, if it is wanted
}

func cellBytes(slots int) int { return 384 + 4*slots }

// NewDual returns one worker's brancher. All workers share leaves.
func NewDual(g *Goal, rule Rule, leaves *Leaves) *Dual {
	return &Dual{goal: g, rule: rule, leaves: leaves}
}

// lanes is how many cells are bounded at once: the width of the kernels' widest tile.
const lanes = 64

// The root's schedule is longer than a child's, which starts from its parent's parameters.
var (
	rootSchedule  = bound.Schedule{Steps: 24, Rate: 0.4, Decay: 0.9}
	childSchedule = bound.Schedule{Steps: 6, Rate: 0.2, Decay: 0.85}
)

// Batch implements [search.Brancher].
func (b *Dual) Batch() int { return lanes / 2 }

// Roots implements [search.Brancher].
func (b *Dual) Roots(ctx context.Context, out *search.Harvest) {
	out.Bounded += len(b.goal.Open)
	b.harvest(ctx, b.roots(ctx, 0), out)
}

// Branch implements [search.Brancher].
func (b *Dual) Branch(ctx context.Context, parents []*search.Node, out *search.Harvest) {
	cells := make([]*cell, len(parents))
	for p, node := range parents {
		cells[p] = node.State.(*cell)
	}
	out.Bounded += 2 * len(parents)
	b.harvest(ctx, b.children(ctx, cells, b.threshold()), out)
}

// threshold returns the margin below which a point becomes the lead.
func (b *Dual) threshold() float64 {
	if b.lead.X == nil {
		return math.Inf(1)
	}
	return b.lead.Margin
}

// Lead returns the minimiser that came nearest to a counterexample since the last call, as a start
// for the attack. Its X is nil if there was none.
func (b *Dual) Lead() (p attack.Point) {
	p, b.lead = b.lead, attack.Point{}
	return p
}

// harvest offers the points of open cells, and keeps the cells that can be split.
func (b *Dual) harvest(ctx context.Context, open []*cell, out *search.Harvest) {
	for _, c := range open {
		if p := (attack.Point{X: c.point, Case: c.index, Margin: c.margin}); p.X != nil {
			if c.point = nil; p.Margin <= 0 {
				b.goal.Referee.Offer(b.goal.Region, p)
			} else if p.Margin < b.threshold() {
				b.lead = p
			}
		}
		if len(c.candidates) > 0 {
			out.Keep(c.parent, &search.Node{State: c, Bytes: cellBytes(len(c.params)), Bound: c.bound, Margin: c.margin})
		} else if !b.leaves.settle(ctx, &b.program, c.index, c.phases) {
			out.Abandon()
		}
	}
}

// roots bounds each open case, and returns those that stay open. Here and in children, a cell has
// its point if its margin is at most below. Once ctx ends, further cases stay open with no bound.
func (b *Dual) roots(ctx context.Context, below float64) (open []*cell) {
	scales := b.scales()
	for cases := range slices.Chunk(b.goal.Open, lanes) {
		cells := b.seeds(cases, scales)
		if ctx.Err() != nil && cases[0] != b.goal.Open[0] {
			for _, c := range cells {
				c.bound, c.margin = math.Inf(-1), math.NaN()
			}
			open = append(open, cells...)
			continue
		}
		b.load(cells)
		b.optimise(ctx, cells, rootSchedule, 0)
		open = append(open, b.survivors(cells, below)...)
	}
	return open
}

// seeds returns a cell with no splits for each case.
func (*Dual) seeds(cases []int, scales []float32) []*cell {
	cells := make([]*cell, len(cases))
	for i, c := range cases {
		cells[i] = &cell{index: c, scales: scales}
	}
	return cells
}

// children splits up to Batch cells, and returns the parts that stay open.
func (b *Dual) children(ctx context.Context, parents []*cell, below float64) []*cell {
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
	b.optimise(ctx, cells, scheduleFor(cells), 0)
	return b.survivors(cells, below)
}

// scales returns, for each layer, the typical size of a neuron's coefficient, which is also that of
// the multiplier of a split. Parameters in those units all take steps of one size.
func (b *Dual) scales() []float32 {
	r, a := b.goal.Region, &b.ascent
	cells := b.seeds(b.goal.Open[:min(len(b.goal.Open), 16)], make([]float32, len(r.Layers)))
	b.load(cells)
	a.Backward(a.SeedMixes(b.mixes))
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

// load puts a cell in each lane of the optimiser.
func (b *Dual) load(cells []*cell) {
	a := &b.ascent
	if a.Net != b.goal.Region.Net {
		a.Load(b.goal.Region)
		a.RelaxAll(b.goal.Region)
		b.cuts = cutSlots(a.Net)
	}
	a.Start(bound.Phases, len(cells))
	b.mixes = place(&a.Pass, b.goal, cells, b.mixes)
}

// place gives the first lanes of a pass the bounds and parameters of cells, and returns their mixes.
func place[T kernel.Float](p *bound.Pass[T], g *Goal, cells []*cell, mixes []bound.Mix) []bound.Mix {
	r, w := g.Region, p.Width
	p.Scales = cells[0].scales
	confine(p, cells)
	for slot, j := range r.Slots {
		lo, hi := T(min(r.Lo[j], 0)), T(max(r.Hi[j], 0))
		for lane := range cells {
			p.Lo[slot*w+lane], p.Hi[slot*w+lane] = lo, hi
		}
	}
	mixes = slices.Grow(mixes[:0], len(cells))[:len(cells)]
	for lane, c := range cells {
		mixes[lane].Reset(g.Cases[c.index], c.weights)
		for slot, v := range c.params {
			p.Params[slot*w+lane] = T(v)
		}
		if c.params == nil {
			for _, l := range r.Layers {
				for i := 0; i < l.Free && l.IsReLU(); i++ {
					p.Params[(l.Slot+i)*w+lane] = T(l.Func.Relax(r.Lo[l.Start+i], r.Hi[l.Start+i]).Lower.Start)
				}
			}
		}
		for s := range c.phases.all {
			if at := int(s.slot)*w + lane; s.on {
				p.Lo[at] = 0
			} else {
				p.Hi[at] = 0
			}
		}
	}
	return mixes
}

// optimise raises the bounds of the loaded cells until all are above enough or the steps are spent, and
// leaves each cell its best parameters.
func (b *Dual) optimise(ctx context.Context, cells []*cell, s bound.Schedule, enough float64) {
	a := &b.ascent
	b.coefficients = kernel.Zeros(b.coefficients, len(a.Saved))
	for step, rate := 0, s.Rate; ; step, rate = step+1, rate*s.Decay {
		top := a.SeedMixes(b.mixes)
		a.Backward(top)
		a.Kernels.Blend(b.coefficients, a.Saved, a.Improved, a.Width)
		for lane, c := range cells {
			if a.Improved[lane] > 0 {
				c.weights = b.mixes[lane].Keep()
			}
		}
		if step == s.Steps || float64(slices.Min(a.BestBounds[:len(cells)])) > enough || ctx.Err() != nil {
			break
		}
		a.Step(top, rate)
		a.ClimbMixes(b.mixes, rate)
	}
	for lane, c := range cells {
		c.params, c.bound = make([]float32, a.Free()), float64(a.BestBounds[lane])
		for slot := range c.params {
			c.params[slot] = a.Best[slot*a.Width+lane]
		}
	}
}

// survivors returns the optimised cells that float64 does not prove empty, ready to be split.
func (b *Dual) survivors(cells []*cell, below float64) (open []*cell) {
	a := &b.ascent
	hopeful := slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool { return !(c.bound > 0) })
	for i, proved := range b.prove(hopeful) {
		if !bound.Proves(proved) {
			hopeful[i].bound = 0
		} else {
			b.note(i, hopeful[i])
		}
	}
	if !slices.ContainsFunc(cells, func(c *cell) bool { return c.bound <= 0 }) {
		return nil
	}
	b.nominate(cells)
	a.Corner()
	a.Evaluate()
	for lane, c := range cells {
		if c.bound > 0 {
			continue
		}
		margin, _ := a.Worst(lane, b.goal.Cases[c.index])
		if c.margin = float64(margin); c.margin <= below {
			c.point = a.Point(a.Values, lane)
		}
		open = append(open, c)
	}
	return open
}

// prove returns, until its next call, the rounding-safe bounds that the parameters of cells give.
func (b *Dual) prove(cells []*cell) []float64 {
	e := &b.exact
	if len(cells) == 0 {
		return nil
	}
	if e.Net != b.goal.Region.Net {
		e.Load(b.goal.Region)
		e.RelaxAll(b.goal.Region)
	}
	e.Start(bound.Phases, len(cells))
	b.mixes = place(e, b.goal, cells, b.mixes)
	e.Backward(e.SeedMixes(b.mixes))
	return e.Bounds[:len(cells)]
}
