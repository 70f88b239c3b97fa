// Package inputsplit is branch and bound on the inputs. It halves the box, bounds every unstable neuron again by
// CROWN, and clips each half to where a counterexample could lie.
//
// The input to split is the one most to blame for the looseness of the bound: each unstable neuron costs its
// coefficient times its gap, and an input answers for its share of that neuron's width. Neurons that turn stable are
// pruned and then folded away, unless the net is so deep that folding's error terms would matter. If a few unstable
// ReLUs outlast several splits, linear programs try their phases instead.
package inputsplit

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/enumerate"
	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/difference"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Brancher splits the box. All open cases share each node's neuron bounds. As the
// boxes shrink and neurons turn stable, it folds them away, so that deep nodes cost microseconds.
type Brancher struct {
	goal       *branch.Goal
	tuning     *branch.Tuning
	narrower   crown.Narrower
	tightener  crown.Tightener
	pruner     reduce.Pruner
	intervals  forward.Intervals
	folder     reduce.Folder
	clipper    clipper
	program    lpsplit.Program
	enumerator enumerate.Enumerator
	linker     *difference.Linker // nil unless the goal has pairs
	crowded    bool               // the current box is; see crowded.go
	// shares has, for each slot, each input's part in the width of the neuron's linear bounds.
	shares []float64
	scores []float64
	work   float64
	rest   rest
	swept  int // nodes
}

// A box is the state of a node of Brancher. Its bounds hold for the counterexamples in it.
type box struct {
	region  *layered.Region
	cases   []openCase
	input   int   // to split
	further []int // inputs at which its halves are split again before they are bounded

	unstable int // neurons
	fewest   int // unstable neurons of any node from the root to this one; measuring again can add some
	stalls   int // splits in a row that have not lowered fewest
}

type openCase struct {
	index   int
	weights []float64 // of its best mix
}

// New returns one worker's brancher.
func New(g *branch.Goal) *Brancher {
	b := &Brancher{goal: g, tuning: g.Tuned()}
	b.clipper.ascent = &b.narrower.Exact
	b.clipper.schedule = b.tuning.Clip
	if g.Pairs != nil {
		b.linker = difference.NewLinker(g.Pairs)
		b.narrower.Exact.Branched = true
	}
	return b
}

// The limits on the variables of a folded net.
const (
	foldedPassCost = 16 // a pass through it may cost so many through the whole net, which cones would cost
	alwaysFolded   = 128
	neverFolded    = 4096
	maxFormEntries = 1 << 25
)

// FoldLimit returns how many variables the folded form of n may have before a pass through it costs
// more than bounding cone by cone.
func FoldLimit(n *layered.Net) int {
	even := math.Sqrt(foldedPassCost * float64(n.Entries()))
	return int(min(max(even, alwaysFolded), neverFolded, maxFormEntries/float64(n.Size())))
}

// Batch implements [bab.Brancher].
func (b *Brancher) Batch() int { return 2 }

// Work implements [branch.Meter].
func (b *Brancher) Work() float64 { return b.work + b.program.Work() }

// Roots implements [bab.Brancher].
func (b *Brancher) Roots(ctx context.Context, out *bab.Harvest) {
	var cases []openCase
	for _, c := range b.goal.Open {
		cases = append(cases, openCase{index: c})
	}
	r := b.goal.Region.Clone()
	if r.Dense() {
		r.Log.Abridge()
	}
	b.visit(ctx, r, &box{cases: cases, fewest: math.MaxInt}, out, 0)
}

// Branch implements [bab.Brancher].
func (b *Brancher) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	for p, parent := range parents {
		s := parent.State.(*box)
		b.divide(ctx, cutOff(s.region, s.input, s.middle()), s.further, s, out, p)
		b.divide(ctx, s.region, s.further, s, out, p)
	}
}

func (s *box) middle() float64 {
	at, _ := s.region.InputSet().Middle(s.input)
	return at
}

// bytes estimates the size of a box: its node, its two float64 bounds for each neuron, and half of its net,
// which it shares with one other box or more.
func (s *box) bytes() int {
	const nodeBytes = 256
	return nodeBytes + 16*s.region.Size() + 4*s.region.Entries()
}

// cutOff returns the part of r where input i is at most at, and leaves r the part where it is at least that.
func cutOff(r *layered.Region, i int, at float64) *layered.Region {
	lower := r.Clone()
	lower.Hi[i], r.Lo[i] = r.InputSet().Split(i, at)
	r.Log.Split(lower.Log, r.Origin[i], record.Between(lower.Hi[i], r.Lo[i]))
	return lower
}

// visit bounds one node, which owns r and is part of from, and keeps it if it stays open.
func (b *Brancher) visit(ctx context.Context, r *layered.Region, from *box, out *bab.Harvest, parent int) {
	out.Bounded++
	b.work += branch.BoxWork(r)
	intervals := b.triesIntervals(r)
	b.adapt(r, from.cases)
	if !r.InputSet().Narrow() || !b.tighten(ctx, r, intervals) {
		return
	}
	if b.linker != nil && !b.linker.Link(ctx, &b.narrower, r) {
		return
	}
	open := b.clipper.run(ctx, r, b.goal.Cases, b.unrefuted(r, from.cases))
	if intervals {
		open = b.dropEnclosed(r, open)
	}
	if len(open) == 0 || b.refutesPoints(ctx, r, open) {
		return
	}
	s := &box{region: r, input: b.choose(r, open), unstable: r.Unstable()}
	s.fewest = min(s.unstable, from.fewest)
	if s.fewest == from.fewest {
		s.stalls = from.stalls + 1
	}
	// Smooth neurons never turn stable, so only a net without them can stall.
	stalled := s.stalls >= b.tuning.Stalls && r.PiecewiseLinear()
	if stalled && s.input >= 0 {
		s.input = b.unstick(r, s.input)
	}
	discrete := b.discreteInput(r)
	if discrete >= 0 && (stalled || s.unstable == 0) {
		s.input, stalled = discrete, false
	}
	// Slack keeps a neuron unstable however small the box, and then halving gains nothing.
	frozen := 0.0
	if stalled && r.Folded {
		frozen = b.intervals.Blur(r.Net)
	}
	leaf := s.input < 0 || s.unstable == 0 && discrete < 0
	node := b.judge(ctx, s, open, frozen, leaf)
	if len(s.cases) == 0 {
		return
	}
	if s.stalls >= frozenStalls*b.tuning.Stalls && frozen > 0 {
		leaf = leaf || frozen > frozenShare*(node.Margin-node.Bound)
	}
	tryPhases := stalled && s.unstable <= b.tuning.FewUnstable
	s.region = b.compact(ctx, s, node.Margin, leaf || tryPhases)
	switch {
	case s.region == nil:
	case leaf || tryPhases && s.region.Folded || s.region.Inputs() == 0:
		b.finish(ctx, s, out)
	default:
		s.input = max(slices.Index(s.region.InputSet().Origin, r.Origin[s.input]), 0) // pruning may drop inputs
		if b.crowded && b.linker != nil && !stalled && discrete < 0 && s.region.Inputs() == r.Inputs() {
			s.further = b.chooseFurther(s.input, node)
		}
		node.State, node.Bytes = s, s.bytes()
		out.Keep(parent, node)
	}
}

// A box is a leaf once it has stalled frozenStalls times over, and slack alone explains frozenShare of the gap
// between its bound and its true margin.
const (
	frozenStalls = 2
	frozenShare  = 1.0 / 8
)

// judge offers the points of the cases that clipping left open, and hands ties to exact arithmetic unless s is a
// leaf. It gives s the cases that remain, and returns a node with their least bound and margin.
func (b *Brancher) judge(ctx context.Context, s *box, open []outcome, frozen float64, leaf bool) *bab.Node {
	node := &bab.Node{Bound: math.Inf(1), Margin: math.Inf(1)}
	b.clipper.evaluate(open)
	for _, c := range open {
		tie := branch.TieWidth(s.region, b.goal.Cases[c.index])
		if c.margin <= max(tie, frozen) {
			b.goal.Referee.Offer(s.region, attack.Point{X: b.clipper.point(c), Case: c.index, Margin: c.margin})
		}
		// Two runs gather so much slack that many a bound lies within it and is no tie.
		tied := c.bound >= -tie && (b.linker == nil || c.margin <= tie)
		if tied && !leaf && b.goal.Refute(ctx, s.region, c.index) {
			continue
		}
		node.Bound, node.Margin = min(node.Bound, c.bound), min(node.Margin, c.margin)
		s.cases = append(s.cases, c.openCase)
	}
	return node
}

// tighten bounds the unstable neurons again, and with intervals all others too. It reports false if the node is empty.
func (b *Brancher) tighten(ctx context.Context, r *layered.Region, intervals bool) bool {
	n, pass := r.Inputs(), &b.narrower.Exact
	pass.Load(r)
	b.shares = b.shares[:0]
	if !r.Dense() {
		defer pass.RelaxAll(r)
		return b.tightenSparse(ctx, r)
	}
	b.shares = append(b.shares, make([]float64, r.Free()*n)...)
	for k := 1; k < len(r.Layers)-1; k++ {
		l := &r.Layers[k]
		share := func(neurons []int) {
			for at, j := range neurons {
				shares := b.shares[(l.Slot+j-l.Start)*n:][:n]
				for i := range shares {
					both := pass.Values[i*pass.Width+2*at:]
					shares[i] = (math.Abs(both[0]) + math.Abs(both[1])) * (r.Hi[i] - r.Lo[i])
				}
			}
		}
		if intervals && !b.intervals.Enclose(r, k) || !b.narrower.NarrowDense(r, k, share) {
			return false
		}
		pass.Relax(r, k)
	}
	return !intervals || b.intervals.Enclose(r, len(r.Layers)-1)
}

// A folded net keeps its slack, so a net whose slack can still shrink is folded only once that takes at most
// foldedBlur of the margin. Until then it is measured again after every so many stalls.
const (
	foldedBlur      = 1.0 / 16
	remeasureStalls = 3
)

const (
	compactShare = 0.75 // the share of its free neurons that may be unstable in a net that is worth compacting
	coneCost     = 8    // of bounding by cones, which are cut out afresh at every node, in passes through the net
)

// compact returns the region of s without its stable neurons, if enough of them are to pay for the work, or nil
// if it turns out empty. It folds once that makes a pass cheaper than pruning does.
func (b *Brancher) compact(ctx context.Context, s *box, margin float64, leaf bool) *layered.Region {
	r := s.region
	due := r.Drifts() && s.stalls%remeasureStalls == remeasureStalls-1
	if float64(s.unstable) > compactShare*float64(r.Free()) && !leaf && !due {
		return r
	}
	if !r.Folded {
		pruned := b.pruner.Prune(r)
		r = pruned.Region
		// The checker measures again only where a box is split, and a leaf is not.
		empty := !leaf && !b.intervals.Remeasure(pruned)
		if empty {
			return nil
		}
		worth := r.Entries()
		if !r.Dense() {
			worth *= coneCost
		}
		if r.FoldedEntries() > worth && !leaf {
			return r
		}
	}
	b.folder.Limit = lpsplit.ProgramLimit(r.Net)
	folded := b.folder.Fold(ctx, r)
	if folded == nil || r.Drifts() && !leaf && b.intervals.Blur(folded.Net) > foldedBlur*margin {
		return r
	}
	return folded.Region
}

// finish settles a node that halving cannot help.
func (b *Brancher) finish(ctx context.Context, s *box, out *bab.Harvest) {
	folded := s.region.AsFolded()
	if folded == nil {
		out.Abandon()
		return
	}
	b.program.Build(folded, b.goal.Cases)
	for _, c := range s.cases {
		if !b.program.Exhaust(ctx, b.goal.Referee, c.index, b.tuning.FewUnstable) {
			out.Abandon()
		}
	}
}
