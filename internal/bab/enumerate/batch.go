package enumerate

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A batch runs a net on many points, and bounds how far each neuron is from that of any network which the net
// allows. One bound serves all lanes. A value is an affine form with no variables, so [forward.Rounding] has the
// argument, given the magnitudes of the neurons. There are two sources of those:
//
//   - A bounded region has them, at every point that could be a counterexample. A ReLU never increases an error,
//     so up to the first layer with another function the errors are found once, for all batches.
//   - In a fresh region they are measured in each batch, and a ReLU that is off in every lane passes no error on.
//     That is slower, but stays tighter in a deep net. Where it is not tight enough, [batch.sharpen] goes backward.
type batch struct {
	layered.Lanes[float64]
	region     *layered.Region
	fresh      bool
	multiplier linear.Multiplier

	errs    []float64     // of each neuron's z
	passed  []forward.Fit // of what each neuron passes on
	leaks   []float64     // of those, into the current layer
	longest []int         // sum of each layer
	maxima  [][]maximum   // of each layer, in a fresh region
	steady  int           // the layers before this one have their errs for good
	doubts  []int         // for each lane, the first layer that made it unsure, or zero
	trace   trace
}

// load readies the batch for at least so many points of r, whose inputs are known to within some radii.
func (b *batch) load(r *layered.Region, radii []float64, lanes int) {
	b.region, b.fresh = r, !r.Output().Sealed()
	b.Reload(r.Net)
	b.SetLanes(lanes)
	b.errs, b.leaks = kernel.Resize(b.errs, r.Size()), kernel.Resize(b.leaks, r.Size())
	b.passed = slices.Grow(b.passed[:0], r.Size())[:r.Size()]
	b.doubts = append(b.doubts[:0], make([]int, b.Width)...)
	b.longest = b.longest[:0]
	for _, l := range r.Layers {
		length := 0
		for _, t := range l.Terms {
			length += linear.LongestSum(t.Matrix)
		}
		b.longest = append(b.longest, length)
	}
	if b.fresh {
		b.maxima = findMaxima(r.Net, b.longest)
	}
	for i, radius := range radii {
		b.pass(i, radius, max(-r.Lo[i], r.Hi[i]))
	}
	for b.steady = 1; b.steady < len(r.Layers) && keepsErrors(&r.Layers[b.steady]) && !b.fresh; b.steady++ {
		b.bound(b.steady)
	}
}

// leastError is far above any underflow, and keeps the errors clear of subnormal numbers, which are slow.
const leastError = 0x1p-400

func keepsErrors(l *layered.Layer) bool { return l.Free == 0 || l.IsReLU() }

// unsure reports whether a lane came too near to a jump, or to where a function is undefined. No error covers it.
func (b *batch) unsure(lane int) bool { return b.doubts[lane] != 0 }

// pass notes the error and the magnitude of what neuron j passes on.
func (b *batch) pass(j int, err, size float64) {
	if b.fresh && !(size+err < forward.Largest) {
		err = math.Inf(1)
	}
	b.passed[j] = forward.Fit{Err: err, Size: size}
}

// roundingOf returns that of the sums of layer k. A deep net magnifies it, so it is as tight as it can be: in a
// fresh region, a term that is zero in every lane adds no rounding.
func (b *batch) roundingOf(k int) forward.Rounding {
	const spare = 2 // roundings: that of the bias, and one for all that is of second order
	l, length := &b.Layers[k], b.longest[k]
	rounding := forward.Rounding{Relative: b.Rounding, Underflow: max(b.Underflow, leastError)}
	if !b.fresh {
		return rounding
	}
	nonzero := 0
	for _, t := range l.Terms {
		for j := t.From; j < l.Start && nonzero < length; j++ {
			if b.passed[j].Size != 0 {
				nonzero++
			}
		}
	}
	rounding.Relative, rounding.Radius = float64(nonzero+spare)*roundoff.Unit, l.Radius
	return rounding
}

// sumErrors sets the entries of errs for layer k, given how far a sum errs for each unit of weight on a neuron.
func (b *batch) sumErrors(errs []float64, k int, leak func(forward.Rounding, forward.Fit) float64) {
	l, rounding := &b.Layers[k], b.roundingOf(k)
	clear(errs[l.Start:l.End()])
	known := l.Start // the leaks from here on are those into this layer
	for _, t := range l.Terms {
		for ; known > t.From; known-- {
			b.leaks[known-1] = leak(rounding, b.passed[known-1])
		}
		b.multiplier.AddAbs(errs[l.Start:l.End()], t.Matrix, b.leaks[t.From:])
	}
	for j := l.Start; j < l.End(); j++ {
		errs[j] = rounding.Sum(errs[j], b.Bias[j], b.Slack[j]) * (1 + b.Rounding)
	}
}

// bound finds the errors of the z of layer k. In a bounded region it passes them on as they are.
func (b *batch) bound(k int) {
	l := &b.Layers[k]
	b.sumErrors(b.errs, k, forward.Rounding.Leak)
	for j := l.Start; j < l.End() && !b.fresh; j++ {
		lo, hi := b.region.Range(l, j)
		b.pass(j, b.errs[j], max(-lo, hi))
	}
}

// run evaluates the net on the inputs in Values.
func (b *batch) run() { b.runFrom(1, false) }

// runFrom evaluates the layers from the first on. If sharply is set, it traces the errors of the funnels.
func (b *batch) runFrom(first int, sharply bool) {
	for lane, k := range b.doubts {
		if k >= first {
			b.doubts[lane] = 0
		}
	}
	for k := first; k < len(b.Layers); k++ {
		l := &b.Layers[k]
		b.Affine(k)
		if k >= b.steady {
			b.bound(k)
		}
		if sharply && b.isFunnel(k) {
			b.traceErrors(k)
		}
		if b.fresh {
			for _, m := range b.maxima[k] {
				b.tighten(m)
			}
			b.measure(l)
		}
		if keepsErrors(l) {
			b.Kernels.Rectify(b.Rows(b.Values, l.Start, l.Free), b.Width)
			continue
		}
		for j := l.Start; j < l.Start+l.Free; j++ {
			err := b.apply(k, j)
			b.pass(j, max(err, leastError), magnitude(b.Rows(b.Values, j, 1)))
		}
	}
}

// measure passes on the errors of the ReLUs of a layer, which have not been applied yet, and of its linear neurons.
func (b *batch) measure(l *layered.Layer) {
	for j := l.Start + l.Free; j < l.End(); j++ {
		b.pass(j, b.errs[j], magnitude(b.Rows(b.Values, j, 1)))
	}
	if !l.IsReLU() {
		return
	}
	for j := l.Start; j < l.Start+l.Free; j++ {
		// A sum that overflowed has a huge error, so its NaN is never taken for a ReLU that is off.
		if top := greatest(b.Rows(b.Values, j, 1)); top < -b.errs[j] && b.errs[j] < forward.Largest {
			b.pass(j, 0, 0)
		} else {
			b.pass(j, b.errs[j], max(top, 0))
		}
	}
}

// magnitude returns the largest of some values. Comparing their bits takes no branches.
func magnitude(values []float64) float64 {
	var largest uint64
	for _, v := range values {
		largest = max(largest, math.Float64bits(v)<<1)
	}
	return math.Float64frombits(largest >> 1)
}

// greatest returns the greatest of some values, likewise.
func greatest(values []float64) float64 {
	positive, negative := int64(-1), uint64(math.MaxUint64)
	for _, v := range values {
		bits := math.Float64bits(v)
		positive, negative = max(positive, int64(bits)), min(negative, bits)
	}
	if positive >= 0 {
		return math.Float64frombits(uint64(positive))
	}
	return math.Float64frombits(negative)
}

// jumpSlope is the steepest that a piecewise function may seem to be in a lane that is not at one of its jumps.
const jumpSlope = 1024

// apply sends neuron j through the function of layer k in every lane, and returns the largest error of a lane that
// stays sure.
func (b *batch) apply(k, j int) (err float64) {
	f := b.Layers[k].Func
	_, mayJump := f.(relax.Piecewise)
	partial, isPartial := f.(relax.Partial)
	least, most := b.region.Lo[j], b.region.Hi[j]
	values := b.Rows(b.Values, j, 1)
	reach := b.errs[j]*(1+roundoff.Ops2) + magnitude(values)*roundoff.Ops1
	var value, radius float64
	var unsure bool
	last := math.NaN() // neighbouring points often agree
	for lane, z := range values {
		if z != last {
			last = z
			lo, hi := min(max(z-reach, least), most), max(min(z+reach, most), least)
			value, radius = roundoff.Ball(f.Range(lo, hi))
			if b.fresh && !(radius <= slightRadius) {
				value, radius = recentre(f, z, value, radius)
			}
			unsure = !(lo <= hi) || !(radius <= math.MaxFloat64) || mayJump && radius > jumpSlope*reach
			if isPartial && !partial.Defined(lo, hi) {
				value, unsure = 0, true // which keeps a pole out of the magnitudes
			}
			if !roundoff.Finite(value) {
				value, unsure = 0, true
			}
		}
		values[lane] = value
		if unsure && !b.unsure(lane) {
			b.doubts[lane] = k
		}
		if radius > err && !b.unsure(lane) {
			err = radius
		}
	}
	return err
}

// slightRadius is that of a range whose centre is as good as the function's own value.
const slightRadius = 0x1p-40

// recentre returns a ball round f(z) that holds a given one. Errors are far smaller than their bounds, so margins that
// come from such values tell which points are counterexamples, however wide the bounds are.
func recentre(f relax.Func, z, centre, radius float64) (value, wider float64) {
	value, _ = f.Eval(z)
	return value, (radius + math.Abs(value-centre)) * (1 + roundoff.Ops4)
}

// misses reports whether one of some outputs is surely positive in a lane.
func (b *batch) misses(lane int, rows []int) bool {
	start := b.Output().Start
	for _, row := range rows {
		j := start + row
		if value := b.Values[j*b.Width+lane]; value > b.errs[j] && value <= math.MaxFloat64 {
			return !b.unsure(lane)
		}
	}
	return false
}
