package quadratic

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Guess is where the relaxation's optimum is expected to put an input, or the argument of a free neuron. A bound is
// valid for any guesses, and tightest for those that its own optimum bears out.
type Guess struct {
	Mean, Variance float64
	// Held gives the program a constraint for a neuron's range. Most ranges follow from the other constraints.
	Held bool
}

// The tuning of guesses.
const (
	firstVariance = 0.3 // of a neuron, as a share of its radius² over the count of inputs
	damping       = 0.3 // the share of the way to an optimum that a guess moves, since the next optimum flees from it
	pressing      = 0.6 // the share of its radius² that a neuron's mean square must reach, for it to be held
)

// FirstGuesses returns guesses for a folded region of which nothing more is known.
func FirstGuesses(r *layered.Region) []Guess {
	guesses := make([]Guess, r.Output().Start)
	for j := range guesses {
		radius := r.Hi[j]/2 - r.Lo[j]/2
		guesses[j] = Guess{Mean: r.Lo[j] + radius, Variance: firstVariance * radius * radius / float64(r.Inputs())}
	}
	return guesses
}

// Point yields the mean of each input at the optimum of the last bound.
func (b *Bounder) Point() func(yield func(input int, x float64) bool) {
	return func(yield func(int, float64) bool) {
		for i, mean := range b.solver.Moments.Row(b.constant())[:b.solver.Boxed] {
			if form := b.forms.Row(i); !yield(i, form[b.constant()]+form[i]*mean) {
				return
			}
		}
	}
}

// Revise moves the guesses towards the optimum of the last bound. It sets blames to about what the spread of each
// input, and of each neuron's argument, costs that bound.
func (b *Bounder) Revise(guesses []Guess, blames []float64) {
	s, constant := &b.solver, b.constant()
	for i, x := range b.Point() {
		price, mean := s.Multipliers[i], s.Moments.Row(constant)[i]
		for slot, doubt := range b.objective.doubts {
			w := b.offsets.Row(slot)[i]
			price += doubt * w * w
		}
		guesses[i].Mean, blames[i] = x, price*(1-mean*mean)
	}
	b.scratch.Product(&b.offsets, &s.Moments)
	for slot := range b.expansions {
		e, j, moments := &b.expansions[slot], s.Boxed+slot, b.scratch.Row(slot)
		mean, square := moments[constant], kernel.Active[float64]().Dot(moments, b.offsets.Row(slot))
		price := b.objective.doubts[slot]
		if j < constant {
			price += s.Multipliers[j]
		}
		blames[j] = price * square
		variance := max(square-mean*mean, 0) * e.Reach * e.Reach
		guesses[j].follow(e.At+e.Reach*mean, variance, b.region.Lo[j], b.region.Hi[j])
	}
}

// follow moves a neuron's guess towards a mean and a variance, and holds the neuron if those press on its range.
func (g *Guess) follow(mean, variance, lo, hi float64) {
	radius := hi/2 - lo/2
	off := mean - (lo + radius)
	g.Held = g.Held || variance+off*off > pressing*radius*radius
	g.Mean += damping * (mean - g.Mean)
	g.Variance += damping * (variance - g.Variance)
}
