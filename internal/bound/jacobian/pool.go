package jacobian

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A pool is a neuron that takes the reciprocal or the logarithm of 1 + Σ exp(z), as each class of a softmax does,
// where nothing else reads those exponentials. The slopes of its two steps are vast and tiny, and bounding them apart
// loses that they cancel. So the chain rule goes by way of s = log Σ exp(z) instead. The slope of a member is then its
// share of the sum, and the shares add up to 1. That of the total is the slope of sigmoid(−s) or of softplus(s).
type pool struct {
	total   int
	members []int
	log     bool
}

// findPools lists the pools by the layer of their members.
func (c *Chain) findPools() {
	c.pools = make([][]pool, len(c.net.Layers))
	c.pooled = make([]bool, c.net.Size())
	taken := map[int]bool{} // a neuron that does not move lists no readers, but it too can have only one share
	for k := range c.net.Layers {
		l := &c.net.Layers[k]
		_, log := l.Func.(relax.Log)
		_, reciprocal := l.Func.(relax.Reciprocal)
		if !log && !reciprocal || len(l.Terms) != 1 || l.Radius != 0 {
			continue
		}
		below := c.net.LayerOf(l.Terms[0].From)
		exps := &c.net.Layers[below]
		if _, ok := exps.Func.(relax.Exp); !ok {
			continue
		}
		members, unfit := make([][]int, l.Size), make([]bool, l.Size)
		for row, w := range l.Weights {
			readers, _ := c.column(w.Neuron)
			members[row] = append(members[row], w.Neuron)
			unfit[row] = unfit[row] || w.Value != 1 || w.Neuron >= exps.End() || len(readers) > 1 || taken[w.Neuron]
			taken[w.Neuron] = true
		}
		for row := range l.Size {
			j := l.Start + row
			if unfit[row] || c.net.Bias[j] != 1 || c.net.Slack[j] != 0 {
				continue
			}
			c.pooled[j] = true
			for _, member := range members[row] {
				c.pooled[member] = true
			}
			if c.live[j] {
				c.pools[below] = append(c.pools[below], pool{j, members[row], log})
			}
		}
	}
}

// Pooled reports whether neuron j is part of a softmax, whose slopes the chain bounds however large the scores are.
func (c *Chain) Pooled(j int) bool { return c.pooled[j] }

// loadPool takes the slopes of a pool from the bounds of its members.
func (g *Gradient) loadPool(r *layered.Region, p pool) {
	// For each member, before bounds log Σ exp(z) over the earlier ones, and after over the later ones.
	none := Span{math.Inf(-1), math.Inf(-1)}
	before, size := append(g.partial[:0], none), 1.0
	for at, j := range p.members {
		before = append(before, logSum(before[at], Span{r.Lo[j], r.Hi[j]}))
		size = max(size, -r.Lo[j], r.Hi[j])
	}
	g.partial = before
	count := float64(len(p.members))
	pad := (size + count) * (count + 2) * roundoff.Ops16
	after := none
	for at, j := range slices.Backward(p.members) {
		rest := logSum(before[at], after)
		g.slopes[j] = sigmoids(r.Lo[j]-rest.Hi-pad, r.Hi[j]-rest.Lo+pad)
		after = logSum(after, Span{r.Lo[j], r.Hi[j]})
	}
	s := Span{after.Lo - pad, after.Hi + pad}
	if p.log {
		g.slopes[p.total] = sigmoids(s.Lo, s.Hi)
		return
	}
	// The slope of the sigmoid falls with the distance from zero.
	near, far := max(s.Lo, -s.Hi, 0), s.Size()
	if !roundoff.Finite(s.Lo, s.Hi) {
		near, far = 0, math.Inf(1)
	}
	up, down := sigmoids(far, near), sigmoids(-far, -near)
	g.slopes[p.total] = Span{-up.Hi*down.Hi - roundoff.Tiny, min(roundoff.Tiny-up.Lo*down.Lo, 0)}
}

// logSum returns log(exp(a) + exp(b)) at each end, to within a few roundings of the largest of them and 1.
func logSum(a, b Span) Span {
	add := func(a, b float64) float64 {
		if math.IsInf(min(a, b), -1) {
			return max(a, b)
		}
		return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b)))
	}
	return Span{add(a.Lo, b.Lo), add(a.Hi, b.Hi)}
}

// sigmoids returns a lower bound on the sigmoid at lo and an upper one at hi, with room for one more rounding. Unlike
// [relax.Slopes] it errs only by a share of each, so a slope that is all but zero keeps its sign.
func sigmoids(lo, hi float64) Span {
	s := Span{(1-roundoff.Ops16)/(1+math.Exp(-lo)) - roundoff.Underflow, (1 + roundoff.Ops16) / (1 + math.Exp(-hi))}
	if math.IsNaN(s.Lo + s.Hi) {
		return Span{0, 1 + roundoff.Ops16}
	}
	return Span{max(s.Lo, 0), s.Hi + roundoff.Underflow}
}

// gather moves each lane's coefficients from the members of a pool to its total. The derivative in each member is
// its share of that in the total, so the total takes a weighted mean of them.
func (g *Gradient) gather(p pool) {
	gated := g.gated[p.total]
	if gated == (gate{}) { // the members' own lines serve
		return
	}
	reach := gated.radius + (gated.radius+math.Abs(gated.centre))*roundoff.Ops2
	d := Span{gated.centre - reach, gated.centre + reach}.within(gated.signs)
	for lane := range g.width {
		terms, size := g.shared[:0], 0.0
		for _, j := range p.members {
			a := &g.tangents[j*g.width+lane]
			terms, size = append(terms, sharedTerm{*a, g.slopes[j]}), max(size, math.Abs(*a))
			*a = 0
		}
		g.shared = terms
		if size == 0 {
			continue
		}
		slices.SortFunc(terms, func(a, b sharedTerm) int { return cmp.Compare(a.value, b.value) })
		least := leastMean(terms)
		slices.Reverse(terms)
		for at := range terms {
			terms[at].value = -terms[at].value
		}
		most := -leastMean(terms)
		below, _ := relax.Sector(min(least, most), max(least, most), d.Lo, d.Hi)
		pad := 4*float64(len(terms))*g.radius*size*d.Size() + roundoff.Underflow*(1+d.Size())
		g.tangents[p.total*g.width+lane] += below.Slope
		g.bounds[lane] += below.Intercept - pad
	}
}

// A sharedTerm is a value with bounds on its weight in a mean.
type sharedTerm struct {
	value float64
	share Span
}

// leastMean bounds from below, but for rounding, any mean of some terms, which are in ascending order. The bound
// holds for any pivot, and is tightest for the value at which the lowest terms have taken up all the weight.
func leastMean(terms []sharedTerm) float64 {
	spare := 1.0
	for _, t := range terms {
		spare -= t.share.Lo
	}
	var pivot float64
	for _, t := range terms {
		pivot = t.value
		spare -= t.share.Hi - t.share.Lo
		if spare <= 0 {
			break
		}
	}
	mean := pivot
	for _, t := range terms {
		mean += min(t.share.Lo*(t.value-pivot), t.share.Hi*(t.value-pivot))
	}
	return mean
}

// blameMembers passes the blame of each total on to its members, since its slope comes from their bounds.
func (g *Gradient) blameMembers() {
	for _, pools := range g.pools {
		for _, p := range pools {
			for _, j := range p.members {
				g.Blame[j] += g.Blame[p.total] * g.slopes[j].Hi
			}
			g.Blame[p.total] = 0
		}
	}
}
