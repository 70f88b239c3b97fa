// Package quadratic bounds a small net of smooth functions to second order.
//
// Lines round a neuron lose its whole curvature, and the losses of all neurons add up. Here each neuron gives its
// tangent and a parabola instead. The parabolas' sum is one quadratic form, in which curvatures of opposite signs
// cancel, and no input can take all neurons to the ends of their ranges at once. A semidefinite program bounds that
// form over the box. Its multipliers only propose: one Cholesky factorisation proves the bound, with an error term for
// every rounding.
package quadratic

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/compute/sdp"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Suits reports whether a net is small enough, and has only functions that can be expanded.
func Suits(n *layered.Net) bool {
	for _, l := range n.Layers {
		if l.Free > 0 && !relax.Expands(l.Func) {
			return false
		}
	}
	return n.Free() > 0 && n.Inputs() > 0 && n.Inputs()+3*n.Free() < sdp.MaxSize
}

// A Bounder keeps its storage from one region to the next. The zero value is ready, for one goroutine.
type Bounder struct {
	model
	objective objective
	solver    sdp.Solver
	held      []int     // slots
	formErrs  []float64 // how far the square of each of the solver's forms may be from what it stands for
	factor    sdp.Factor
	sums      []float64 // of the magnitudes in each row of the factor
	bound     float64
	ellipsoid ellipsoid
	scratch   sdp.Matrix
}

// Effort returns the size of the last program, and the steps that the solver took on it.
func (b *Bounder) Effort() (variables, constraints, steps int) {
	return b.solver.Cost.Rows, len(b.solver.Multipliers), b.solver.Steps
}

// Bound returns a lower bound on a mix of the outputs of a region that suits, or −Inf. It takes a guess for each input
// and free neuron. After a finite bound that proves nothing, Revise and then Narrow tell more.
func (b *Bounder) Bound(ctx context.Context, r *layered.Folded, mix crown.Mix, guesses []Guess) float64 {
	if !b.load(r, guesses) {
		return math.Inf(-1)
	}
	b.substitute(&b.objective, mix, guesses)
	b.pose(guesses)
	// A node that its relaxation cannot close gains little from a bound that is nearer to the optimum than to zero.
	enough := func(bound, gap float64) bool {
		short := 2*b.objective.err - bound
		for form, err := range b.formErrs {
			constraint, _ := b.solver.ConstraintOf(form)
			short += 2 * err * b.solver.Multipliers[constraint]
		}
		return short < 0 || gap < short
	}
	if !b.solver.Solve(ctx, enough) {
		return math.Inf(-1)
	}
	b.bound = b.prove()
	return b.bound
}
