package solve

import (
	"errors"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// What an undecided search has to tell.

// An Approach is the input that came nearest to a case. It is the root package's Approach.
type Approach struct {
	Inputs []float64
	Margin float64
}

// nearer returns the approach with less margin. Either may be nil.
func (a *Approach) nearer(other *Approach) *Approach {
	if a == nil || other != nil && other.Margin < a.Margin {
		return other
	}
	return a
}

// note takes a point of r, with its true margin, that is no witness.
func (f *referee) note(r *layered.Region, p attack.Point) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.approach(r, p)
}

// approach is note for a caller that holds the lock.
func (f *referee) approach(r *layered.Region, p attack.Point) {
	margin := max(p.Margin, 0) // the model did not confirm less
	if p.X == nil || !roundoff.Finite(margin) || f.best != nil && margin >= f.best.Margin || !f.onLattice(r, p.X) {
		return
	}
	x := f.widen(r, p.X)
	for i := range x {
		x[i] = min(max(x[i], f.problem.InnerLo[i]), f.problem.InnerHi[i])
	}
	if !slices.ContainsFunc(x, func(v float64) bool { return !roundoff.Finite(v) }) {
		f.best = &Approach{Inputs: f.problem.Scatter(x), Margin: margin}
	}
}

// stuck is ErrUndecided where nothing suggests a tie.
type stuck struct{}

func (stuck) Error() string {
	return "part of the region can be neither ruled out nor split further by this method; " +
		"use the default method, narrow the region, or ask for real arithmetic"
}

func (stuck) Is(target error) bool { return errors.Is(ErrUndecided, target) }

// undecided returns the reason why a tree ended with nodes that it could neither close nor split. It is a tie only if
// a bound or a point has come close to zero.
func (s *search) undecided() error {
	near := closeShare*s.reach() + room*s.referee.allowance
	if s.margin >= -near || s.referee.best != nil && s.referee.best.Margin <= near {
		return ErrUndecided
	}
	return stuck{}
}

// reach returns the largest magnitude that the bounds allow to a margin.
func (s *search) reach() float64 {
	r := s.goal.Region
	start := r.Output().Start
	return max(slices.Max(r.Hi[start:]), -slices.Min(r.Lo[start:]))
}
