package proof

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// A link ties a neuron, the follower, to an earlier one with the same function, its leader. That serves two runs of
// like networks. With the slopes of the function between m and M, the mean value theorem gives
//
//	h′ − h = σ·(z′ − z), for some σ in [m, M]
//
// so bounds on z′ − z put lines round h′ − h, and those are close together however wide the two ranges are.
type link struct {
	leader       int
	gap          interval // of z′ − z
	below, above line
	lined        bool // it has those, and passes take it
}

// links are those of one sheet. Only Clip and Differ steps take them, and no other sheet inherits them.
type links struct {
	byFollower map[int]*link
	leads      map[int]bool
}

// A shift is a multiple of the z of a neuron that a pass has yet to substitute, beside that neuron's own λ.
type shift struct {
	neuron int
	lambda float64
}

// differ carries out a Differ step.
func (c *checker) differ(s *sheet, step *certificate.Step) error {
	if len(step.Marks) == 0 || s.links.leads == nil {
		s.links = links{map[int]*link{}, map[int]bool{}}
	}
	n, pairs := s.net, len(step.Marks)/2
	if len(step.Marks) != 2*pairs || len(step.Values) != 2*pairs || !step.Rule.IsPass() {
		return errMisfit
	}
	for pair := range slices.Chunk(step.Marks, 2) {
		leader, follower := pair[0].Index, pair[1].Index
		if !within(follower, n.size) || !within(leader, n.layers[n.layerOf(follower)].start) ||
			s.links.leads[leader] || s.links.byFollower[follower] != nil {
			return errMisfit
		}
		first, second := &n.layers[n.layerOf(leader)], &n.layers[n.layerOf(follower)]
		if first.node.Func == nil || first.node.Func != second.node.Func {
			return errMisfit
		}
		s.links.leads[leader], s.links.byFollower[follower] = true, &link{leader: leader}
		s.allowed.measure(n, s.bounds, n.layerOf(follower))
	}
	bounds := make([]float64, 2*pairs)
	parallel.For(min(len(c.passes), 1+pairs/8), 2*pairs, func(thread, i int) {
		leader, follower := step.Marks[i&^1].Index, step.Marks[i|1].Index
		sign, top := float64(1-2*(i&1)), n.layerOf(follower)
		p := c.passOn(s, thread)
		p.links, p.shifts = s.links.byFollower, append(p.shifts, shift{leader, -sign})
		z := objective{top: top, rows: []int{follower - n.layers[top].start}, weights: []float64{sign}}
		proved := p.bound(&certificate.Step{Rule: step.Rule}, z, nil)
		bounds[i] = min(max(proved, p.inBall), sign*step.Values[i])
	})
	for i := 0; i < len(bounds) && len(s.open) > 0; i += 2 {
		leader, follower := step.Marks[i].Index, step.Marks[i+1].Index
		gap := interval{bounds[i], -bounds[i+1]}
		s.links.byFollower[follower].gap = gap
		first, second := s.bounds[follower].plus(gap.scaled(-1)), s.bounds[leader].plus(gap)
		c.narrowTo(s, leader, first)
		c.narrowTo(s, follower, second)
	}
	return nil
}

// narrowTo narrows both sides of neuron j, unless the scope has closed.
func (c *checker) narrowTo(s *sheet, j int, b interval) {
	for i, value := range [...]float64{b.lo, -b.hi} {
		if len(s.open) > 0 {
			c.narrow(s, certificate.Subject{Side: certificate.Lower + certificate.Side(i), Index: j}, value)
		}
	}
}

// line gives the links of some followers their lines, whose slopes are in a Relax step.
func (s *sheet) line(step *certificate.Step) error {
	for i, t := range step.Terms {
		own := s.links.byFollower[t.Index]
		if own == nil || len(step.Values) != len(step.Terms) {
			return errMisfit
		}
		a, b := s.bounds[own.leader], s.bounds[t.Index]
		slopes := s.net.layers[s.net.layerOf(t.Index)].function.slopes(interval{min(a.lo, b.lo), max(a.hi, b.hi)})
		excess := func(slope float64) interval { // of h′ − h over the line, whatever a multiple of it rounds to
			rounding := unit*math.Abs(slope) + tiny
			return slopes.plus(interval{-slope, -slope}).plus(interval{-rounding, rounding}).times(own.gap)
		}
		own.below = line{t.Value, excess(t.Value).lo}
		own.above = line{step.Values[i], excess(step.Values[i]).hi}
		own.lined = true
	}
	return nil
}

// relaxLinked relaxes layer k as usual, but writes the a·h′ of each follower as a·h + a·(h′ − h).
func (p *pass) relaxLinked(k int) {
	l, first := &p.layers[k], len(p.shifts)
	for i := 0; l.function != nil && i < l.size; i++ {
		j := l.start + i
		if p.a[j] == 0 {
			continue
		}
		a, own := p.a[j], p.links[j]
		if own == nil || !own.lined {
			continue
		}
		side := own.below
		if a < 0 {
			side = own.above
		}
		p.a[j] = 0
		p.a[own.leader] += a
		p.visit(own.leader, k)
		p.add(a * side.intercept)
		p.slack += float64(p.longest+4)*unit*math.Abs(a)*p.allowed.size[own.leader] + tiny*own.gap.reach()
		p.shifts = append(p.shifts, shift{j, a * side.slope}, shift{own.leader, -a * side.slope})
	}
	p.terms += len(p.shifts) - first
	p.relaxLayer(k)
	waiting := p.shifts[:0]
	for _, s := range p.shifts {
		if s.neuron < l.start {
			waiting = append(waiting, s)
			continue
		}
		p.lambda[s.neuron] += s.lambda
		p.slack += unit * math.Abs(p.lambda[s.neuron]) * p.bounds[s.neuron].reach()
		p.live, p.terms = append(p.live, int32(s.neuron-l.start)), p.terms+1
	}
	if len(waiting) < len(p.shifts) {
		slices.Sort(p.live)
		p.live = slices.Compact(p.live)
	}
	p.shifts = waiting
}
