package crown

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Pair is two free neurons with the same function. The leader lies in an earlier layer, and follows no other.
type Pair struct{ Leader, Follower int }

// Link relaxes the follower of a pair, which is in layer k, through its leader:
//
//	below(z′ − z) ≤ h′ − h ≤ above(z′ − z)
//
// An objective that weighs h′ against h then pays only for the gap between those lines, however wide the gaps of
// the two neurons are. steepest bounds the slopes that the lines were made from. Link each follower at most once, in
// order of layer, after Relax. The links last until the next Load, and are not for the mode Phases.
func (p *Pass[T]) Link(r *layered.Region, k int, pair Pair, below, above relax.Line, steepest float64) {
	l := &r.Layers[k]
	slot := l.Slot + pair.Follower - l.Start
	if len(p.links) == 0 {
		p.ownGaps = kernel.Zeros(p.ownGaps, r.Free())
	}
	p.ownGaps[slot] = 2 * p.Gap(slot, T(r.Lo[pair.Follower]/2+r.Hi[pair.Follower]/2))
	line, pencil := p.lines[slot*kernel.LineSize:], p.pencils[slot*kernel.PencilSize:]
	// Moving a coefficient to the leader rounds in proportion to its z and its h.
	lo, hi := l.Func.Range(r.Lo[pair.Leader], r.Hi[pair.Leader])
	size := max(-r.Lo[pair.Leader], r.Hi[pair.Leader]) + max(-r.Lo[pair.Follower], r.Hi[pair.Follower])
	moved := r.Rounding*(steepest*size+max(-lo, hi)) + r.Underflow
	lower := relax.Pencil{Slope: below.Slope, Intercept: below.Intercept - moved}
	upperSide := relax.Pencil{Slope: above.Slope, Intercept: above.Intercept + moved}
	record(line, pencil, &lower, size, -r.Rounding)
	record(line[kernel.LineSize/2:], pencil[upper:], &upperSide, size, r.Rounding)
	p.links = append(p.links, pair)
}

// idle reports whether a pass through a net that is Branched can leave out layer l, on which no objective has a
// coefficient.
func (p *Pass[T]) idle(l *layered.Layer) bool {
	if !p.Branched || p.Mode != Plain || len(p.links) > 0 {
		return false
	}
	rows := p.Rows(p.Values, l.Start, l.Size)
	for len(p.ones) < len(rows) {
		p.ones = append(p.ones, 1)
	}
	return p.Kernels.DotAbs(rows, p.ones) == 0
}

func holds(l *layered.Layer, j int) bool { return uint(j-l.Start) < uint(l.Size) }

func (p *Pass[T]) row(j int) []T { return p.Rows(p.Values, j, 1) }

// handToLeaders gives the coefficient of each h′ in layer l to its leader's h too, since h′ = h + (h′ − h).
func (p *Pass[T]) handToLeaders(l *layered.Layer) {
	for _, link := range p.links {
		if holds(l, link.Follower) {
			p.Kernels.Axpy(p.row(link.Leader), p.row(link.Follower), 1)
		}
	}
}

// takeFromFollowers gives each z in layer l its part of the coefficient of z′ − z, which its follower's row
// holds if the pass has been through it.
func (p *Pass[T]) takeFromFollowers(l *layered.Layer, top int) {
	for _, link := range p.links {
		if holds(l, link.Leader) && link.Follower < p.Layers[top].End() {
			p.Kernels.Axpy(p.row(link.Leader), p.row(link.Follower), -1)
		}
	}
}

// subtractLeaders keeps the z of the leaders in layer l, and turns each z′ in it into z′ − z.
func (p *Pass[T]) subtractLeaders(l *layered.Layer) {
	p.leading = kernel.Resize(p.leading, len(p.links)*p.Width)
	for i, link := range p.links {
		if holds(l, link.Leader) {
			copy(p.Rows(p.leading, i, 1), p.row(link.Leader))
		} else if holds(l, link.Follower) {
			p.Kernels.Axpy(p.row(link.Follower), p.Rows(p.leading, i, 1), -1)
		}
	}
}

// addLeaders turns each h′ − h in layer l into h′.
func (p *Pass[T]) addLeaders(l *layered.Layer) {
	for _, link := range p.links {
		if holds(l, link.Follower) {
			p.Kernels.Axpy(p.row(link.Follower), p.row(link.Leader), 1)
		}
	}
}

// Differences bounds z′ − z for some pairs whose followers are in layer k, and whose leaders are distinct and in
// layer lead. Exact must hold the region, relaxed below layer k. The bounds of pair i are then Exact.Bounds[2i] and
// −Exact.Bounds[2i+1].
func (n *Narrower) Differences(lead, k int, pairs []Pair) {
	p := &n.Exact.Pass
	p.Start(Plain, 2*len(pairs))
	n.targets = n.targets[:0]
	for _, pair := range pairs {
		n.targets = append(n.targets, pair.Follower)
	}
	seedNeurons(p, k, n.targets, &n.lane)
	for i, pair := range pairs {
		n.targets[i] = pair.Leader
	}
	addNeurons(p, lead, n.targets, -1, &n.lane)
	p.Backward(k - 1)
}
