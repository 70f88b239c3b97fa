package train

import (
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
)

// attackReach is how far all of an attack's steps go together, in widths of the ball: a little more than across
// it, as in Madry et al.
const attackReach = 1.25

// An adversary perturbs a batch. It descends on the perturbations, since those of all samples lie in one set.
type adversary[T kernel.Float] struct {
	pgd                   attack.PGD[T]
	samples, perturbation []T // laid out like the input
}

// attack replaces the samples by the end of a projected gradient ascent of the loss, from a random start.
func (l *learner[T]) attack(batch []int, b ball[T]) {
	a := &l.adversary
	a.samples = append(a.samples[:0], l.input.value...)
	a.perturbation = kernel.Resize(a.perturbation, len(a.samples))
	var radii inputset.Set
	for i := range l.input.rows {
		radii.Lo, radii.Hi = append(radii.Lo, float64(-b.radius(i))), append(radii.Hi, float64(b.radius(i)))
	}
	a.pgd.Begin(radii, l.width, 1) // each step follows its own gradient alone
	l.scatter(b)
	l.perturb(b)
	step := slices.Repeat([]T{attackReach / T(l.attackSteps)}, l.width)
	for range l.attackSteps {
		l.onPoints(batch, attacking, -1)
		l.backward(&l.points)
		a.pgd.Step(a.perturbation, l.input.grad, step)
		l.perturb(b)
	}
}

// scatter draws each perturbation evenly from within the ball.
func (l *learner[T]) scatter(b ball[T]) {
	seed := l.random.Uint64()
	l.each(l.input.rows, pointwiseCost, func(row int) {
		var source rand.PCG
		source.Seed(seed, uint64(row))
		perturbation, epsilon := l.row(l.adversary.perturbation, row), b.radius(row)
		for lane := range perturbation {
			perturbation[lane] = epsilon * T(int32(source.Uint64())) / (1 << 31)
		}
	})
}

// perturb sets the input to the perturbed samples, and shortens each perturbation that would leave the range of
// an input.
func (l *learner[T]) perturb(b ball[T]) {
	l.each(l.input.rows, pointwiseCost, func(row int) {
		x, perturbation := l.row(l.input.value, row), l.row(l.adversary.perturbation, row)
		for lane, sample := range l.row(l.adversary.samples, row) {
			x[lane] = min(max(sample+perturbation[lane], b.low), b.high)
			perturbation[lane] = x[lane] - sample
		}
	})
}
