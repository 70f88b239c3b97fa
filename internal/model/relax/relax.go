// Package relax knows the elementwise nonlinearities: the value of each, its range, lines that bound it, and where
// to split it. Each has a file of its own. A smooth one is a [Func]; one with corners or jumps is also [Piecewise].
// Continuous piecewise-linear operators all lower to [ReLU], which has kernels of its own.
//
// To add a smooth function, follow erf.go: give its value, its first two derivatives and the points between which it
// is convex or concave, and arcs.go derives the ranges and the lines. List it in arcFunctions in arcs_test.go, which
// checks those declarations. Then add a network.Activation and map it in funcOf, in package graph. State its float32
// error in allowanceOf there, or proofs will claim real arithmetic only. To train with it, add it to train/wiring.go.
package relax

// A Func is an elementwise function. Range and Relax hold in real arithmetic, for any finite l ≤ u.
type Func interface {
	// Name is the function's stable name, as in messages and certificates.
	Name() string
	// Eval returns f(z) and f'(z), approximately.
	Eval(z float64) (value, slope float64)
	// Range returns lo ≤ f(z) ≤ hi for all z in [l, u]: infinite where f is unbounded or undefined.
	Range(l, u float64) (lo, hi float64)
	// Relax returns lines below and above f on [l, u]; they are not finite if Range is not.
	Relax(l, u float64) Relaxation
}

// A Partial is a function that is not defined everywhere.
type Partial interface {
	Func
	// Defined reports whether the function is certainly defined on all of [l, u].
	Defined(l, u float64) bool
}

// A Relaxation bounds a function from both sides.
type Relaxation struct{ Lower, Upper Pencil }

// A Pencil is a family of lines with a parameter α. Every α in [0, 1] gives a valid bound, with
//
//	slope     = Slope + α·DSlope
//	intercept = Intercept + α·(DIntercept + α·Bend)
//
// so an optimiser may move α freely. Bend lets the family roll along a curve, as tangents do.
type Pencil struct {
	Slope, DSlope               float64
	Intercept, DIntercept, Bend float64
	Start                       float64 // the α to use without optimisation
}

// A Line is z ↦ Slope·z + Intercept.
type Line struct{ Slope, Intercept float64 }

// At returns the line for alpha, rounded to nearest.
func (p Pencil) At(alpha float64) Line {
	return Line{p.Slope + alpha*p.DSlope, p.Intercept + alpha*(p.DIntercept+alpha*p.Bend)}
}
