// Package forward bounds the neurons of a region from the inputs on: by [Intervals], or by affine forms.
//
// An affine form is a constant plus a weight on each of some variables. [Forms] carries one for each neuron
// through the layers, and [Rounding] is the one account of how far they are from the truth. The users of
// the two differ only in what they do at a neuron that is not linear:
//
//   - A [Zonotope] puts parallel lines round it, and gives the gap between them a new symbol.
//   - [Patches] is that for a large sparse net, with each symbol stored only where it reaches.
//   - A [Condenser] is that in twice the precision, on a graph, and keeps the unstable ReLUs as a small net.
//   - [Boxes] does so too, but adds the gap to the error, and has many boxes side by side.
//   - Folding, in package reduce, makes it a new variable.
//   - A star set makes it a new variable with constraints, or splits.
//
// A form's error passes through the magnitudes of the weights with no cancelling, so in a deep net it gains on the
// true widths with each layer. [Patches] therefore works in float64, and gives each error a symbol of its own before
// it grows large, at a layer that no connection skips. A backward pass has no such growth, because it bounds
// deviations from the middle of each range.
package forward

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Fit tells how a form stands for a value, over all of the variables' ranges.
type Fit struct {
	Err  float64 // the most that the form, evaluated exactly, differs from the value
	Size float64 // the most that the magnitudes of its terms add up to
}

// Rounding keeps the fit of forms true through float64 arithmetic.
//
// The argument is this. A sum of n products errs by at most γ(n) times the sum of their magnitudes, in any
// order, fused or not. Forms are summed weight by weight, so a sum of forms Σ w·f errs as a function by at
// most γ(n)·Σ |w|·Size(f). To that come Σ |w|·Err(f), and Radius·Σ |w|·(Size(f) + Err(f)) if the true weights
// differ from w. All three are |w| times a number that depends on f alone: its [Rounding.Leak]. Errors
// and sizes are sums of terms that are not negative, so a factor of 1 + Relative covers their own rounding.
type Rounding struct {
	Relative  float64 // γ of the longest sum, with a factor of 2 or more to spare
	Radius    float64 // relative error of the weights that the slack does not cover
	Underflow float64 // the most that a form's value can lose to numbers too small to represent
}

// Largest is the magnitude of variables below which roundoff.Underflow can serve as Rounding.Underflow.
const Largest = 0x1p45

// roundingOf returns the rounding of forms in n, as it is now.
func roundingOf(n *layered.Net) Rounding {
	r := Rounding{Relative: n.Rounding, Underflow: max(n.Underflow, roundoff.Underflow)}
	for k := range n.Layers {
		if l := &n.Layers[k]; !l.Sealed() {
			r.Radius = max(r.Radius, l.Radius)
		}
	}
	return r
}

// Leak returns how far a sum errs for each unit of weight that it gives a form.
func (r Rounding) Leak(f Fit) float64 { return f.Err + (r.Relative+r.Radius)*(f.Size+f.Err) }

// Sum returns the error of the form of Σ w·h + bias ± slack, given Σ |w|·Leak(h).
func (r Rounding) Sum(leaks, bias, slack float64) float64 {
	return (leaks + slack + r.Relative*math.Abs(bias) + r.Underflow) * (1 + r.Relative)
}

// Margin returns how far a value may be from any float64 evaluation of its form, or of a bound on it.
func (r Rounding) Margin(f Fit) float64 { return (f.Err + r.Relative*f.Size) * (1 + r.Relative) }

// Relax puts parallel lines round fn on [lo, hi], which holds the value of a form z. The form
// slope·z + offset, as computed, then stands for what fn passes on.
func (r Rounding) Relax(fn relax.Func, lo, hi float64, z Fit) (slope, offset float64, passed Fit) {
	slope, below, above := relax.Parallel(fn, lo, hi)
	offset, gap := roundoff.Ball(below, above)
	passed.Size = math.Abs(slope)*z.Size + math.Abs(offset)
	passed.Err = r.Margin(Fit{math.Abs(slope)*z.Err + gap + r.Underflow, passed.Size})
	return slope, offset, passed
}
