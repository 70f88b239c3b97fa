package difference

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Linker bounds the differences of the pairs in a region, and links them in a pass. It is for one goroutine.
type Linker struct {
	pairs   *Pairs
	leaders []leader // of each pair, from 1
	round   int      // counts the regions
	current []crown.Pair
	gaps    []span // of z′ − z, for each of those
}

// A leader is where an unstable one lies in the region of a round.
type leader struct{ round, layer, neuron int }

type span struct{ lo, hi float64 }

// NewLinker returns a linker for the pairs.
func NewLinker(p *Pairs) *Linker {
	return &Linker{pairs: p, leaders: make([]leader, p.count+1)}
}

// Link goes through the layers of a region whose neurons are bounded, and leaves it in n.Exact, relaxed and linked.
// It reports false if the region is empty. If ctx ends, the layers that are left keep their own lines.
//
// The neurons are best bounded before, by their own lines: a link is tighter only for a difference.
func (x *Linker) Link(ctx context.Context, n *crown.Narrower, r *layered.Region) bool {
	x.round++
	n.Exact.Load(r)
	if r.Log != nil {
		r.Log.Differ(nil, n.Exact.Rule)
	}
	for k := 1; k < len(r.Layers); k++ {
		x.current = x.current[:0]
		if ctx.Err() == nil && !x.narrow(n, r, k) {
			return false
		}
		n.Exact.Relax(r, k)
		x.link(&n.Exact.Pass, r, k)
	}
	return true
}

// pairsPerPass fill the widest tile with their two sides.
const pairsPerPass = 16

// narrow bounds the differences of the unstable pairs that end in layer k, and narrows each neuron by its partner.
// It reports false if the region is empty. n must hold the region, relaxed and linked below the layer.
func (x *Linker) narrow(n *crown.Narrower, r *layered.Region, k int) bool {
	lead := x.collect(r, k)
	x.gaps = x.gaps[:0]
	for pairs := range slices.Chunk(x.current, pairsPerPass) {
		n.Differences(lead, k, pairs)
		noteGaps(r, pairs, &n.Exact.Pass)
		for i, p := range pairs {
			gap := span{n.Exact.Bounds[2*i], -n.Exact.Bounds[2*i+1]}
			if !roundoff.Finite(gap.lo, gap.hi) {
				gap = span{math.Inf(-1), math.Inf(1)}
			}
			x.gaps = append(x.gaps, gap)
			follower, leader := rangeOf(r, p.Leader).plus(gap), rangeOf(r, p.Follower).minus(gap)
			if !r.Narrow(p.Follower, follower.lo, follower.hi) || !r.Narrow(p.Leader, leader.lo, leader.hi) {
				r.NoteEmpty()
				return false
			}
		}
	}
	return true
}

func rangeOf(r *layered.Region, j int) span { return span{r.Lo[j], r.Hi[j]} }

func (s span) plus(t span) span {
	lo, hi := s.lo+t.lo, s.hi+t.hi
	return span{lo - math.Abs(lo)*roundoff.Ops2, hi + math.Abs(hi)*roundoff.Ops2}
}

func (s span) minus(t span) span { return s.plus(span{-t.hi, -t.lo}) }

// collect notes the leaders in layer k and lists the pairs that end there. It returns the layer of their leaders.
func (x *Linker) collect(r *layered.Region, k int) (lead int) {
	l := &r.Layers[k]
	for j := l.Start; j < l.Start+l.Free; j++ {
		switch place := x.pairs.place(r.Origin[j]); {
		case place == 0 || r.State(l, j) != layered.Unstable:
		case place > 0:
			x.leaders[place] = leader{x.round, k, j}
		default:
			at := x.leaders[-place]
			if at.round != x.round || at.layer == k || lead != 0 && at.layer != lead {
				continue
			}
			if first := &r.Layers[at.layer]; first.Func == l.Func && r.State(first, at.neuron) == layered.Unstable {
				lead = at.layer
				x.current = append(x.current, crown.Pair{Leader: at.neuron, Follower: j})
			}
		}
	}
	return lead
}

// link links the pairs that narrow found in layer k, where that leaves less of a gap than their own lines do. The
// layer must have been relaxed since.
func (x *Linker) link(p *crown.Pass[float64], r *layered.Region, k int) {
	l := &r.Layers[k]
	var noted []record.Lines
	for i, pair := range x.current {
		z, other := rangeOf(r, pair.Leader), rangeOf(r, pair.Follower)
		gap := x.gaps[i]
		least, most := relax.Slopes(l.Func, min(z.lo, other.lo), max(z.hi, other.hi))
		linked := (most - least) * (math.Abs(gap.lo) + math.Abs(gap.hi)) / 2 // the mean gap between the lines
		apart := 2 * p.Gap(l.Slot+pair.Follower-l.Start, other.lo/2+other.hi/2)
		if linked < apart {
			below, above := relax.Sector(least, most, gap.lo, gap.hi)
			p.Link(r, k, pair, below, above, max(-least, most))
			if r.Log != nil {
				noted = append(noted,
					record.Lines{Neuron: r.Origin[pair.Follower], Lower: below.Slope, Upper: above.Slope})
			}
		}
	}
	if len(noted) > 0 {
		r.Log.Link(noted)
	}
}

// casesPerPass is how many cases [Linker.Refute] bounds at once.
const casesPerPass = 32

// Refute bounds some cases on the whole of a bounded region, by α-CROWN through the links. It narrows the region,
// and returns the cases that stay open.
func (x *Linker) Refute(
	ctx context.Context, r *layered.Region, cases [][]int, given []int, s crown.Schedule,
) (open []int) {
	var n crown.Narrower
	if !x.Link(ctx, &n, r) {
		return nil
	}
	a := &n.Exact
	for some := range slices.Chunk(given, casesPerPass) {
		if ctx.Err() != nil {
			return given
		}
		mixes := make([]crown.Mix, len(some))
		for lane, c := range some {
			mixes[lane].Reset(cases[c], nil)
		}
		a.Start(crown.Slopes, len(some))
		s.Run(func() bool {
			a.Backward(a.SeedMixes(mixes))
			noteRefuted(r, a, some, mixes)
			return ctx.Err() == nil && slices.Min(a.BestBounds[:len(some)]) <= 0
		}, func(rate float64) {
			a.Step(len(r.Layers)-1, rate)
			a.ClimbMixes(mixes, rate/2)
		})
		for lane, c := range some {
			if !crown.Proves(a.BestBounds[lane]) {
				open = append(open, c)
			}
		}
	}
	return open
}
