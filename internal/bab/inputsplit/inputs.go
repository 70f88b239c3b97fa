// Package inputsplit is branch and bound on the inputs. It halves the box, bounds every unstable neuron again by
// CROWN, and clips each half to where a counterexample could lie.
package inputsplit

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Brancher is the brancher that splits the box. All open cases share each node's neuron bounds. As the
// boxes shrink and neurons turn stable, it folds them away, so that deep nodes cost microseconds.
type Brancher struct {
	goal       *branch.Goal
	narrower   crown.Narrower
	tightener  crown.Tightener
	restrictor reduce.Pruner
	encloser   forward.Intervals
	folder     reduce.Folder
	clipper    clipper
	relaxation lpsplit.Program
	// shares has, for each slot, each input's part in the width of the neuron's linear bounds.
	shares []float64
	scores []float64
}

// A box is the state of a node of Brancher. Its bounds hold for the counterexamples in it.
type box struct {
	region *layered.Region
	cases  []openCase
	input  int // to split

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
	b := &Brancher{goal: g}
	b.clipper.ascent = &b.narrower.Exact
	b.clipper.schedule = g.Tuned().Clip
	return b
}

// FoldLimit returns how many variables the folded form of n may have before a pass through it costs
// more than bounding cone by cone.
func FoldLimit(n *layered.Net) int {
	return int(min(max(math.Sqrt(16*float64(n.Entries())), 128), 4096, 1<<25/float64(n.Size())))
}

// Batch implements [bab.Brancher].
func (b *Brancher) Batch() int { return 2 }

// Roots implements [bab.Brancher].
func (b *Brancher) Roots(ctx context.Context, out *bab.Harvest) {
	var cases []openCase
	for _, c := range b.goal.Open {
		cases = append(cases, openCase{index: c})
	}
	b.visit(ctx, b.goal.Region.Clone(), &box{cases: cases, fewest: math.MaxInt}, out, 0)
}

// Branch implements [bab.Brancher].
func (b *Brancher) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	for p, parent := range parents {
		s := parent.State.(*box)
		b.visit(ctx, cutOff(s.region, s.input, s.middle()), s, out, p)
		b.visit(ctx, s.region, s, out, p)
	}
}

func (s *box) middle() float64 { return s.region.Lo[s.input]/2 + s.region.Hi[s.input]/2 }

// cutOff returns the part of r where input i is at most at, and leaves r the part where it is at least that.
func cutOff(r *layered.Region, i int, at float64) *layered.Region {
	lower := r.Clone()
	lower.Hi[i], r.Lo[i] = at, at
	r.Log.Split(lower.Log, r.Origin[i], at)
	return lower
}

// visit bounds one node, which owns r and is part of from, and keeps it if it stays open.
func (b *Brancher) visit(ctx context.Context, r *layered.Region, from *box, out *bab.Harvest, parent int) {
	out.Bounded++
	if !b.tighten(ctx, r) {
		return
	}
	open := b.clipper.run(ctx, r, b.goal.Cases, from.cases)
	if len(open) == 0 {
		return
	}
	node := &bab.Node{Bound: math.Inf(1), Margin: math.Inf(1)}
	s := &box{region: r, input: b.choose(r, open), unstable: r.Unstable()}
	s.fewest = min(s.unstable, from.fewest)
	if s.fewest == from.fewest {
		s.stalls = from.stalls + 1
	}
	if s.stalls >= b.goal.Tuned().Stalls && s.input >= 0 && r.PiecewiseLinear() {
		s.input = b.unstick(r, s.input)
	}
	b.clipper.evaluate(open)
	leaf := s.input < 0 || s.unstable == 0
	// Slack keeps a neuron unstable however small the box, and then halving gains nothing.
	frozen := 0.0
	if s.stalls >= b.goal.Tuned().Stalls && r.Folded && r.PiecewiseLinear() {
		frozen = b.encloser.Blur(r.Net)
	}
	for _, c := range open {
		blur := branch.TieWidth(r, b.goal.Cases[c.index])
		if c.margin <= max(blur, frozen) {
			b.goal.Referee.Offer(r, attack.Point{X: b.clipper.point(c), Case: c.index, Margin: c.margin})
		}
		if c.bound >= -blur && !leaf && b.goal.Refute(ctx, r, c.index) {
			continue
		}
		node.Bound, node.Margin = min(node.Bound, c.bound), min(node.Margin, c.margin)
		s.cases = append(s.cases, c.openCase)
	}
	if len(s.cases) == 0 {
		return
	}
	if s.stalls >= 2*b.goal.Tuned().Stalls && frozen > 0 {
		leaf = leaf || 8*frozen > node.Margin-node.Bound
	}
	stalled := s.stalls >= b.goal.Tuned().Stalls && s.unstable <= b.goal.Tuned().FewUnstable && r.PiecewiseLinear()
	if s.region = b.compact(ctx, s, node.Margin, leaf || stalled); s.region == nil {
		return
	}
	if leaf || stalled && s.region.Folded || s.region.Inputs() == 0 {
		b.finish(ctx, s, out)
		return
	}
	s.input = max(slices.Index(s.region.Origin[:s.region.Inputs()], r.Origin[s.input]), 0) // pruning may drop inputs
	node.State, node.Bytes = s, 256+16*s.region.Size()+4*s.region.Entries()                // a net is shared by two or more
	out.Keep(parent, node)
}

// tighten bounds the unstable neurons again, and reports false if the node is empty.
func (b *Brancher) tighten(ctx context.Context, r *layered.Region) bool {
	n, pass := r.Inputs(), &b.narrower.Exact
	pass.Load(r)
	if b.shares = b.shares[:0]; !r.Dense() {
		defer pass.RelaxAll(r)
		return b.tightener.Tighten(ctx, r, crown.Schedule{})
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
		if !b.narrower.NarrowDense(r, k, share) {
			return false
		}
		pass.Relax(r, k)
	}
	return true
}

// choose returns the input to split, or −1 if none can be. Each unstable neuron's relaxation costs
// the bound its coefficient times its gap; an input is blamed for its share of each cost.
func (b *Brancher) choose(r *layered.Region, open []outcome) int {
	n := r.Inputs()
	b.scores = append(b.scores[:0], make([]float64, n)...)
	for k := 1; k < len(r.Layers) && len(b.shares) > 0; k++ {
		l := &r.Layers[k]
		for i := range l.Free {
			slot, j := l.Slot+i, l.Start+i
			if r.State(l, j) != layered.Unstable {
				continue
			}
			shares, total, widest := b.shares[slot*n:][:n], 0.0, 0.0
			if !l.IsReLU() {
				widest = r.Lo[j]/2 + r.Hi[j]/2
				b.shareRest(r, j, shares)
			}
			for _, s := range shares {
				total += s
			}
			if cost := b.clipper.cost(slot, widest, open) / total; cost > 0 && cost <= math.MaxFloat64 {
				for i, s := range shares {
					b.scores[i] += cost * s
				}
			}
		}
	}
	best, top, topWidth := -1, 0.0, 0.0
	for i, score := range b.scores {
		if middle := r.Lo[i]/2 + r.Hi[i]/2; middle <= r.Lo[i] || middle >= r.Hi[i] {
			continue
		}
		width := b.width(r, i)
		if score *= b.clipper.survived(r, i); best < 0 || score > top || score == top && width > topWidth {
			best, top, topWidth = i, score, width
		}
	}
	return best
}

// unstick returns the widest input in place of a chosen one that is a sliver beside it. Flat linear bounds
// blame no input, and a search could otherwise halve the others for ever.
func (b *Brancher) unstick(r *layered.Region, chosen int) int {
	const sliver = 1.0 / 256
	widest := chosen
	for i := range r.Inputs() {
		if b.width(r, i) > b.width(r, widest) {
			widest = i
		}
	}
	if b.width(r, chosen) < sliver*b.width(r, widest) {
		return widest
	}
	return chosen
}

// width returns that of side i, as a fraction of the root's while the two have the same inputs.
func (b *Brancher) width(r *layered.Region, i int) float64 {
	if root := b.goal.Region; r.Inputs() == root.Inputs() {
		return (r.Hi[i] - r.Lo[i]) / (root.Hi[i] - root.Lo[i])
	}
	return r.Hi[i] - r.Lo[i]
}

// shareRest blames the inputs, by their widths, for a range that the linear bounds of neuron j leave
// mostly unexplained. Those of x² on [−1, 1] are flat, and x would otherwise never be split.
func (b *Brancher) shareRest(r *layered.Region, j int, shares []float64) {
	rest, widths := r.Hi[j]-r.Lo[j], 0.0
	for i, s := range shares {
		rest, widths = rest-s, widths+b.width(r, i)
	}
	for i := 0; i < len(shares) && rest > 0; i++ {
		shares[i] += 2 * rest * b.width(r, i) / widths
	}
}

// A folded net keeps its slack, so a net whose slack can still shrink is folded only once that takes at most
// foldedBlur of the margin. Until then it is measured again after every so many stalls.
const (
	foldedBlur      = 1.0 / 16
	remeasureStalls = 3
)

// compact returns the region of s without its stable neurons, if enough of them are to pay for the work, or nil
// if it turns out empty. It folds once that makes a pass cheaper than pruning does.
func (b *Brancher) compact(ctx context.Context, s *box, margin float64, leaf bool) *layered.Region {
	r := s.region
	due := r.Drifts() && s.stalls%remeasureStalls == remeasureStalls-1
	if 4*s.unstable > 3*r.Free() && !leaf && !due {
		return r
	}
	if !r.Folded {
		pruned := b.restrictor.Prune(r)
		r = pruned.Region
		// The checker measures again only where a box is split, and a leaf is not.
		if !leaf && !b.encloser.Remeasure(pruned) {
			return nil
		}
		worth := r.Entries()
		if !r.Dense() {
			worth *= 8 // cones are cut out afresh at every node
		}
		if r.FoldedEntries() > worth && !leaf {
			return r
		}
	}
	b.folder.Limit = lpsplit.ProgramLimit(r.Net)
	folded := b.folder.Fold(ctx, r)
	if folded == nil || r.Drifts() && !leaf && b.encloser.Blur(folded.Net) > foldedBlur*margin {
		return r
	}
	return folded.Region
}

// finish settles a node that halving cannot help.
func (b *Brancher) finish(ctx context.Context, s *box, out *bab.Harvest) {
	if !s.region.Folded {
		out.Abandon()
		return
	}
	b.relaxation.Build(s.region, b.goal.Cases)
	for _, c := range s.cases {
		if !b.relaxation.Exhaust(ctx, b.goal.Referee, c.index, b.goal.Tuned().FewUnstable) {
			out.Abandon()
		}
	}
}
