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

// A forwardFold carries a form in the variables through each layer of a fresh region.
type forwardFold struct {
	limit   int
	tighten func(partial *layered.Region) bool

	from, out            *layered.Region
	forms                forward.Forms
	centre, radius, size []float64 // of the constant 1, then of each variable
	errs, sizes          []float64 // of each form of the current layer
	chosen               []int     // neurons of the current layer
}

const (
	// expectedUnstable is the most neurons for which the forms get room before they are known to stay.
	expectedUnstable = 24
	// Errors pass through the weights' magnitudes with no cancelling, and so grow exponentially with depth.
	// Past shallowLayers, a fold under a limit gives up once they are more than mostError of the forms' size.
	shallowLayers = 16
	mostError     = 1e-4
)

func (f *forwardFold) fold(ctx context.Context, r *layered.Region) (*layered.Folded, layered.Outcome) {
	if !f.start(r) {
		return nil, layered.Open
	}
	for k := 1; k < len(r.Layers); k++ {
		if ctx.Err() != nil {
			return nil, layered.Stopped
		}
		l := &r.Layers[k]
		f.multiply(l)
		if f.limit > 0 && k > shallowLayers && f.swamped() {
			return nil, layered.Open
		}
		if !f.enclose(l) {
			return nil, layered.Empty
		}
		if l == r.Output() {
			break
		}
		unstable := f.unstable(l)
		if f.limit > 0 && f.variables()+len(unstable) >= 2*f.limit {
			return nil, layered.Open // tightening would be dear, and is unlikely to halve the count
		}
		if !f.tightenLayer(l, unstable) {
			return nil, layered.Empty
		}
		unstable = f.unstable(l)
		if f.limit > 0 && f.variables()+len(unstable) > f.limit {
			return nil, layered.Open
		}
		f.keep(l, unstable)
	}
	f.emit(r.Output(), outputs(r), 0)
	return &layered.Folded{Region: f.out}, layered.Open
}

func (f *forwardFold) variables() int { return len(f.centre) - 1 }

// unstable returns those neurons of l, until its next call.
func (f *forwardFold) unstable(l *layered.Layer) []int {
	f.chosen = f.from.AppendUnstable(f.chosen[:0], l)
	return f.chosen
}

// start makes the moving inputs the first variables. It reports false past the limit.
func (f *forwardFold) start(r *layered.Region) bool {
	var moving []int
	for j := range r.Inputs() {
		if !r.Still(j) {
			moving = append(moving, j)
		}
	}
	expected := len(moving) + min(r.Unstable(), expectedUnstable)
	if f.limit > 0 && expected > f.limit {
		return false
	}
	f.from, f.out = r, r.Blank(len(r.Layers), expected+r.Output().Size)
	f.out.Folded = true
	f.forms.Reset(r.Net, 1+expected, true)
	f.centre = append(f.centre[:0], 1)
	f.radius = append(f.radius[:0], 0)
	f.size = append(f.size[:0], 1)
	for _, j := range moving {
		f.out.Adopt(r, j, 0, 0)
	}
	f.out.Push(layered.Layer{Size: len(moving)})
	f.pass(&r.Layers[0], moving)
	return true
}

// multiply finds the form of each z of l, and its fit.
func (f *forwardFold) multiply(l *layered.Layer) {
	r := f.from
	r.Balance(l, func(j int32) (centre, radius float64) {
		return roundoff.Ball(r.Range(&r.Layers[r.LayerOf(int(j))], int(j)))
	})
	f.errs, f.sizes = kernel.Resize(f.errs, l.Size), kernel.Resize(f.sizes, l.Size)
	f.forms.Multiply(l, len(f.centre), f.errs)
	k, size := kernel.Active[float64](), padded(&f.size)
	for i := range f.sizes {
		f.sizes[i] = k.DotAbs(f.forms.Row(l.Start + i)[:len(size)], size)
	}
}

// padded returns *s followed by zeros up to a whole cache line, which keeps sums in the vector kernels.
func padded(s *[]float64) []float64 {
	n := len(*s)
	whole := append(*s, make([]float64, kernel.Width[float64](n)-n)...)
	*s = whole[:n]
	return whole
}

// swamped reports whether the errors of the current layer are no longer small beside its values.
func (f *forwardFold) swamped() bool {
	return len(f.sizes) > 0 && slices.Max(f.sizes) > 0 && slices.Max(f.errs) > mostError*slices.Max(f.sizes)
}

// fit returns that of the z of neuron i of the current layer.
func (f *forwardFold) fit(i int) forward.Fit { return forward.Fit{Err: f.errs[i], Size: f.sizes[i]} }

// enclose bounds each form of a layer over the variables' ranges. It reports false if the region is empty.
func (f *forwardFold) enclose(l *layered.Layer) bool {
	r, k := f.from, kernel.Active[float64]()
	centre, radius := padded(&f.centre), padded(&f.radius)
	for i := range l.Size {
		j := l.Start + i
		form := f.forms.Row(j)[:len(centre)]
		mid, spread := k.Dot(form, centre), k.DotAbs(form, radius)
		r.SetStill(j, spread == 0)
		reach := spread + f.forms.Margin(f.fit(i))
		if r.Log != nil {
			r.Note(j, mid-reach, mid+reach, certificate.Ranges, nil)
		}
		if !r.Narrow(j, mid-reach, mid+reach) {
			return false
		}
	}
	return true
}

// emit appends some neurons of l to the result, as a layer of which the first free go through l.Func.
func (f *forwardFold) emit(l *layered.Layer, neurons []int, free int) {
	weights := make([]float64, 0, len(neurons)*f.variables())
	for _, j := range neurons {
		form := f.forms.Row(j)
		weights = append(weights, form[1:1+f.variables()]...)
		f.out.Adopt(f.from, j, form[0], f.forms.Margin(f.fit(j-l.Start)))
	}
	terms := []layered.Term{{Matrix: linear.NewDense(len(neurons), f.variables(), weights)}}
	f.out.Push(layered.Layer{Size: len(neurons), Free: free, Func: l.Func, Terms: terms})
}

// tightenLayer shows the unstable neurons of l to f.tighten as a trial layer, and keeps their bounds.
// It reports false if the region is empty.
func (f *forwardFold) tightenLayer(l *layered.Layer, unstable []int) bool {
	out, n := f.out, f.out.Size()
	if f.tighten == nil || len(unstable) == 0 || n == out.Inputs() && out.InputSet().FillsBox() {
		return true
	}
	f.emit(l, unstable, len(unstable))
	if !f.tighten(out) {
		return false
	}
	for i, j := range unstable {
		f.from.Narrow(j, out.Lo[n+i], out.Hi[n+i])
	}
	out.Layers, out.Origin = out.Layers[:len(out.Layers)-1], out.Origin[:n]
	out.Lo, out.Hi = out.Lo[:n], out.Hi[:n]
	out.Bias, out.Slack = out.Bias[:n], out.Slack[:n]
	return true
}

// keep adds the unstable neurons of l to the result, and passes l on.
func (f *forwardFold) keep(l *layered.Layer, unstable []int) {
	if len(unstable) > 0 {
		f.emit(l, unstable, len(unstable))
	}
	if variables := f.variables() + len(unstable); 1+variables > f.forms.Lanes() {
		f.forms.Widen(2*variables, l.End())
	}
	f.pass(l, unstable)
}

// pass makes new variables of some neurons of l, and constants of those that are. The rest keep their forms.
func (f *forwardFold) pass(l *layered.Layer, variables []int) {
	r, largest := f.from, 0.0
	for j := l.Start; j < l.End(); j++ {
		var fit forward.Fit
		switch {
		case len(variables) > 0 && variables[0] == j:
			centre, radius := roundoff.Ball(r.Range(l, j))
			fit.Size = math.Abs(centre) + radius
			f.forms.Set(j, len(f.centre), 1)
			f.centre = append(f.centre, centre)
			f.radius = append(f.radius, radius)
			f.size = append(f.size, fit.Size)
			variables = variables[1:]
		case r.State(l, j) == layered.Constant:
			centre, radius := roundoff.Ball(r.Range(l, j))
			fit = forward.Fit{Err: radius, Size: math.Abs(centre)}
			f.forms.Set(j, 0, centre)
		default:
			fit = f.fit(j - l.Start)
		}
		f.forms.Pass(j, fit)
		largest = max(largest, fit.Size+fit.Err, -r.Lo[j], r.Hi[j])
	}
	f.out.AllowFor(largest)
	f.forms.Underflow = f.out.Underflow
}
