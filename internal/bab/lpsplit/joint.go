package lpsplit

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A ReLU reaches its chord only at an end of its range, and no input takes many neurons to their ends at once: of k
// unrelated ones, about √k. A program's bound counts on every chord that has a multiplier being reached, and on each
// input being at its cheapest end. So the bound rises by the least that a group of those chords, and a share of the
// inputs, can fall short together. That least is found by trying every phase of the group's ReLUs, with the multipliers
// as they are.

// A joint finds that rise for the last solve of a program. It holds whatever phases are fixed.
type joint struct {
	chords  []chord  // of each slot
	members []member // the chords with a multiplier
	groups  []group
	raising []group   // those that add to the last rise
	prices  []float64 // of the inputs, each times its radius
	sums    []float64 // the forms of the phases of the two halves of a group
	rises   []float64 // and their constants
	work    float64
}

// A chord has the room rooms[phase] − (phase − slope)·form·ξ above its ReLU, at least. The phase is 0 or 1, and each
// entry of ξ, which lies in [−1, 1], places a variable in its range.
type chord struct {
	slot   int
	form   []float64 // nil if it is of no use
	slope  float64
	rooms  [2]float64
	height float64 // over the kink
	length float64 // the 1-norm of the form
	size   float64 // of all terms
}

type member struct {
	*chord
	multiplier float64
}

// A group is some members, and their share of the inputs.
type group struct {
	members []member
	share   float64
}

const (
	groupSize = certificate.MaxJoint // at most. Each further ReLU doubles the phases, and gains a few per cent
	// A form over the ranges of the variables may reach past its neuron's bounds, and then seems to pass the chord. One
	// that does so by more than this share of the chord's height would spoil its group.
	loosest = 0.5
)

// build takes the chords of a program.
func (g *joint) build(t *Program) {
	r := t.region
	g.chords = append(g.chords[:0], make([]chord, r.Free())...)
	for _, slot := range t.relus {
		if t.chorded[slot] {
			g.chords[slot] = newChord(t, slot)
		}
	}
}

func newChord(t *Program, slot int) chord {
	r := t.region
	l, j := branch.Neuron(r.Net, int32(slot))
	line := relax.Chord(r.Lo[j], r.Hi[j])
	c := chord{slot: slot, slope: line.Slope, height: line.Intercept}
	c.form = make([]float64, kernel.Width[float64](l.Start))
	middle := 0.0
	for i, w := range l.FoldedRow(j - l.Start) {
		centre, radius := roundoff.Ball(r.Range(&r.Layers[r.LayerOf(i)], i))
		c.form[i] = w * radius
		middle += w * centre
		c.length += math.Abs(w * radius)
		c.size += math.Abs(w) * (math.Abs(centre) + radius)
	}
	_, _, edge := t.Row(t.floor[slot] + 1)
	off := edge + c.slope*middle - 2*r.Slack[j] - r.Underflow
	c.rooms = [2]float64{off, off - middle - r.Bias[j]}
	c.size += math.Abs(edge) + math.Abs(r.Bias[j]) + 2*r.Slack[j]
	least := min(c.rooms[0]-c.slope*c.length, c.rooms[1]-(1-c.slope)*c.length)
	if !(least > -loosest*c.height) {
		c.form = nil
	}
	return c
}

// rise returns by how much the bound of the program's last solve can be raised. It gives up and returns zero once that
// is unlikely to be what is needed.
func (g *joint) rise(t *Program, needed float64) float64 {
	price, size := g.priceInputs(t)
	size += g.gather(t)
	hoped := 0.0
	for _, group := range g.groups {
		hoped += group.estimate(price)
	}
	rise := 0.0
	g.raising = g.raising[:0]
	for _, group := range g.groups {
		if !(rise+hoped > needed) {
			return 0
		}
		hoped -= group.estimate(price)
		own := group.share * price
		if gain := own + g.least(group, max(needed-rise-hoped, 0)-own); gain > 0 {
			rise += gain
			g.raising = append(g.raising, group)
		}
	}
	return rise - float64(4*t.Variables()+16)*roundoff.Ops4*size - t.region.Underflow
}

// gather puts the chords that have a multiplier into groups, layer by layer and the weightiest first. It returns the
// size of their terms.
func (g *joint) gather(t *Program) (size float64) {
	g.members, g.groups = g.members[:0], g.groups[:0]
	for _, slot := range t.relus {
		if c := &g.chords[slot]; c.form != nil && t.Dual(t.floor[slot]+1) < 0 {
			m := member{c, -t.Dual(t.floor[slot] + 1)}
			g.members = append(g.members, m)
			size += m.multiplier * m.size
		}
	}
	slices.SortFunc(g.members, func(a, b member) int {
		return cmp.Or(len(a.form)-len(b.form), cmp.Compare(b.multiplier*b.height, a.multiplier*a.height))
	})
	n, whole := len(g.members), weight(g.members)
	count := (n + groupSize - 1) / groupSize
	for i := 0; i < count && whole > roundoff.Underflow; i++ {
		members := g.members[i*n/count : (i+1)*n/count]
		g.groups = append(g.groups, group{members, weight(members) / whole})
	}
	return size
}

// weight returns what some chords cost the bound.
func weight(members []member) (sum float64) {
	for _, m := range members {
		sum += m.multiplier * m.height
	}
	return sum
}

// priceInputs notes what the bound gains as each input moves by its radius. It returns the sum, and the size of its
// terms.
func (g *joint) priceInputs(t *Program) (price, size float64) {
	r := t.region
	g.prices = kernel.Resize(g.prices, r.Inputs())
	for i := range g.prices {
		centre, radius := roundoff.Ball(r.Lo[i], r.Hi[i])
		g.prices[i] = t.Reduced(i) * radius
		price += math.Abs(g.prices[i])
		size += math.Abs(t.Reduced(i)) * (math.Abs(centre) + radius)
	}
	return price, size
}

// estimate returns about the most that the group could raise the bound, given the price of all inputs.
func (g group) estimate(price float64) float64 {
	own := g.share * price
	squares := own * own
	for _, m := range g.members {
		spread := m.multiplier * m.length
		squares += spread * spread * m.slope * (1 - m.slope)
	}
	return max(own+weight(g.members)-math.Sqrt(squares), 0)
}

// least returns the least, over all phases of a group and all ξ, of its rooms times their multipliers plus its share of
// the inputs' prices times ξ. Once that falls below floor, it returns −Inf.
func (g *joint) least(group group, floor float64) float64 {
	k, members := kernel.Active[float64](), group.members
	width, half := len(members[len(members)-1].form), len(members)/2
	first, all := 1<<half, 1<<half+1<<(len(members)-half)
	g.sums, g.rises = kernel.Resize(g.sums, all*width), kernel.Resize(g.rises, all)
	clear(g.sums[:width])
	clear(g.sums[first*width:][:width])
	k.Axpy(g.sums[:len(g.prices)], g.prices, group.share)
	tabulate(members[:half], g.sums[:first*width], g.rises[:first])
	tabulate(members[half:], g.sums[first*width:], g.rises[first:])
	least := math.Inf(1)
	for i := range first {
		form := g.sums[i*width:][:width]
		for j := first; j < all; j++ {
			value := g.rises[i] + g.rises[j] - k.AxpyNorm(form, g.sums[j*width:], 1)
			if !(value > floor) {
				return math.Inf(-1)
			}
			least = min(least, value)
		}
		g.work += branch.PhaseWork(all-first, width)
	}
	return least
}

// tabulate fills in the form and the constant of each phase of some members. The first form holds what to add to all.
func tabulate(members []member, forms, constants []float64) {
	k, width := kernel.Active[float64](), len(forms)/len(constants)
	constants[0] = 0
	for _, m := range members {
		k.Axpy(forms[:len(m.form)], m.form, m.multiplier*m.slope)
		constants[0] += m.multiplier * m.rooms[0]
	}
	for bit, m := range members {
		count := 1 << bit
		copy(forms[count*width:], forms[:count*width])
		for i := count; i < 2*count; i++ {
			k.Axpy(forms[i*width:][:len(m.form)], m.form, -m.multiplier)
			constants[i] = constants[i-count] + m.multiplier*(m.rooms[1]-m.rooms[0])
		}
	}
}
