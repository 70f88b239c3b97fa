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
		p.linked = append(p.linked[:0], make([]linkedLayer, len(r.Layers))...)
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
	lead := k - 1
	for pair.Leader < r.Layers[lead].Start {
		lead--
	}
	p.linked[k].followers.add(len(p.links))
	p.linked[lead].leaders.add(len(p.links))
	p.links = append(p.links, pair)
}

// A linkedLayer tells where in the list of links to look for the followers in a layer, and for the leaders.
type linkedLayer struct{ followers, leaders stretch }

// A stretch is the places in a list from first up to end.
type stretch struct{ first, end int }

func (s *stretch) add(place int) {
	if s.end == 0 {
		s.first = place
	}
	s.end = place + 1
}

// followersIn returns the links whose followers are in layer k.
func (p *Pass[T]) followersIn(k int) []Pair {
	if len(p.links) == 0 {
		return nil
	}
	return p.links[p.linked[k].followers.first:p.linked[k].followers.end]
}

// leadersIn returns the links whose leaders are in layer k, perhaps among others, in order of their followers' layers.
func (p *Pass[T]) leadersIn(k int) []Pair {
	if len(p.links) == 0 {
		return nil
	}
	return p.links[p.linked[k].leaders.first:p.linked[k].leaders.end]
}

// idle reports whether a pass from layer top through a net that is Branched can leave out layer k, on which no
// objective has a coefficient or gets one from a follower.
func (p *Pass[T]) idle(k, top int) bool {
	if !p.Branched || p.Mode != Plain {
		return false
	}
	links := p.leadersIn(k)
	leads := len(links) > 0 && links[0].Follower < p.Layers[top].End()
	return !leads && p.IsZero(&p.Layers[k])
}

func holds(l *layered.Layer, j int) bool { return uint(j-l.Start) < uint(l.Size) }

func (p *Pass[T]) row(j int) []T { return p.Rows(p.Values, j, 1) }

// handToLeaders gives the coefficient of each h′ in layer k to its leader's h too, since h′ = h + (h′ − h).
func (p *Pass[T]) handToLeaders(k int) {
	for _, link := range p.followersIn(k) {
		p.Kernels.Axpy(p.row(link.Leader), p.row(link.Follower), 1)
	}
}

// takeFromFollowers gives each z in layer k its part of the coefficient of z′ − z, which its follower's row
// holds if the pass has been through it.
func (p *Pass[T]) takeFromFollowers(k, top int) {
	for _, link := range p.leadersIn(k) {
		if holds(&p.Layers[k], link.Leader) && link.Follower < p.Layers[top].End() {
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

// addLeaders turns each h′ − h in layer k into h′.
func (p *Pass[T]) addLeaders(k int) {
	for _, link := range p.followersIn(k) {
		p.Kernels.Axpy(p.row(link.Follower), p.row(link.Leader), 1)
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
	p.seedNeurons(k, n.targets)
	for i, pair := range pairs {
		n.targets[i] = pair.Leader
	}
	p.addNeurons(lead, n.targets, true)
	p.Backward(k - 1)
}
