package slopes

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/jacobian"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

var errEmpty = errors.New("the bounds of the neurons leave no point in the box")

// A brancher does the work of one thread.
type brancher struct {
	*Search
	gradient  *jacobian.Gradient
	narrower  crown.Narrower
	tightener crown.Tightener
	cell      cell
	probe     *Probe
	random    *rand.Rand
	turn      int // of the sum that is sampled next

	blame  []float64 // of each neuron, for the sum with the greatest bound
	shares []float64 // [slot][side]: each input's part in the width of a neuron's linear bounds; empty if unknown
}

func newBrancher(s *Search, id int) *brancher {
	return &brancher{
		Search: s, gradient: s.chain.NewGradient(), probe: &Probe{goal: &s.Goal},
		random: rand.New(rand.NewPCG(s.Seed, uint64(id))),
	}
}

// Batch implements [bab.Brancher].
func (b *brancher) Batch() int { return 1 }

// sumsToScreen is how many each thread must have to bound, for one thread to screen them all first.
const sumsToScreen = 2

// Roots implements [bab.Brancher]. The sums share the threads, which have nothing else to do yet.
func (b *brancher) Roots(ctx context.Context, out *bab.Harvest) {
	out.Bounded++
	p := &part{region: b.root, bounds: slices.Repeat([]float64{math.Inf(1)}, len(b.Sums))}
	b.climb(ctx)
	if len(b.Sums) > sumsToScreen*b.Threads {
		p.bounds = b.chain.Screen(ctx, b.root, b.Sums, b.Measure, b.Referee.Enough())
	}
	gradients, blames := make([]*jacobian.Gradient, b.Threads), make([][]float64, len(b.Sums))
	parallel.For(b.Threads, len(b.Sums), func(worker, sum int) {
		enough := b.Referee.Enough()
		if p.bounds[sum] <= enough {
			return
		}
		if gradients[worker] == nil {
			gradients[worker] = b.chain.NewGradient()
			gradients[worker].Load(b.root)
		}
		p.bounds[sum] = min(p.bounds[sum], gradients[worker].Bound(ctx, b.Sums[sum], b.Measure, enough))
		blames[sum] = slices.Clone(gradients[worker].Blame)
	})
	b.blame = blames[slices.Index(p.bounds, slices.Max(p.bounds))]
	b.keep(p, out, 0)
}

// Branch implements [bab.Brancher].
func (b *brancher) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	for i, parent := range parents {
		p := parent.State.(*part)
		if -parent.Bound <= b.Referee.Enough() {
			b.settle(-parent.Bound)
			continue
		}
		for _, above := range [...]bool{false, true} {
			out.Bounded++
			half := p.half(above)
			if b.bound(ctx, half) {
				b.keep(half, out, i)
			}
		}
	}
}

// bound tightens a part, bounds its sums, and looks for a steep point in it. It reports false if the part is empty.
func (b *brancher) bound(ctx context.Context, p *part) bool {
	if !b.tighten(ctx, p) || !b.cell.clip(p.region) {
		return false
	}
	inside, possible := b.cell.point(ctx, p.region)
	if !possible {
		return false
	}
	b.gradient.Load(p.region)
	greatest := math.Inf(-1)
	for sum, inherited := range p.bounds {
		if enough := b.Referee.Enough(); inherited > enough {
			p.bounds[sum] = min(inherited, b.gradient.Bound(ctx, b.Sums[sum], b.Measure, enough))
			if p.bounds[sum] > greatest {
				greatest = p.bounds[sum]
				b.blame = append(b.blame[:0], b.gradient.Blame...)
			}
		}
	}
	if greatest > b.Referee.Enough() {
		b.sample(p.region, inside, 1, slices.Index(p.bounds, greatest))
	}
	return true
}

// keep settles the sums of a part that are bounded well enough, and keeps the part if any is left.
func (b *brancher) keep(p *part, out *bab.Harvest, parent int) {
	enough := b.Referee.Enough()
	for sum, bound := range p.bounds {
		if bound <= enough && bound > math.Inf(-1) {
			b.settle(bound)
			p.bounds[sum] = math.Inf(-1)
		}
	}
	switch bound := slices.Max(p.bounds); {
	case math.IsInf(bound, -1):
	case b.choose(p):
		out.Keep(parent, &bab.Node{State: p, Bytes: p.bytes(), Bound: -bound})
	default: // the tree would take an abandoned part to be as bad as its parent
		b.settle(bound)
	}
}

// neuronsPerPass fill the widest tile with their two sides.
const neuronsPerPass = 16

// tighten bounds the neurons that are unstable or split again, and gives the cell a row for each of the latter. It
// reports false if the part is empty.
func (b *brancher) tighten(ctx context.Context, p *part) bool {
	r, pass := p.region, &b.narrower.Exact
	dense := r.Dense() && !b.net.HasProducts()
	b.shares = b.shares[:0]
	if !dense && !b.tightener.Tighten(ctx, r, crown.Schedule{}) {
		return false
	}
	if dense && len(b.sides) <= mostSides {
		b.shares = append(b.shares, make([]float64, r.Free()*len(b.sides))...)
	}
	pass.Load(r)
	b.cell.reset()
	split := p.split
	for k := 1; k < len(r.Layers)-1; k++ {
		l := &r.Layers[k]
		count, _ := slices.BinarySearch(split, l.End())
		for neurons := range slices.Chunk(split[:count], neuronsPerPass) {
			if !b.narrower.Narrow(r, k, neurons) {
				return false
			}
			b.cell.add(r, &pass.Pass, neurons)
		}
		split = split[count:]
		if dense && !b.narrower.NarrowDense(r, k, func(neurons []int) { b.share(r, l, neurons) }) {
			return false
		}
		pass.Relax(r, k)
	}
	return true
}

// share notes how much of the width of some neurons that were just bounded comes from each side of the box.
func (b *brancher) share(r *layered.Region, l *layered.Layer, neurons []int) {
	pass := &b.narrower.Exact
	for at := 0; at < len(neurons) && len(b.shares) > 0; at++ {
		shares := b.shares[(l.Slot+neurons[at]-l.Start)*len(b.sides):]
		for side, i := range b.sides {
			both := pass.Values[i*pass.Width+2*at:]
			shares[side] = (math.Abs(both[0]) + math.Abs(both[1])) * (r.Hi[i] - r.Lo[i])
		}
	}
}

// The box is halved if it has at most mostSides, for as long as so many neurons are in doubt for each. That
// number rises with the sides, since halving one of many settles few neurons.
const (
	mostSides     = 12
	doubtsPerSide = 5
	// finest is the share of its range at the root below which neither a side nor a smooth neuron is split.
	finest = 0x1p-30
)

// With more than a crowd of neurons in doubt, each layer counts for a share of the one before, since an early split
// settles later neurons too.
const (
	crowd    = 128
	perLayer = 0.25
)

// doubts counts the neurons that have any blame.
func (b *brancher) doubts() (count int) {
	for _, blame := range b.blame {
		if blame != 0 {
			count++
		}
	}
	return count
}

// choose picks the split of a part, and reports false if there is none.
func (b *brancher) choose(p *part) bool {
	r := p.region
	doubts, top := b.doubts(), -1.0
	scores := make([]float64, len(b.sides))
	for k := range r.Layers {
		l := &r.Layers[k]
		for j := l.Start; j < l.Start+l.Free; j++ {
			if b.blame[j] != 0 {
				b.spread(scores, l.Slot+j-l.Start, b.blame[j])
			} else if len(p.split) == 0 || !l.IsReLU() { // else it may hide that the splits leave no input
				continue
			}
			at, divides := relax.Divide(l.Func, relax.Interval{Lo: r.Lo[j], Hi: r.Hi[j]})
			// A jump keeps its slope on a closed side, and the bounds of products come from their factors.
			useful := divides && at.Strict == relax.Closed && l.Free == l.Size && (l.IsReLU() || b.isWide(r, j))
			score := b.blame[j] * preference(l, r.Lo[j], r.Hi[j])
			if doubts > crowd {
				score *= math.Pow(perLayer, float64(k))
			}
			if useful && !(score <= top) {
				top = score
				p.next, p.at = j, at.At
			}
		}
	}
	many := max(doubtsPerSide, len(b.sides)-1) * len(b.sides)
	halving := len(b.sides) <= mostSides && (doubts > many || !r.PiecewiseLinear())
	if doubts > 0 && (halving || top < 0) && b.chooseSide(p, scores) {
		return true
	}
	return top >= 0
}

// preference returns the factor on the blame of a neuron. A ReLU that is barely unstable often has only one side.
func preference(l *layered.Layer, lo, hi float64) float64 {
	if !l.IsReLU() {
		return 1
	}
	return math.Sqrt((hi - lo) / min(-lo, hi))
}

func (b *brancher) isWide(r *layered.Region, j int) bool {
	return r.Hi[j]-r.Lo[j] > finest*(b.root.Hi[j]-b.root.Lo[j])
}

// spread blames the sides of the box for the doubt in a slot, each by its share.
func (b *brancher) spread(scores []float64, slot int, blame float64) {
	if len(b.shares) == 0 {
		return
	}
	shares, total := b.shares[slot*len(scores):][:len(scores)], 0.0
	for _, s := range shares {
		total += s
	}
	for side := 0; side < len(shares) && total > 0 && blame <= math.MaxFloat64; side++ {
		scores[side] += blame * shares[side] / total
	}
}

// sliver is how much narrower than another a side must be for that one to be halved, whatever the scores say.
const sliver = 1.0 / 256

// chooseSide picks the side with the highest score, and reports false if none can be halved.
func (b *brancher) chooseSide(p *part, scores []float64) bool {
	r := p.region
	best, widest := -1, -1
	width := func(side int) float64 {
		i := b.sides[side]
		return (r.Hi[i] - r.Lo[i]) / (b.Hi[i] - b.Lo[i])
	}
	for side, i := range b.sides {
		if _, divides := r.InputSet().Middle(i); !divides || !b.isWide(r, i) {
			continue
		}
		if best < 0 || scores[side] > scores[best] {
			best = side
		}
		if widest < 0 || width(side) > width(widest) {
			widest = side
		}
	}
	if best < 0 {
		return false
	}
	if scores[best] == 0 || width(best) < sliver*width(widest) {
		best = widest
	}
	p.next = b.sides[best]
	p.at, _ = r.InputSet().Middle(p.next)
	return true
}
