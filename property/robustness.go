package property

import (
	"fmt"
	"math"
)

// Robustness asks whether a classifier can be made to give up its label near one input.
type Robustness struct {
	Center []float64
	Radius float64 // each input ranges over Center[i] ± Radius, as computed in float64
	Norm   Norm    // if it is not LInf, Radius limits that norm of all the changes together
	// Inputs also stay within [Min, Max], unless both are zero.
	Min, Max float64

	Label, Classes int
	Targets        []int // the classes that must not reach Label's score; empty for all the others
	Outright       bool  // a target counts only if it reaches every class's score: a targeted attack
	// Threshold serves a binary classifier with one output, for which Classes is 1. Above it the class is 1.
	Threshold float64
}

// Query returns the flat query in which some target scores at least as high as the label.
func (r Robustness) Query() (*Query, error) {
	var b Builder
	unwanted, err := r.Unwanted(&b)
	if err != nil {
		return nil, err
	}
	region, err := r.Region(&b)
	if err != nil {
		return nil, err
	}
	return b.Build(Flat(len(r.Center), r.Classes), region, unwanted)
}

// Region returns the condition that the inputs are near the centre.
func (r Robustness) Region(b *Builder) (Formula, error) {
	if !(r.Radius >= 0) {
		return False, fmt.Errorf("the radius is %v; it must be zero or more", r.Radius)
	}
	reach := r.Radius
	if r.Norm != LInf {
		reach = math.Inf(1) // the box is only the valid range
	}
	lo, hi := make([]float64, len(r.Center)), make([]float64, len(r.Center))
	for i, x := range r.Center {
		lo[i], hi[i] = x-reach, x+reach
		if r.Min == 0 && r.Max == 0 {
			continue
		}
		if !(r.Min <= x && x <= r.Max) { // clipping could leave an empty box, which is trivially safe
			return False, fmt.Errorf("input %d is %v, outside the range from %v to %v", i, x, r.Min, r.Max)
		}
		lo[i], hi[i] = max(lo[i], r.Min), min(hi[i], r.Max)
	}
	box := b.Box(lo, hi)
	if r.Norm == LInf {
		return box, nil
	}
	ball, err := b.Ball(r.Norm, X, r.Center, r.Radius)
	return b.And(box, ball), err
}

// Unwanted returns the condition that some target scores at least as high as the label. It reads only outputs,
// and so goes with any region.
func (r Robustness) Unwanted(b *Builder) (Formula, error) {
	if r.Classes == 1 && (r.Label == 0 || r.Label == 1) {
		return b.Bound(Y(0), [...]Relation{AtLeast, AtMost}[r.Label], Float(r.Threshold)), nil
	}
	if r.Label < 0 || r.Label >= r.Classes {
		return False, fmt.Errorf("label %d is not one of the %d classes", r.Label, r.Classes)
	}
	targets := r.Targets
	if len(targets) == 0 {
		targets = nil
		for j := range r.Classes {
			if j != r.Label {
				targets = append(targets, j)
			}
		}
	}
	rivals := make([]Formula, len(targets))
	for k, j := range targets {
		if j == r.Label || j < 0 || j >= r.Classes {
			return False, fmt.Errorf("target %d is not one of the %d classes other than the label %d",
				j, r.Classes, r.Label)
		}
		beats := []Formula{b.Compare(Y(j).Expr(), AtLeast, Y(r.Label).Expr())}
		for i := 0; r.Outright && i < r.Classes; i++ {
			if i != j && i != r.Label {
				beats = append(beats, b.Compare(Y(j).Expr(), AtLeast, Y(i).Expr()))
			}
		}
		rivals[k] = b.And(beats...)
	}
	return b.Or(rivals...), nil
}
