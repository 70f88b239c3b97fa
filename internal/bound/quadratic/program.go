package quadratic

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// pose gives the solver the program of the objective. Its forms are, in order, the offsets that limit the neurons' own
// variables, the bands of those neurons, and the ranges of the neurons that are held.
func (b *Bounder) pose(guesses []Guess) {
	s, r, constant := &b.solver, b.region, b.constant()
	s.Cost.Reset(constant+1, constant+1)
	s.Cost.AddSquares(b.objective.bends, &b.offsets, &b.scratch)
	for i, w := range b.objective.form {
		s.Cost.Row(i)[constant] += w / 2
		s.Cost.Row(constant)[i] += w / 2
	}
	s.Boxed = r.Inputs()
	b.held = b.held[:0]
	for slot, j := range r.Slots {
		if guesses[j].Held {
			b.held = append(b.held, slot)
		}
	}
	hidden := constant - s.Boxed
	s.Forms.Reset(2*hidden+len(b.held), constant+1)
	b.formErrs = b.formErrs[:0]
	for slot := range hidden {
		copy(s.Forms.Row(slot), b.offsets.Row(slot))
		b.formErrs = append(b.formErrs, b.squareErr(b.offsets.Row(slot), b.offsetErrs[slot]))
	}
	for slot := range hidden {
		b.addBand(slot)
	}
	for _, slot := range b.held {
		j := s.Boxed + slot
		b.addRange(slot, 1, 0, 0, r.Lo[j], r.Hi[j])
	}
}

// addBand holds what a neuron passes on between two parallel lines.
func (b *Bounder) addBand(slot int) {
	r := b.region
	j := r.Inputs() + slot
	slope, lo, hi := relax.Parallel(r.Layers[r.LayerOfSlot(slot)].Func, r.Lo[j], r.Hi[j])
	copy(b.solver.Forms.Row(len(b.formErrs)), b.forms.Row(j))
	b.addRange(slot, -slope, b.errs[j], b.sizes[j], lo, hi)
}

// thinnest is the least radius of a range, as a share of the terms of its form. Thinner ones spoil the solver's
// equations.
const thinnest = 1e-4

// addRange adds a multiple of a slot's z to the next form, which has an error and a size so far, and holds the sum to
// [lo, hi].
func (b *Bounder) addRange(slot int, factor, err, size, lo, hi float64) {
	e, row := &b.expansions[slot], len(b.formErrs)
	form, offset := b.solver.Forms.Row(row), b.offsets.Row(slot)
	centre, radius := roundoff.Ball(lo, hi)
	kernel.Active[float64]().Axpy(form, offset, factor*e.Reach)
	form[b.constant()] += factor*e.At - centre
	size += math.Abs(factor)*(math.Abs(e.At)+e.Reach*b.norm(offset)) + math.Abs(centre)
	err += math.Abs(factor)*e.Reach*b.offsetErrs[slot] + b.rounding*size + underflow
	radius = max(radius, thinnest*size, 1/largest)
	b.solver.Forms.ScaleRow(row, 1/radius)
	b.formErrs = append(b.formErrs, b.squareErr(form, err/radius*(1+b.rounding)))
}

// prove returns the bound that the solver's multipliers give. For the factor U of the Lagrangian, and the variables v
// at any point of the region, the mix is at least that bound, plus the squares of the entries of U·v but the last, plus
// y·(1 − v²) for each input and its multiplier y.
func (b *Bounder) prove() float64 {
	s, constant := &b.solver, b.constant()
	b.scratch.Copy(&s.Cost, s.Cost.Rows)
	s.AddConstraints(&b.scratch, s.Multipliers)
	if !b.factor.Of(&b.scratch) {
		return math.Inf(-1)
	}
	pivot := b.factor.Row(constant)[constant]
	bound, err := pivot*pivot, b.objective.err
	b.sums = kernel.Resize(b.sums, constant+1)
	for i := range b.sums {
		b.sums[i] = b.norm(b.factor.Row(i))
		err += b.rounding * b.sums[i] * b.sums[i]
	}
	for i, y := range s.Multipliers {
		if y < 0 && i != constant || !(math.Abs(y) < largest) {
			return math.Inf(-1)
		}
		bound -= y * s.Limit(i)
		err += b.rounding * math.Abs(y)
	}
	for form, formErr := range b.formErrs {
		constraint, _ := s.ConstraintOf(form)
		err += s.Multipliers[constraint] * formErr
	}
	bound -= err * (1 + b.rounding)
	if !roundoff.Finite(bound) {
		return math.Inf(-1)
	}
	return bound
}
