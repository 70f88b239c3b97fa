package reduce

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A Folder substitutes the linear neurons of a region away. What is left are the variables: the
// moving inputs and the unstable neurons, each an affine form in the variables before it. A pass
// through the result costs the square of their count, whatever the size of the network.
// The zero value is ready, for one goroutine.
type Folder struct {
	// Limit is the most variables that Fold accepts; zero means any number.
	Limit int
	// Tighten, if set, is for FoldFresh. It narrows the last layer of the folded region so far, and
	// reports false if it is empty. Fewer neurons then stay unstable.
	Tighten func(partial *layered.Region) bool

	collapser            collapser
	from, out            *layered.Region
	forms                forward.Forms
	centre, radius, size []float64 // of the constant 1, then of each variable
	errs, sizes          []float64 // of each form of the current layer
	chosen               []int     // by the last call of members
}

// Fold returns the folded form of a sealed region, or nil if there are too many variables or ctx ends.
func (f *Folder) Fold(ctx context.Context, r *layered.Region) *layered.Folded {
	r.MustBeSealed(len(r.Layers) - 1)
	if f.Limit > 0 && r.Inputs()+r.Unstable() > f.Limit {
		return nil
	}
	return f.collapser.collapse(ctx, r)
}

// FoldFresh folds forward, and finds the bounds of the region on the way. The result is nil unless the
// outcome is Open. Under a limit it is also nil if there are too many variables, or if the net is so
// deep that the error terms would swamp the forms. The region stays fresh.
func (f *Folder) FoldFresh(ctx context.Context, fresh *layered.Fresh) (*layered.Folded, layered.Outcome) {
	r := fresh.Region
	if !f.start(r) {
		return nil, layered.Open
	}
	for k := 1; k < len(r.Layers); k++ {
		if ctx.Err() != nil {
			return nil, layered.Stopped
		}
		l := &r.Layers[k]
		r.Balance(l, func(j int32) (centre, radius float64) {
			return roundoff.Ball(r.Range(&r.Layers[r.LayerOf(int(j))], int(j)))
		})
		f.errs = kernel.Resize(f.errs, l.Size)
		f.forms.Multiply(l, len(f.centre), f.errs)
		if k > deep && f.Limit > 0 && f.blurred(l) {
			return nil, layered.Open
		}
		if !f.enclose(l) {
			return nil, layered.Empty
		}
		if k == len(r.Layers)-1 {
			f.emit(l, f.members(l, func(int) bool { return true }), 0)
			break
		}
		isUnstable := func(j int) bool { return r.State(l, j) == layered.Unstable }
		if f.Limit > 0 && len(f.centre)+len(f.members(l, isUnstable)) > 2*f.Limit {
			return nil, layered.Open // tightening would be dear, and is unlikely to halve the count
		}
		if !f.tighten(l, f.members(l, isUnstable)) {
			return nil, layered.Empty
		}
		if !f.pass(l, f.members(l, isUnstable)) {
			return nil, layered.Open
		}
	}
	return &layered.Folded{Region: f.out}, layered.Open
}

// deep is the number of layers up to which the error terms are always accepted.
const deep = 16

// blurred reports whether the error terms of a layer's forms are no longer small beside their values.
// They pass through the weights' magnitudes with no cancelling, and so grow exponentially with depth.
func (f *Folder) blurred(l *layered.Layer) bool {
	size := 0.0
	for j := l.Start; j < l.End(); j++ {
		size = max(size, kernel.Active[float64]().DotAbs(f.forms.Row(j)[:len(f.size)], f.size))
	}
	return size > 0 && slices.Max(f.errs) > 1e-4*size
}

// start makes the moving inputs the first variables.
func (f *Folder) start(r *layered.Region) bool {
	f.from = r
	input := &r.Layers[0]
	moving := f.members(input, func(j int) bool { return r.State(input, j) != layered.Constant })
	guess := len(moving) + min(r.Unstable(), 24)
	if f.Limit > 0 && guess > f.Limit {
		return false
	}
	f.out = r.Blank(len(r.Layers), guess+r.Output().Size)
	f.out.Folded = true
	f.forms.Reset(r.Net, 1+guess, len(moving) >= forward.ManyInputs)
	f.centre, f.radius, f.size = append(f.centre[:0], 1), append(f.radius[:0], 0), append(f.size[:0], 1)
	for _, j := range moving {
		f.out.Adopt(r, j, 0, 0)
	}
	f.out.Push(layered.Layer{Size: len(moving)})
	f.declare(input, moving)
	return true
}

// members returns, until its next call, the neurons of l that keep accepts.
func (f *Folder) members(l *layered.Layer, keep func(j int) bool) []int {
	f.chosen = f.chosen[:0]
	for j := l.Start; j < l.End(); j++ {
		if keep(j) {
			f.chosen = append(f.chosen, j)
		}
	}
	return f.chosen
}

// enclose measures each form of a layer and bounds it over the variables' ranges.
func (f *Folder) enclose(l *layered.Layer) bool {
	r, k := f.from, kernel.Active[float64]()
	// Whole cache lines keep the sums in the vector kernels; the forms are zero past their end.
	n := len(f.centre)
	padded := func(s *[]float64) []float64 {
		*s = append(*s, make([]float64, kernel.Width[float64](n)-n)...)[:n]
		return (*s)[:kernel.Width[float64](n)]
	}
	centre, radius, size := padded(&f.centre), padded(&f.radius), padded(&f.size)
	f.sizes = kernel.Resize(f.sizes, l.Size)
	for i := range l.Size {
		j := l.Start + i
		form := f.forms.Row(j)[:len(centre)]
		f.errs[i], f.sizes[i] = (f.errs[i]+f.out.Underflow)*(1+r.Rounding), k.DotAbs(form, size)
		mid, spread := k.Dot(form, centre), k.DotAbs(form, radius)
		r.SetStill(j, spread == 0)
		rad := spread + f.slack(i)
		if r.Log != nil {
			r.Note(j, mid-rad, mid+rad, certificate.Ranges, nil)
		}
		if !r.Narrow(j, mid-rad, mid+rad) {
			return false
		}
	}
	return true
}

// slack returns that of row i of the current layer, with the allowance for a pass through it.
func (f *Folder) slack(i int) float64 {
	return (f.errs[i] + f.from.Rounding*f.sizes[i]) * (1 + f.from.Rounding)
}

// emit appends some neurons of l to the result, as a layer of which the first free go through l.Func.
func (f *Folder) emit(l *layered.Layer, neurons []int, free int) {
	vars := len(f.centre) - 1
	weights := make([]float64, 0, vars*len(neurons))
	for _, j := range neurons {
		weights = append(weights, f.forms.Row(j)[1:1+vars]...)
		f.out.Adopt(f.from, j, f.forms.Row(j)[0], f.slack(j-l.Start))
	}
	m := linear.NewDense(len(neurons), vars, weights)
	f.out.Push(layered.Layer{Size: len(neurons), Free: free, Func: l.Func, Terms: []layered.Term{{Matrix: m}}})
}

// tighten shows the unstable neurons of l to f.Tighten as a trial layer, and keeps their bounds.
func (f *Folder) tighten(l *layered.Layer, unstable []int) bool {
	out, n := f.out, f.out.Size()
	if f.Tighten == nil || len(unstable) == 0 || n == out.Inputs() {
		return true
	}
	f.emit(l, unstable, len(unstable))
	if !f.Tighten(out) {
		return false
	}
	for i, j := range unstable {
		f.from.Narrow(j, out.Lo[n+i], out.Hi[n+i])
	}
	out.Layers, out.Origin = out.Layers[:len(out.Layers)-1], out.Origin[:n]
	out.Lo, out.Hi, out.Bias, out.Slack = out.Lo[:n], out.Hi[:n], out.Bias[:n], out.Slack[:n]
	return true
}

// pass turns the forms of l into forms of what it passes on. It reports false past the limit.
func (f *Folder) pass(l *layered.Layer, unstable []int) bool {
	vars := len(f.centre) - 1 + len(unstable)
	if f.Limit > 0 && vars > f.Limit {
		return false
	}
	if len(unstable) > 0 {
		f.emit(l, unstable, len(unstable))
	}
	if 1+vars > f.forms.Lanes() {
		f.forms.Widen(2*vars, l.End())
	}
	f.declare(l, unstable)
	return true
}

// declare makes new variables of some neurons of l, and constants of those that are.
func (f *Folder) declare(l *layered.Layer, variables []int) {
	r, relative := f.from, f.from.Rounding
	for _, reader := range r.Layers {
		relative = max(relative, r.Rounding+reader.Radius)
	}
	largest := 0.0
	for j := l.Start; j < l.End(); j++ {
		var err, size float64
		if isVariable := len(variables) > 0 && variables[0] == j; isVariable || r.State(l, j) == layered.Constant {
			centre, radius := roundoff.Ball(r.Range(l, j))
			size = math.Abs(centre) + radius
			if isVariable {
				f.forms.Set(j, len(f.centre), 1)
				variables = variables[1:]
				f.centre, f.radius, f.size = append(f.centre, centre), append(f.radius, radius), append(f.size, size)
			} else {
				f.forms.Set(j, 0, centre)
				err = radius
			}
		} else {
			err, size = f.errs[j-l.Start], f.sizes[j-l.Start]
		}
		f.forms.Leak[j] = err + relative*(size+err)
		largest = max(largest, size, -r.Lo[j], r.Hi[j])
	}
	f.out.AllowFor(largest)
}
